/* The checks for memory that one method's allocations hold more and more of. */
#include "base/clock.h"
#include "findings/wording.h"

#include <math.h>

#define SHORTEST_TREND (40 * SECOND)
#define LEAST_GROWTH (16.0 * (1 << 20))
#define GROWTH_SHARE 0.05
#define LEAST_SIGNIFICANCE 3 /* standard deviations */

enum { QUARTERS = 4, METHOD_LIMIT = 4096 };

/* The bytes that are held in each snapshot. */
typedef struct {
    const Sample *heaviest; /* in the last */
    double variance;        /* likewise */
    double bytes[];
} Course;

typedef struct {
    Event event;
    GPtrArray *windows; /* those that have a snapshot */
    double threshold;
} Trend;

static const Window *window_at(const Trend *trend, guint index)
{
    return trend->windows->pdata[index];
}

static double total_at(const Trend *trend, guint index)
{
    const SampleSet *set = window_at(trend, index)->snapshots[trend->event];
    double sum = 0;
    for (size_t i = 0; i < set->length; i++)
        sum += (double)set->samples[i].weight;
    return sum;
}

/* This is cheap, and spares a healthy JVM the rest. */
static bool may_have_grown(const Trend *trend)
{
    double last = total_at(trend, trend->windows->len - 1);
    for (guint i = 0; i < trend->windows->len; i++)
        if (last - total_at(trend, i) >= trend->threshold / 2)
            return true;
    return false;
}

static GHashTable *trace_courses(const Trend *trend)
{
    GHashTable *by_method = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
    for (guint w = trend->windows->len; w-- > 0;) {
        const SampleSet *set = window_at(trend, w)->snapshots[trend->event];
        bool is_last = w + 1 == trend->windows->len;
        for (const Sample *sample = set->samples; sample < set->samples + set->length; sample++) {
            void *found = NULL;
            if (!g_hash_table_lookup_extended(by_stack, GUINT_TO_POINTER(sample->stack), NULL, &found)) {
                const char *method = key_of_code(sample);
                if (!(found = g_hash_table_lookup(by_method, method)) && is_last &&
                    g_hash_table_size(by_method) < METHOD_LIMIT)
                    g_hash_table_insert(by_method, (void *)(uintptr_t)method,
                                        found = g_malloc0(sizeof(Course) + trend->windows->len * sizeof(double)));
                g_hash_table_insert(by_stack, GUINT_TO_POINTER(sample->stack), found);
            }
            Course *course = found;
            if (!course)
                continue;
            course->bytes[w] += (double)sample->weight;
            course->variance += is_last ? sample->variance : 0;
            if (is_last && (!course->heaviest || sample->weight > course->heaviest->weight))
                course->heaviest = sample;
        }
    }
    return by_method;
}

/* Garbage comes and goes, so it takes the least of each quarter. Returns 0 unless those rise, with no step so far below
 * half of the mean that chance does not explain it. */
static double steady_growth(const double *bytes, guint count, double variance)
{
    double floors[QUARTERS] = { INFINITY, INFINITY, INFINITY, INFINITY };
    for (guint i = 0; i < count; i++)
        floors[i * QUARTERS / count] = fmin(floors[i * QUARTERS / count], bytes[i]);
    double growth = floors[QUARTERS - 1] - floors[0], mean = growth / (QUARTERS - 1);
    double chance = growth > 0 ? sqrt(variance * mean / bytes[count - 1]) : 0;
    for (int i = 1; i < QUARTERS; i++)
        if (floors[i] - floors[i - 1] <= fmax(mean / 2 - chance, 0))
            return 0;
    return growth;
}

typedef struct {
    const Course *course;
    guint first;
    double growth;
} Leak;

/* It may have begun at any time, so shorter and shorter ends of the range are tried. */
static Leak find_leak(const Trend *trend, const Course *course)
{
    guint count = trend->windows->len;
    int64_t end = window_at(trend, count - 1)->end;
    for (guint length = count; length >= QUARTERS && end - window_at(trend, count - length)->end >= SHORTEST_TREND;
         length -= MAX(length / QUARTERS, 1)) {
        double growth = steady_growth(course->bytes + count - length, length, course->variance);
        if (growth >= trend->threshold && growth >= LEAST_SIGNIFICANCE * sqrt(course->variance))
            return (Leak){ course, count - length, growth };
    }
    return (Leak){ 0 };
}

static Leak find_worst_leak(const Trend *trend, GHashTable *courses)
{
    Leak worst = { 0 };
    GHashTableIter each;
    g_hash_table_iter_init(&each, courses);
    for (void *course; g_hash_table_iter_next(&each, NULL, &course);) {
        Leak leak = find_leak(trend, course);
        worst = leak.growth > worst.growth ? leak : worst;
    }
    return worst;
}

static void check_trend(const Examination *examination, Event event, double room, const char *what, Finding finding)
{
    g_autoptr(GPtrArray) windows = g_ptr_array_new();
    for (guint i = 0; i < examination->windows->len; i++)
        if (examined_window(examination, i)->snapshots[event])
            g_ptr_array_add(windows, examination->windows->pdata[i]);
    Trend trend = { event, windows, fmax(room * GROWTH_SHARE, LEAST_GROWTH) };
    if (windows->len < QUARTERS || !may_have_grown(&trend))
        return;
    g_autoptr(GHashTable) courses = trace_courses(&trend);
    Leak leak = find_worst_leak(&trend, courses);
    if (!leak.course)
        return;
    finding.from = window_at(&trend, leak.first)->end;
    finding.to = window_at(&trend, windows->len - 1)->end;
    finding.times_threshold = leak.growth / trend.threshold;
    finding.evidence.event = event_types[event].name;
    GString *out = sentence_for(&(Stretch){ .from = finding.from, .to = finding.to });
    g_string_append_printf(out, "the %s from one method grew steadily, from ", what);
    append_amount(out, "bytes", leak.course->bytes[leak.first]);
    append_amount(g_string_append(out, " to "), "bytes", leak.course->bytes[windows->len - 1]);
    finding.code = append_code(g_string_append(out, "; it is allocated in "), leak.course->heaviest->stack);
    if (stack_leaf(leak.course->heaviest->stack)->kind == FRAME_CLASS)
        g_string_append_printf(out, ", as %s", key_of_leaf(leak.course->heaviest));
    finding.message = sentence_end(out);
    examination_report(examination, finding);
}

static MemoryAccount last_account(const Examination *examination)
{
    for (guint i = examination->windows->len; i-- > 0;) {
        const GArray *course = examined_window(examination, i)->memory;
        if (memory_course_length(course) > 0)
            return *memory_course_at(course, course->len - 1);
    }
    return (MemoryAccount){ 0 };
}

void check_heap_leaks(const Examination *examination)
{
    check_trend(examination, EVENT_LIVE, (double)last_account(examination).heap_limit, "live heap",
                (Finding){ FINDING_HEAP_LEAK,
                           .advice = "Unless it is a cache that is still filling, run `sidelight heap --paths CLASS` "
                                     "to see which field keeps those objects." });
}

void check_offheap_leaks(const Examination *examination)
{
    MemoryAccount account = last_account(examination);
    for (Event event = 0; event < EVENT_LIMIT; event++)
        if (event_types[event].survivors_of && event != EVENT_LIVE)
            check_trend(
                examination, event, (double)memory_account_resident(&account), "memory outside the heap",
                (Finding){ FINDING_OFFHEAP_LEAK,
                           .advice = "Close or release what that code allocates, and keep no reference to it." });
}
