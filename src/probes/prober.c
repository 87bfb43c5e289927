#include "probes/prober.h"

#include "attach/usage.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "model/tally.h"
#include "probes/classes.h"
#include "probes/patterns.h"

#include <string.h>

#define DRAIN_PERIOD (100 * MILLISECOND)
#define FOLLOWING_PERIOD (500 * MILLISECOND)
#define BUDGET_PERIOD SECOND
#define ENDED_SET_RETENTION MINUTE
#define DEOPTIMISATION_WARNING \
    "before JDK 25, the first probe or span hook makes a JVM discard nearly all compiled code, which slows it for " \
    "some seconds; " \
    "the agent's load option `probes` prevents that"

enum { SET_LIMIT = 32, FIRST_JDK_WITH_DEPENDENCIES = 25, LISTING_FRACTION = 50 };

struct Prober {
    const Settings *settings;
    AgentRequests *agent_requests;
    int pid, proc;
    bool modular;
    const char *archiving_flag;
    ProbeRegistry registry;
    Follower *follower;
    GCond wakeup; /* with the registry's mutex, which also guards these: */
    bool is_woken, needs_removal;

    GMutex work; /* taken before the registry's mutex; it guards all below */
    Classes *classes;
    GThread *thread;
    Usage usage;
    int64_t budget_checked_at, announcements, list_at;
    bool closed, needs_warning, follows;
};

typedef ProbeRegistry LockedRegistry;

/* Returns the registry, up to date and locked. */
static LockedRegistry *prober_lock(Prober *prober)
{
    g_mutex_lock(&prober->registry.mutex);
    probe_registry_drain(&prober->registry);
    return &prober->registry;
}

static void unlock_registry(LockedRegistry *registry)
{
    g_mutex_unlock(&registry->mutex);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LockedRegistry, unlock_registry)

static bool start(Prober *prober, GError **error)
{
    if (prober->registry.slots)
        return true;
    g_autoptr(GBytes) file = probe_class_file(prober->modular);
    g_autoptr(GString) request = g_string_new_len(PROBE_CLASS, sizeof PROBE_CLASS);
    g_string_append_len(request, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
    g_autoptr(GBytes) reply = agent_request(prober->agent_requests, REQUEST_START_PROBES, &(uint64_t){ 0 },
                                            request->str, request->len, error);
    LOCK_SCOPE(&prober->registry.mutex);
    if (reply)
        probe_registry_start(&prober->registry, agent_requests_counters(prober->agent_requests));
    return reply != NULL;
}

/* Listing takes the JVM some time, so a flood of new classes gets only a fraction of it. */
static bool list(Prober *prober, bool *overflowed, GError **error)
{
    int64_t began = clock_now();
    prober->announcements = prober->registry.slots ? prober->registry.slots[0].key : 0;
    bool listed = classes_list(prober->classes, overflowed, error);
    prober->list_at = began + MIN((clock_now() - began) * LISTING_FRACTION, 10 * SECOND);
    return listed;
}

static void log_new_notes(const Prober *prober, ProbeSet *set)
{
    for (; set->logged_notes < set->notes->len; set->logged_notes++)
        log_write(LOG_INFO, "JVM %d: %s", prober->pid, (const char *)set->notes->pdata[set->logged_notes]);
}

/* Every set gets the warning as a note, and the log gets it once. */
static void warn_of_first_change(Prober *prober)
{
    const SpanHooks *hooks = follower_hooks(prober->follower);
    LOCK_SCOPE(&prober->registry.mutex);
    if (!prober->needs_warning ||
        g_hash_table_size(prober->registry.by_method) + g_hash_table_size(hooks->hooked) + hooks->has_methods == 0)
        return;
    prober->needs_warning = false;
    log_write(LOG_WARN, "JVM %d: " DEOPTIMISATION_WARNING, prober->pid);
    for (guint i = 0; i < prober->registry.sets->len; i++) {
        ProbeSet *set = prober->registry.sets->pdata[i];
        log_new_notes(prober, set);
        set->logged_notes += probe_set_note(set, DEOPTIMISATION_WARNING);
    }
}

/* For when sets have lost methods or have gone. The code is restored before the agent forgets its classes. */
static void shrink(Prober *prober)
{
    if (prober->closed || !prober->registry.slots)
        return;
    classes_invalidate(prober->classes);
    classes_plan(prober->classes);
    if (classes_apply(prober->classes, NULL))
        list(prober, &(bool){ false }, NULL);
    prober->announcements = -1;
}

static bool is_matched(const ProbeSet *set, const char *pattern)
{
    for (guint i = 0; i < set->results->len; i++) {
        const char *method = ((const ProbeResult *)set->results->pdata[i])->method;
        g_autofree char *plain = g_strndup(method, strcspn(method, "("));
        if (text_matches(pattern, plain))
            return true;
    }
    return false;
}

/* The note that says why a method or the class of a pattern cannot be probed, or NULL. */
static const char *find_refusal(const ProbeSet *set, const char *pattern)
{
    for (guint i = 0; i < set->refusals->len; i++) {
        const ProbeRefusal *refusal = &g_array_index(set->refusals, ProbeRefusal, i);
        if (text_matches(pattern, refusal->name) || patterns_name_class(pattern, refusal->name))
            return refusal->note;
    }
    return NULL;
}

static bool check_matches(Prober *prober, ProbeSet *set, GError **error)
{
    LOCK_SCOPE(&prober->registry.mutex);
    for (char **pattern = set->spec.patterns; *pattern; pattern++) {
        if (**pattern == '!' || is_matched(set, *pattern))
            continue;
        const char *refusal = find_refusal(set, *pattern);
        if (set->spec.waits_for_class)
            probe_set_note(set, "\"%s\" matches no method yet; classes that are loaded later will be probed", *pattern);
        else if (refusal)
            return fail_with_code(error, PROBE_ERROR, PROBE_BAD_SPEC, "\"%s\" matches no method that can be probed; %s",
                                  *pattern, refusal);
        else
            return fail_with_code(
                error, PROBE_ERROR, PROBE_NO_MATCH,
                "\"%s\" matches no method of a loaded class; give its package too, or ask to wait for it", *pattern);
    }
    return true;
}

static bool install(Prober *prober, ProbeSet *set, GError **error)
{
    bool overflowed = false;
    classes_invalidate(prober->classes);
    if (!list(prober, &overflowed, error))
        return false;
    if (overflowed)
        return fail_with_code(error, PROBE_ERROR, PROBE_BAD_SPEC,
                              "that matches more than %d classes; name a package or a class", CHANGED_CLASS_LIMIT);
    if (!classes_plan(prober->classes))
        return fail_with_code(error, PROBE_ERROR, PROBE_BAD_SPEC,
                              "that would make more than %d probed methods; narrow it, or exclude some",
                              PROBED_METHOD_LIMIT);
    if (!check_matches(prober, set, error))
        return false;
    warn_of_first_change(prober);
    return classes_apply(prober->classes, error);
}

static ProbeSet *admit(ProbeRegistry *registry, const char *name, const ProbeSpec *spec, GError **error)
{
    LOCK_SCOPE(&registry->mutex);
    for (guint i = registry->sets->len; i-- > 0;) {
        const ProbeSet *set = registry->sets->pdata[i];
        bool same = strcmp(set->name, name) == 0;
        if (set->active && (same || (set->spec.stacks && spec->stacks))) {
            fail_with_code(error, PROBE_ERROR, PROBE_CONFLICT,
                           same ? "the probes \"%s\" are there already"
                                : "\"%s\" is already collecting the stacks of methods",
                           set->name);
            return NULL;
        }
        if (same)
            g_ptr_array_remove_index(registry->sets, i);
    }
    if (registry->sets->len >= SET_LIMIT) {
        fail_with_code(error, PROBE_ERROR, PROBE_CONFLICT,
                       "there are %d sets of probes, which is the limit; delete one", SET_LIMIT);
        return NULL;
    }
    probe_registry_drain(registry);
    g_ptr_array_add(registry->sets, probe_set_create(name, spec));
    return registry->sets->pdata[registry->sets->len - 1];
}

static bool remove_set(ProbeRegistry *registry, const char *name)
{
    LOCK_SCOPE(&registry->mutex);
    return g_ptr_array_remove(registry->sets, probe_registry_find_set(registry, name));
}

static void begin(Prober *prober, ProbeSet *set)
{
    LOCK_SCOPE(&prober->registry.mutex);
    set->end = set->spec.duration ? clock_now() + set->spec.duration : INT64_MAX;
    log_write(LOG_INFO, "JVM %d: %u %s probed for \"%s\"", prober->pid, set->results->len,
              set->results->len == 1 ? "method is" : "methods are", set->name);
    log_new_notes(prober, set);
}

static bool may_change_classes(const Prober *prober, GError **error)
{
    if (prober->closed)
        return fail_with_code(error, PROBE_ERROR, PROBE_NO_AGENT, "the JVM is not attached");
    /* Our classes would get into the archive, and the changed ones would be left out. */
    return !prober->archiving_flag ||
           fail_with_code(error, PROBE_ERROR, PROBE_CONFLICT,
                          "it records its classes for a CDS archive or an AOT cache (-XX:%s), which probes and span "
                          "hooks would spoil; use a run that does not",
                          prober->archiving_flag);
}

static bool add(Prober *prober, const char *name, const ProbeSpec *spec, GError **error)
{
    ProbeSet *set = may_change_classes(prober, error) ? admit(&prober->registry, name, spec, error) : NULL;
    if (!set)
        return false;
    if (start(prober, error) && install(prober, set, error)) {
        begin(prober, set);
        return true;
    }
    remove_set(&prober->registry, name);
    shrink(prober);
    return false;
}

/* Returns whether any set has ended or lost a probe. */
static bool check_sets(Prober *prober, int64_t now, int64_t *wake_at)
{
    ProbeRegistry *registry = &prober->registry;
    LOCK_SCOPE(&registry->mutex);
    bool shrunk = prober->needs_removal;
    prober->needs_removal = false;
    probe_registry_drain(registry);
    for (guint i = registry->sets->len; i-- > 0;) {
        ProbeSet *set = registry->sets->pdata[i];
        shrunk = shrunk || (set->active && now >= set->end);
        set->active = set->active && now < set->end;
        *wake_at = MIN(*wake_at, set->active ? MIN(set->end, now + DRAIN_PERIOD) : now + ENDED_SET_RETENTION);
        if (set->forgotten || (!set->active && now - set->end > ENDED_SET_RETENTION))
            g_ptr_array_remove_index(registry->sets, i);
    }
    return shrunk;
}

/* Returns whether any probe or listed method has to go. */
static bool check_budget(Prober *prober, int64_t now)
{
    int64_t elapsed = now - prober->budget_checked_at, budget = prober->settings->probe_budget;
    if (elapsed < BUDGET_PERIOD || !budget)
        return false;
    prober->budget_checked_at = now;
    LOCK_SCOPE(&prober->registry.mutex);
    if (prober->registry.sets->len == 0 && !follower_hooks(prober->follower)->methods)
        return false;
    double allowed = usage_in_cores(&prober->usage, prober->proc) * (double)share_of(elapsed, budget, WHOLE_SHARE);
    bool shrunk = follower_enforce_budget(prober->follower, (int64_t)allowed);
    for (char *why; (why = probe_registry_enforce_budget(&prober->registry, elapsed, (int64_t)allowed)); g_free(why)) {
        log_write(LOG_WARN, "JVM %d: %s", prober->pid, why);
        shrunk = true;
    }
    return shrunk;
}

static void probe_new_classes(Prober *prober)
{
    bool overflowed = false;
    if (!list(prober, &overflowed, NULL))
        return;
    if (follower_find_tracer(prober->follower))
        classes_invalidate(prober->classes);
    bool whole = classes_plan(prober->classes) && !overflowed;
    warn_of_first_change(prober);
    classes_apply(prober->classes, NULL);
    LOCK_SCOPE(&prober->registry.mutex);
    for (guint i = 0; i < prober->registry.sets->len && !whole; i++)
        if (probe_set_note(prober->registry.sets->pdata[i],
                           "classes that were loaded later may not be probed: there are too many"))
            log_write(LOG_WARN, "JVM %d: too many classes or methods match; later ones are not probed", prober->pid);
}

static void add_configured_probes(Prober *prober)
{
    LOCK_SCOPE(&prober->work);
    g_autoptr(GError) error = NULL;
    ProbeSpec spec = { .patterns = prober->settings->probe_methods, .waits_for_class = true };
    if (spec.patterns && !add(prober, SETTINGS_PROBES, &spec, &error) && !prober->closed)
        log_write(LOG_WARN, "JVM %d: probes.methods: %s", prober->pid, error->message);
}

static void start_following(Prober *prober)
{
    LOCK_SCOPE(&prober->work);
    g_autoptr(GError) error = NULL;
    if (!settings_want_spans(prober->settings))
        return;
    prober->follows =
        may_change_classes(prober, &error) && start(prober, &error) &&
        follower_start(prober->follower, prober->agent_requests, prober->classes, prober->modular, &error);
    prober->announcements = -1;
    if (!prober->follows && !prober->closed)
        follower_refuse(prober->follower, error->message);
}

/* Returns false once the prober is closed. */
static bool do_periodic_work(Prober *prober, int64_t *wake_at)
{
    LOCK_SCOPE(&prober->work);
    if (prober->closed)
        return false;
    int64_t now = clock_now();
    *wake_at = now + (prober->follows ? FOLLOWING_PERIOD : HOUR);
    bool shrunk = check_sets(prober, now, wake_at);
    if (check_budget(prober, now) || shrunk)
        shrink(prober);
    bool has_news = prober->registry.slots && prober->registry.slots[0].key != prober->announcements;
    if ((has_news || follower_awaits_tracer(prober->follower)) && now >= prober->list_at)
        probe_new_classes(prober);
    while (follower_review(prober->follower))
        shrink(prober);
    return true;
}

static void wake_thread(Prober *prober)
{
    LOCK_SCOPE(&prober->registry.mutex);
    prober->is_woken = true;
    g_cond_signal(&prober->wakeup);
}

static void wait_until_woken(Prober *prober, int64_t deadline)
{
    LOCK_SCOPE(&prober->registry.mutex);
    while (!prober->is_woken && g_cond_wait_until(&prober->wakeup, &prober->registry.mutex, deadline / MICROSECOND + 1))
        continue;
    prober->is_woken = false;
}

static void *run_prober(void *context)
{
    Prober *prober = context;
    start_following(prober);
    add_configured_probes(prober);
    for (int64_t wake_at; do_periodic_work(prober, &wake_at);)
        wait_until_woken(prober, wake_at);
    return NULL;
}

Prober *prober_create(const Settings *settings, AgentRequests *agent_requests, const Connection *connection, int pid,
                      const char *java_version, const char *archiving_flag)
{
    Prober *prober = g_atomic_rc_box_new0(Prober);
    gint64 release = g_ascii_strtoll(java_version ? java_version : "", NULL, 10);
    *prober =
        (Prober){ .settings = settings,
                  .budget_checked_at = clock_now(),
                  .agent_requests = agent_requests_hold(agent_requests),
                  .pid = pid,
                  .proc = connection->descriptors[WELCOME_PROC],
                  .modular = release != 1,
                  .archiving_flag = archiving_flag,
                  .needs_warning = release < FIRST_JDK_WITH_DEPENDENCIES && !connection->welcome.prepared_for_probes };
    probe_registry_init(&prober->registry);
    g_mutex_init(&prober->work);
    g_cond_init(&prober->wakeup);
    prober->follower = follower_create(settings, pid);
    prober->classes = classes_create(agent_requests, &prober->registry, follower_hooks(prober->follower));
    if (settings->probe_methods || settings_want_spans(settings))
        prober->thread = g_thread_try_new("prober", run_prober, prober, NULL);
    return prober;
}

void prober_close(Prober *prober)
{
    g_mutex_lock(&prober->work);
    prober->closed = true;
    wake_thread(prober);
    g_mutex_unlock(&prober->work);
    if (prober->thread)
        g_thread_join(prober->thread);
    g_clear_pointer(&prober->classes, classes_destroy);
    g_autoptr(LockedRegistry) registry = prober_lock(prober);
    for (guint i = 0; i < registry->sets->len; i++) {
        ProbeSet *set = registry->sets->pdata[i];
        set->active = false;
        set->end = MIN(set->end, clock_now());
    }
    registry->slots = NULL;
    g_clear_pointer(&prober->agent_requests, agent_requests_release);
}

Prober *prober_hold(Prober *prober)
{
    return prober ? g_atomic_rc_box_acquire(prober) : NULL;
}

static void clear_prober(void *data)
{
    Prober *prober = data;
    probe_registry_clear(&prober->registry);
    follower_destroy(prober->follower);
    g_cond_clear(&prober->wakeup);
    g_mutex_clear(&prober->work);
}

void prober_release(Prober *prober)
{
    if (prober)
        g_atomic_rc_box_release_full(prober, clear_prober);
}

bool prober_add(Prober *prober, const char *name, const ProbeSpec *spec, GError **error)
{
    if (!patterns_check(spec->patterns, error)) {
        (*error)->domain = PROBE_ERROR;
        (*error)->code = PROBE_BAD_SPEC;
        return false;
    }
    LOCK_SCOPE(&prober->work);
    if (!prober->closed && !prober->thread && !(prober->thread = g_thread_try_new("prober", run_prober, prober, NULL)))
        return fail_with_code(error, PROBE_ERROR, PROBE_NO_AGENT,
                              "the sidecar cannot start a thread; raise its limit on processes");
    /* The thread sleeps while there are no probes, and that time is no part of the next check of the budget. */
    if (clock_now() - prober->budget_checked_at > 2 * BUDGET_PERIOD)
        prober->budget_checked_at = clock_now() - BUDGET_PERIOD / 2;
    wake_thread(prober);
    return add(prober, name, spec, error);
}

bool prober_remove(Prober *prober, const char *name)
{
    LOCK_SCOPE(&prober->work);
    bool found = remove_set(&prober->registry, name);
    if (found)
        shrink(prober);
    return found;
}

static void mark_for_removal(Prober *prober, const char *name)
{
    g_autoptr(LockedRegistry) registry = prober_lock(prober);
    ProbeSet *set = probe_registry_find_set(registry, name);
    if (!set || !set->active)
        return;
    set->active = false;
    set->forgotten = true;
    prober->needs_removal = true;
}

void prober_remove_soon(Prober *prober, const char *name)
{
    mark_for_removal(prober, name);
    wake_thread(prober);
}

ProbeSet *prober_copy_set(Prober *prober, const char *name)
{
    g_autoptr(LockedRegistry) registry = prober_lock(prober);
    const ProbeSet *set = probe_registry_find_set(registry, name);
    return set ? probe_set_copy(set, true) : NULL;
}

GPtrArray *prober_copy_counts(Prober *prober)
{
    g_autoptr(LockedRegistry) registry = prober_lock(prober);
    GPtrArray *sets = g_ptr_array_new_with_free_func(probe_set_destroy);
    for (guint i = 0; i < registry->sets->len; i++)
        g_ptr_array_add(sets, probe_set_copy(registry->sets->pdata[i], false));
    return sets;
}

GArray *prober_copy_probes(Prober *prober)
{
    g_autoptr(LockedRegistry) registry = prober_lock(prober);
    GArray *results = g_array_new(FALSE, FALSE, sizeof(ProbeResult));
    g_array_set_clear_func(results, probe_result_clear);
    for (const Probe *probe = registry->probes; probe && probe < registry->probes + PROBE_SLOTS; probe++)
        if (probe->method && probe->in_use)
            g_array_append_vals(results, &(ProbeResult){ g_strdup(probe->method), .counts = probe->counts }, 1);
    return results;
}

void prober_note_call(Prober *prober, uint32_t key, ProbedCall call)
{
    LOCK_SCOPE(&prober->registry.mutex);
    probe_registry_note_call(&prober->registry, key, call);
}

SpansStatus prober_spans_status(Prober *prober)
{
    return follower_status(prober->follower);
}
