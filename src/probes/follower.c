#include "probes/follower.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "bytecode/span_class.h"
#include "probes/patterns.h"

/* In nanoseconds. `./run bench spans` measures them. */
enum { METHOD_SPAN_COST = 200, NESTED_CALL_COST = 10 };

struct Follower {
    const Settings *settings;
    int pid;
    AgentRequests *agent_requests;
    Classes *classes;
    SpanHooks hooks;
    GString *watched;
    GHashTable *seen_anchors; /* those that have been hooked or refused */
    char *tracer_problem, *method_problem;
    uint64_t method_cost; /* so far */
    bool has_started, awaits_tracer;

    GMutex mutex;
    SpansStatus status;
};

static void append_signature(GString *patterns, const char *name)
{
    g_string_append_printf(patterns, "L%s;%c", name, '\0');
}

static GString *list_tracers_classes(void)
{
    GString *patterns = g_string_new(NULL);
    for (const Tracer *tracer = tracers; tracer < tracers + TRACER_COUNT; tracer++) {
        append_signature(patterns, tracer->anchor);
        for (const HookedClass *class = tracer->classes; class->name; class ++) {
            g_autofree char *name = tracer_class_name(tracer, class);
            append_signature(patterns, name);
        }
    }
    return patterns;
}

static void set_message(SpansStatus *status, const char *text)
{
    const char *end;
    g_strlcpy(status->message, text, sizeof status->message);
    g_utf8_validate(status->message, -1, &end);
    status->message[end - status->message] = '\0';
}

static void publish(Follower *follower)
{
    const Settings *settings = follower->settings;
    const SpanHooks *hooks = &follower->hooks;
    bool has_methods = hooks->methods && hooks->has_methods, has_tracer = g_hash_table_size(hooks->hooked) > 0;
    g_autoptr(GString) message = g_string_new(NULL);
    if (follower->tracer_problem)
        g_string_append_printf(message, "; %s is not followed, since %s", hooks->tracer ? hooks->tracer->name : "it",
                               follower->tracer_problem);
    else if (settings->spans_enabled && !has_tracer)
        g_string_append(message, "; no OpenTelemetry or Brave tracer is set up yet; without one, set spans.methods");
    if (follower->method_problem)
        g_string_append_printf(message, "; spans.methods: %s", follower->method_problem);
    else if (hooks->methods && !has_methods)
        g_string_append(message, "; spans.methods matches no method of a loaded class yet");
    bool has_problem = follower->tracer_problem || follower->method_problem;
    SpansStatus status = { has_methods || has_tracer ? SPANS_ACTIVE
                           : has_problem             ? SPANS_UNAVAILABLE
                                                     : SPANS_WAITING,
                           hooks->tracer ? hooks->tracer->name : NULL };
    set_message(&status, message->str + MIN(message->len, strlen("; ")));

    SpansStatus last = follower_status(follower);
    if (has_problem && strcmp(status.message, last.message) != 0)
        log_write(LOG_WARN, "JVM %d: %s", follower->pid, status.message);
    if (has_tracer && (last.state != SPANS_ACTIVE || last.tracer != status.tracer))
        log_write(LOG_INFO, "JVM %d: following the spans of %s", follower->pid, status.tracer);
    LOCK_SCOPE(&follower->mutex);
    follower->status = status;
}

Follower *follower_create(const Settings *settings, int pid)
{
    Follower *follower = g_new0(Follower, 1);
    *follower = (Follower){ settings, pid, .hooks.hooked = g_hash_table_new(NULL, NULL),
                            .watched = list_tracers_classes(), .seen_anchors = g_hash_table_new(NULL, NULL) };
    g_mutex_init(&follower->mutex);
    follower->status.state = settings_want_spans(settings) ? SPANS_WAITING : SPANS_OFF;
    return follower;
}

void follower_destroy(Follower *follower)
{
    g_hash_table_unref(follower->hooks.hooked);
    g_hash_table_unref(follower->seen_anchors);
    g_string_free(follower->watched, TRUE);
    g_free(follower->hooks.tracer_problem);
    g_free(follower->hooks.method_problem);
    g_free(follower->tracer_problem);
    g_free(follower->method_problem);
    g_mutex_clear(&follower->mutex);
    g_free(follower);
}

SpanHooks *follower_hooks(Follower *follower)
{
    return &follower->hooks;
}

SpansStatus follower_status(Follower *follower)
{
    LOCK_SCOPE(&follower->mutex);
    return follower->status;
}

/* The file may be NULL. */
static GBytes *ask_about_class(const Follower *follower, AgentRequestType type, uint64_t *argument, const char *name,
                               GBytes *file, GError **error)
{
    g_autoptr(GString) request = g_string_new_len(name, (gssize)strlen(name) + 1);
    if (type != REQUEST_START_SPANS)
        g_strdelimit(request->str, "/", '.');
    if (file)
        g_string_append_len(request, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
    return agent_request(follower->agent_requests, type, argument, request->str, request->len, error);
}

bool follower_start(Follower *follower, AgentRequests *agent_requests, Classes *classes, bool modular, GError **error)
{
    const Settings *settings = follower->settings;
    if (follower->has_started)
        return true;
    follower->agent_requests = agent_requests;
    follower->classes = classes;
    g_autoptr(GBytes) file = span_class_file(modular);
    g_autoptr(GBytes) reply = ask_about_class(
        follower, REQUEST_START_SPANS, &(uint64_t){ settings->spans_link ? SPANS_LINK : 0 }, SPAN_CLASS, file, error);
    if (!reply)
        return false;
    g_autoptr(GError) problem = NULL;
    if (settings->span_methods && !patterns_check(settings->span_methods, &problem))
        follower->method_problem = g_strdup(problem->message);
    follower->hooks.methods = problem ? NULL : settings->span_methods;
    classes_watch(classes, settings->spans_enabled ? follower->watched : NULL);
    classes_invalidate(classes);
    return follower->has_started = true;
}

void follower_refuse(Follower *follower, const char *why)
{
    log_write(LOG_WARN, "JVM %d: its requests are not followed, since %s", follower->pid, why);
    LOCK_SCOPE(&follower->mutex);
    follower->status.state = SPANS_UNAVAILABLE;
    set_message(&follower->status, why);
}

/* Returns its id, or 0. */
static uint64_t load_class(const Follower *follower, uint64_t neighbour, const char *name)
{
    g_autoptr(GBytes) reply = ask_about_class(follower, REQUEST_LOAD_CLASS, &neighbour, name, NULL, NULL);
    return reply ? neighbour : 0;
}

/* Each of these returns why that copy of the tracer cannot be followed, or NULL. ids are those of its classes. */
static char *load_classes(Follower *follower, uint64_t anchor, GArray *ids)
{
    const Tracer *tracer = follower->hooks.tracer;
    for (const HookedClass *class = tracer->classes; class->name; class ++) {
        g_autofree char *name = tracer_class_name(tracer, class);
        uint64_t id = load_class(follower, anchor, name);
        if (!id)
            return g_strdup_printf("its version is unknown: it has no class %s", g_strdelimit(name, "/", '.'));
        g_array_append_val(ids, id);
    }
    return NULL;
}

static char *try_rewriting(Follower *follower, const GArray *ids)
{
    if (!classes_list(follower->classes, &(bool){ false }, NULL))
        return g_strdup("the JVM does not list its classes");
    g_autoptr(GHashTable) hooked = g_hash_table_new(NULL, NULL);
    SpanHooks trial = { follower->hooks.tracer, hooked };
    for (guint i = 0; i < ids->len && !trial.tracer_problem; i++) {
        uint64_t id = g_array_index(ids, uint64_t, i);
        g_hash_table_insert(hooked, GSIZE_TO_POINTER(id), (void *)(uintptr_t)&trial.tracer->classes[i]);
        const ClassFile *file = classes_original(follower->classes, id);
        if (!file)
            return g_strdup("the JVM does not hand its classes over");
        g_bytes_unref(span_hooks_add(&trial, id, file, file->bytes));
    }
    g_autofree char *problem = trial.tracer_problem;
    return problem ? g_strconcat("its version is unknown: ", problem, NULL) : NULL;
}

/* A hook that could not find our class would throw in the application. */
static char *define_hooks_class(Follower *follower, const GArray *ids, bool *is_ready)
{
    const Tracer *tracer = follower->hooks.tracer;
    uint64_t own = g_array_index(ids, uint64_t, 0);
    g_autoptr(GBytes) file =
        follower->awaits_tracer && load_class(follower, own, tracer->hooks_class) ? NULL : tracer->file();
    g_autoptr(GBytes) verdict = ask_about_class(follower, REQUEST_DEFINE_CLASS, &own, tracer->hooks_class, file, NULL);
    if (!verdict)
        return g_strdup("its version is unknown: it lacks a method that the hooks call");
    *is_ready = own != 0;
    if (g_bytes_get_size(verdict) > 0)
        return text_from_java(g_bytes_get_data(verdict, NULL), g_bytes_get_size(verdict));
    for (guint i = 0; i < ids->len && *is_ready; i++)
        if (load_class(follower, g_array_index(ids, uint64_t, i), tracer->hooks_class) != own)
            return g_strdup("its classes are spread over class loaders that do not see each other");
    return NULL;
}

/* Returns false if it is too early to tell. */
static bool hook_tracer(Follower *follower, uint64_t anchor)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    bool is_ready = true;
    char *problem = load_classes(follower, anchor, ids);
    problem = problem ? problem : try_rewriting(follower, ids);
    problem = problem ? problem : define_hooks_class(follower, ids, &is_ready);
    if (problem) {
        g_free(follower->tracer_problem);
        follower->tracer_problem = problem;
    }
    for (guint i = 0; i < ids->len && !problem && is_ready; i++)
        g_hash_table_insert(follower->hooks.hooked, GSIZE_TO_POINTER(g_array_index(ids, uint64_t, i)),
                            (void *)(uintptr_t)&follower->hooks.tracer->classes[i]);
    return is_ready;
}

/* The ids of its copies, one for each class loader. */
static GArray *find_anchors(Follower *follower, const Tracer *tracer)
{
    GArray *anchors = classes_named(follower->classes, tracer->anchor);
    for (guint i = anchors->len; i-- > 0;) {
        const ClassFile *file = classes_original(follower->classes, g_array_index(anchors, uint64_t, i));
        if (!file || !class_file_mentions(file, tracer->prefix))
            g_array_remove_index(anchors, i);
    }
    return anchors;
}

static void unhook_tracer(Follower *follower)
{
    follower->hooks.had_gap |= g_hash_table_size(follower->hooks.hooked) > 0;
    g_hash_table_remove_all(follower->hooks.hooked);
}

bool follower_find_tracer(Follower *follower)
{
    const Tracer *tracer = tracers;
    g_autoptr(GArray) anchors = NULL;
    for (; follower->has_started && follower->settings->spans_enabled && tracer < tracers + TRACER_COUNT; tracer++) {
        if ((anchors = find_anchors(follower, tracer))->len > 0)
            break;
        g_clear_pointer(&anchors, g_array_unref);
    }
    bool changed = anchors && tracer != follower->hooks.tracer, awaits = false;
    if (changed) {
        unhook_tracer(follower);
        g_clear_pointer(&follower->tracer_problem, g_free);
        g_hash_table_remove_all(follower->seen_anchors);
        follower->hooks.tracer = tracer;
    }
    for (guint i = 0; anchors && i < anchors->len; i++) {
        void *anchor = GSIZE_TO_POINTER(g_array_index(anchors, uint64_t, i));
        if (g_hash_table_contains(follower->seen_anchors, anchor))
            continue;
        if (hook_tracer(follower, GPOINTER_TO_SIZE(anchor)))
            changed = g_hash_table_add(follower->seen_anchors, anchor);
        else
            awaits = true;
    }
    follower->awaits_tracer = awaits;
    return changed;
}

bool follower_review(Follower *follower)
{
    SpanHooks *hooks = &follower->hooks;
    if (!follower->has_started)
        return false;
    if (hooks->tracer_problem) {
        g_free(follower->tracer_problem);
        follower->tracer_problem = g_steal_pointer(&hooks->tracer_problem);
        unhook_tracer(follower);
        return true;
    }
    /* A thread that left its span unseen would stay in it. */
    if (hooks->had_gap)
        g_bytes_unref(ask_about_class(follower, REQUEST_START_SPANS, &(uint64_t){ 0 }, SPAN_CLASS, NULL, NULL));
    hooks->had_gap = false;
    if (!follower->method_problem)
        follower->method_problem = g_steal_pointer(&hooks->method_problem);
    publish(follower);
    return false;
}

bool follower_enforce_budget(Follower *follower, int64_t allowed)
{
    if (!follower->hooks.methods)
        return false;
    const _Atomic uint64_t *counters = agent_requests_counters(follower->agent_requests);
    uint64_t before = follower->method_cost;
    follower->method_cost =
        counters[COUNTER_METHOD_SPANS] * METHOD_SPAN_COST + counters[COUNTER_NESTED_CALLS] * NESTED_CALL_COST;
    if (follower->method_cost - before <= (uint64_t)allowed)
        return false;
    g_free(follower->method_problem);
    follower->method_problem =
        g_strdup("they were called so often that following them cost more than probes.budget, and so they have been "
                 "restored; name only the methods that take a whole request");
    follower->hooks.methods = NULL;
    return true;
}

bool follower_awaits_tracer(const Follower *follower)
{
    return follower->awaits_tracer;
}
