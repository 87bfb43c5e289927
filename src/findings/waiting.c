/* The checks for threads that wait for each other. */
#include "base/clock.h"
#include "findings/wording.h"
#include "model/activity.h"
#include "model/own_code.h"

#include <string.h>

/* In nanoseconds a second. */
#define ONE_THREAD ((double)SECOND)
#define PINNED_CARRIER (ONE_THREAD / 10)
#define NOTABLE_SHARE 0.02

enum { NAMED_THREADS = 4, NAMED_HOLDERS = 3, CYCLE_LIMIT = AWAITED_LOCK_LIMIT / 2 };

typedef struct {
    GPtrArray *threads; /* a sample of each, from the last window that has the cycle */
    guint window;
    int64_t from, to;
} Cycle;

static const char *thread_of(const Sample *sample)
{
    return label_set_get(sample->labels, LABEL_THREAD_NAME);
}

/* The last looks at a JVM that is killed cannot name the lock's class. */
static bool lacks_class(const Sample *sample)
{
    return *label_set_get(sample->labels, LABEL_LOCK_CLASS) == '[';
}

static void note_deadlocked(Cycle *cycle, const Window *window, guint position, const Sample *sample)
{
    if (!cycle->threads)
        *cycle = (Cycle){ g_ptr_array_new(), position, window->start };
    cycle->to = window->end;
    if (cycle->window != position && !lacks_class(sample)) {
        g_ptr_array_set_size(cycle->threads, 0);
        cycle->window = position;
    }
    for (guint i = 0; i < cycle->threads->len; i++) {
        const Sample *known = cycle->threads->pdata[i];
        if (thread_of(known) != thread_of(sample) ||
            stack_identity(stack_to_code(known->stack)) != stack_identity(stack_to_code(sample->stack)))
            continue;
        if (lacks_class(known))
            cycle->threads->pdata[i] = (void *)(uintptr_t)sample;
        return;
    }
    g_ptr_array_add(cycle->threads, (void *)(uintptr_t)sample);
}

static char *describe_cycle(const GPtrArray *threads)
{
    GString *out = g_string_new("Threads wait for each other for good: ");
    for (guint i = 0; i < MIN(threads->len, NAMED_THREADS); i++) {
        const Sample *sample = threads->pdata[i];
        g_string_append_printf(out, "%s\"%s\" waits for a %s that \"%s\" holds, in ", i ? "; " : "", thread_of(sample),
                               label_set_get(sample->labels, LABEL_LOCK_CLASS),
                               label_set_get(sample->labels, LABEL_LOCK_HOLDER));
        append_code(out, sample->stack);
    }
    if (threads->len > NAMED_THREADS)
        g_string_append_printf(out, "; and %u more", threads->len - NAMED_THREADS);
    return sentence_end(out);
}

void check_deadlocks(const Examination *examination)
{
    Cycle cycles[CYCLE_LIMIT] = { 0 };
    for (guint w = 0; w < examination->windows->len; w++) {
        const Window *window = examined_window(examination, w);
        for (size_t i = 0; window->samples && i < window->samples->length; i++) {
            const Sample *sample = &window->samples->samples[i];
            guint64 number;
            if (sample->event == EVENT_HOLDERS && *thread_of(sample) &&
                g_ascii_string_to_unsigned(label_set_get(sample->labels, LABEL_DEADLOCK), 10, 1, CYCLE_LIMIT, &number,
                                           NULL))
                note_deadlocked(&cycles[number - 1], window, w, sample);
        }
    }
    for (Cycle *cycle = cycles; cycle < cycles + CYCLE_LIMIT; cycle++) {
        g_autoptr(GPtrArray) threads = cycle->threads;
        if (threads)
            examination_report(examination,
                               (Finding){ FINDING_DEADLOCK,
                                          describe_cycle(threads),
                                          "Restart the JVM, and make all code take these locks in one order.",
                                          { "holders", NULL, "threads=true", "-t" },
                                          cycle->from,
                                          cycle->to,
                                          .is_critical = true,
                                          .code = key_of_code(threads->pdata[0]) });
    }
}

static const char *key_of_contended_class(const Sample *sample)
{
    const Frame *leaf = stack_leaf(sample->stack);
    return leaf->kind == FRAME_CLASS && !*label_set_get(sample->labels, LABEL_DEADLOCK) ? leaf->name : NULL;
}

static const char *key_of_known_holder(const Sample *sample)
{
    const Frame *code = stack_leaf(stack_to_code(sample->stack));
    return code->kind == FRAME_MARK ? NULL : code->name;
}

static const char *key_of_no_holder(const Sample *sample)
{
    const Frame *code = stack_leaf(stack_to_code(sample->stack));
    return code == frame_mark(MARK_NO_HOLDER) ? code->name : NULL;
}

static GString *sentence_of_threads(const Stretch *stretch, const char *what)
{
    GString *out = sentence_for(stretch);
    g_string_append_printf(out, "%.1f %s", stretch->rate / ONE_THREAD, what);
    return out;
}

/* Takes the sentence. */
static void report(const Examination *examination, const Stretch *stretch, double threshold, GString *sentence,
                   Finding finding)
{
    finding.message = sentence_end(sentence);
    finding.from = stretch->from;
    finding.to = stretch->to;
    finding.times_threshold = stretch->rate / threshold;
    examination_report(examination, finding);
}

/* The queue that one slow holder has caused is charged in part to the quick ones that work it off. So the largest share
 * need not be the cause. */
static const char *append_holders(GString *out, const Examination *examination, const Stretch *stretch)
{
    g_autoptr(GArray) holders =
        stretch_leaders(examination, stretch, EVENT_BIT(EVENT_HOLDERS), key_of_contended_class, key_of_known_holder);
    const char *first = NULL;
    for (guint i = 0; i < MIN(holders->len, NAMED_HOLDERS); i++) {
        const Leader *holder = &g_array_index(holders, Leader, i);
        if (holder->share < NOTABLE_SHARE)
            break;
        append_share(g_string_append(out, "; for "), holder);
        g_string_append(out, i ? " in " : " of that time its holder was in ");
        const char *code = append_code(out, holder->sample->stack);
        first = first ? first : code;
    }
    Leader nobody =
        stretch_leader(examination, stretch, EVENT_BIT(EVENT_HOLDERS), key_of_contended_class, key_of_no_holder);
    if (nobody.sample && nobody.share > 0.5) {
        append_share(g_string_append(out, "; for "), &nobody);
        g_string_append(out, " of that time readers shared it, or its next holder was waking up");
    }
    return first;
}

void check_lock_contention(const Examination *examination)
{
    g_autoptr(GArray) stretches = stretches_by_key(examination, EVENT_HOLDERS, key_of_contended_class, ONE_THREAD);
    for (guint i = 0; i < stretches->len; i++) {
        const Stretch *stretch = &g_array_index(stretches, Stretch, i);
        Leader waiter = stretch_leader(examination, stretch, events_where(event_is_wait), key_of_leaf, key_of_code);
        GString *out = sentence_of_threads(stretch, "threads on average waited for a ");
        const char *code = append_holders(g_string_append(out, stretch->key), examination, stretch);
        if (waiter.sample)
            g_string_append_printf(out, "; most waited in %s", key_of_code(waiter.sample));
        report(examination, stretch, ONE_THREAD, out,
               (Finding){ FINDING_LOCK_CONTENTION,
                          .advice = "Move slow work out of the lock, remote calls above all, or split the lock.",
                          { "holders", .leaf = stretch->key },
                          .code = code });
    }
}

/* The innermost frame that is not the JDK's, which is the pool's own if a library has it. */
static const Frame *pool_of(StackId stack)
{
    while (stack_caller(stack) != NO_STACK && (!frame_is_java(stack_leaf(stack)) || frame_is_of_jdk(stack_leaf(stack))))
        stack = stack_caller(stack);
    return stack_leaf(stack);
}

static const char *key_of_pool(const Sample *sample)
{
    return activity_of(sample->stack, sample->labels) == ACTIVITY_AWAITS_POOL ? pool_of(sample->stack)->name : NULL;
}

void check_pools(const Examination *examination)
{
    g_autoptr(GArray) stretches = stretches_by_key(examination, EVENT_WALL, key_of_pool, ONE_THREAD);
    for (guint i = 0; i < stretches->len; i++) {
        const Stretch *stretch = &g_array_index(stretches, Stretch, i);
        Leader user = stretch_leader(examination, stretch, EVENT_BIT(EVENT_WALL), key_of_pool, key_of_code);
        GString *out = sentence_of_threads(
            stretch, "threads on average waited in the middle of their work for a pool or a queue, in ");
        if (key_of_code(user.sample) != stretch->key)
            g_string_append_printf(out, "%s, from ", stretch->key);
        const char *code = append_code(out, user.sample->stack);
        append_endpoint(out, examination, stretch, EVENT_BIT(EVENT_WALL), key_of_pool);
        report(
            examination, stretch, ONE_THREAD, out,
            (Finding){ FINDING_POOL_EXHAUSTION,
                       .advice = "See in the wall profile what keeps the pool's members so long, or enlarge the pool.",
                       { "wall", NULL, "idle=false", "--no-idle" },
                       .code = code });
    }
}

static const char *key_of_pinning(const Sample *sample)
{
    const Frame *leaf = stack_leaf(sample->stack);
    return leaf->kind == FRAME_MARK && g_str_has_prefix(leaf->name, PINNED_MARK) ? leaf->name : NULL;
}

void check_pinning(const Examination *examination)
{
    g_autoptr(GArray) stretches = stretches_by_key(examination, EVENT_WALL, key_of_pinning, PINNED_CARRIER);
    for (guint i = 0; i < stretches->len; i++) {
        const Stretch *stretch = &g_array_index(stretches, Stretch, i);
        Leader waiter = stretch_leader(examination, stretch, EVENT_BIT(EVENT_WALL), key_of_pinning, key_of_code);
        const char *method = stretch->key + strlen(PINNED_MARK);
        GString *out = sentence_of_threads(stretch, "carrier threads on average could run nothing else, pinned by ");
        g_string_append_printf(out, "%.*s while their virtual threads waited in ", (int)strcspn(method, "]"), method);
        const char *code = append_code(out, waiter.sample->stack);
        report(examination, stretch, PINNED_CARRIER, out,
               (Finding){ FINDING_PINNING,
                          .advice =
                              "Use a ReentrantLock there in place of synchronized, or JDK 24 or later. Do not wait "
                              "under a native frame or in a class's initialiser.",
                          { "wall", NULL, "state=pinned", "--state pinned" },
                          .code = code });
    }
}
