#include "daemon/target_choice.h"

#include <string.h>

static bool is_past(const TargetStatus *status)
{
    return status->state == TARGET_EXITED || status->is_stored;
}

Target *query_find_target(Registry *registry, const char *name, GError **error)
{
    g_autoptr(GPtrArray) targets = registry_targets(registry);
    Target *by_pid[2] = { NULL }; /* running, and past */
    int with_pid[2] = { 0 };
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        g_autofree char *pid = g_strdup_printf("%d", status.resource->pid);
        if (strcmp(status.resource->id, name) == 0)
            return target_hold(targets->pdata[i]);
        if (strcmp(pid, name) == 0) {
            by_pid[is_past(&status)] = targets->pdata[i];
            with_pid[is_past(&status)]++;
        }
    }
    bool among_past = with_pid[false] == 0;
    if (with_pid[among_past] == 1)
        return target_hold(by_pid[among_past]);
    if (with_pid[among_past] > 1)
        fail_with_code(error, QUERY_ERROR, QUERY_BAD,
                       "%d JVMs have had pid %s; name one by its id from /api/v1/targets", with_pid[0] + with_pid[1],
                       name);
    else
        fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND, "there is no target \"%s\"; /api/v1/targets lists them",
                       name);
    return NULL;
}

static bool fail_for_lack_of_jvms(const Query *query, const GPtrArray *candidates, GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (guint i = candidates->len > 5 ? candidates->len - 5 : 0; i < candidates->len; i++) {
        g_auto(TargetStatus) status = target_status(candidates->pdata[i]);
        g_string_append_printf(reasons, "; JVM %d is %s%s%s", status.resource->pid, target_state_name(status.state),
                               status.recording && status.state == TARGET_EXITED ? ", and from=-1h gives its profile"
                               : *status.message                                 ? ": "
                                                                                 : "",
                               status.state == TARGET_EXITED ? "" : status.message);
    }
    return fail_with_code(error, QUERY_ERROR, QUERY_NO_JVM, "%s%s",
                          query->target ? "that JVM is not attached" : "no JVM is attached",
                          reasons->len ? reasons->str : "; start one, or check the pid and match settings");
}

/* One that this sidecar has not sampled may have history from the last. */
static void look_in_the_past(Target **target)
{
    g_auto(TargetStatus) status = target_status(*target);
    g_autoptr(Target) unsampled = !status.recording && (*target)->stored ? *target : NULL;
    *target = unsampled ? target_hold(unsampled->stored) : *target;
}

/* Those of that name and version, either of which may be NULL. */
static GPtrArray *list_candidates(Registry *registry, const char *name, const char *version, bool of_history,
                                  GError **error)
{
    g_autoptr(Target) named = name ? query_find_target(registry, name, error) : NULL;
    if (name && !named)
        return NULL;
    g_autoptr(GPtrArray) candidates = registry_targets(registry);
    for (guint i = candidates->len; i-- > 0;) {
        bool is_another = named && named != candidates->pdata[i];
        if (of_history)
            look_in_the_past((Target **)&candidates->pdata[i]);
        g_auto(TargetStatus) status = target_status(candidates->pdata[i]);
        if (is_another || (version && strcmp(version, resource_version(status.resource)) != 0))
            g_ptr_array_remove_index(candidates, i);
    }
    if (version && candidates->len == 0) {
        fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND,
                       "%s has the service.version \"%s\"; /api/v1/targets lists them",
                       named ? "another JVM, if any," : "no JVM", version);
        return NULL;
    }
    return g_steal_pointer(&candidates);
}

bool query_choose_base_targets(Registry *registry, const Query *query, GPtrArray *chosen, GError **error)
{
    if (!query_compares_jvms(query))
        return true;
    g_autoptr(GPtrArray) candidates = list_candidates(registry, query->base_target, query->base_version, true, error);
    for (guint i = 0; candidates && i < candidates->len; i++) {
        g_auto(TargetStatus) status = target_status(candidates->pdata[i]);
        if (status.recording)
            g_ptr_array_add(chosen, target_hold(candidates->pdata[i]));
    }
    if (candidates && chosen->len == 0)
        fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND, "that JVM was never profiled");
    if (chosen->len == 0)
        g_prefix_error(error, "the base: ");
    return chosen->len > 0;
}

bool query_choose_targets(Registry *registry, const Query *query, GPtrArray *base, GPtrArray *chosen, GError **error)
{
    g_autoptr(GPtrArray) candidates =
        list_candidates(registry, query->target, query->version, query->range.given, error);
    if (!candidates)
        return false;
    bool has_base = base && base->len > 0;
    /* Another JVM or release is compared with what runs now, unless the request names something else. */
    bool is_the_rest = has_base && !query->target && !query->version;
    bool of_the_past = !is_the_rest && (query->range.given || (query->target && query->duration == 0));
    for (guint i = 0; i < candidates->len; i++) {
        g_auto(TargetStatus) status = target_status(candidates->pdata[i]);
        if (status.recording && (of_the_past || !is_past(&status)) &&
            !(is_the_rest && g_ptr_array_find(base, candidates->pdata[i], NULL)))
            g_ptr_array_add(chosen, target_hold(candidates->pdata[i]));
    }
    for (guint i = 0; has_base && i < chosen->len; i++)
        g_ptr_array_remove(base, chosen->pdata[i]);
    if (has_base && base->len == 0)
        return fail_with_code(error, QUERY_ERROR, QUERY_BAD,
                              "the base has no other JVM; to compare two times, use base_from and base_to alone");
    if (chosen->len == 0 && is_the_rest)
        return fail_with_code(error, QUERY_ERROR, QUERY_BAD,
                              "no other JVM runs; name what to compare the base with, by target or version");
    return chosen->len > 0 || fail_for_lack_of_jvms(query, candidates, error);
}

Target *query_find_one_target(Registry *registry, const char *name, GError **error)
{
    if (name)
        return query_find_target(registry, name, error);
    g_autoptr(GPtrArray) targets = target_list_create();
    if (!query_choose_targets(registry, &(Query){ 0 }, NULL, targets, error))
        return NULL;
    if (targets->len > 1)
        fail_with_code(error, QUERY_ERROR, QUERY_BAD,
                       "%u JVMs are attached; name one with target, from /api/v1/targets", targets->len);
    return targets->len == 1 ? target_hold(targets->pdata[0]) : NULL;
}

Target *query_find_one_or_last_target(Registry *registry, const char *name, GError **error)
{
    g_autoptr(GPtrArray) targets = registry_targets(registry);
    Target *last = NULL;
    int64_t exited_at = INT64_MIN;
    for (guint i = 0; i < targets->len && !name; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        if (status.recording && !is_past(&status))
            return query_find_one_target(registry, name, error);
        if ((status.recording || ((Target *)targets->pdata[i])->stored) && status.exited_at > exited_at) {
            last = targets->pdata[i];
            exited_at = status.exited_at;
        }
    }
    return last ? target_hold(last) : query_find_one_target(registry, name, error);
}
