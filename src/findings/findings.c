#include "findings/findings.h"

#include "base/text.h"
#include "model/profile_type.h"

#define ACTIVE_RANGE MINUTE

const char *const finding_kind_names[FINDING_KINDS] = {
    "deadlock",  "near_memory_limit", "offheap_leak", "heap_leak",       "cpu_throttling",
    "gc_pauses", "exception_storm",   "pinning",      "pool_exhaustion", "lock_contention",
};

static const struct {
    Check *run;
    bool sees_trend; /* so a minute is too short for it */
} checks[FINDING_KINDS] = {
    { check_deadlocks },  { check_memory_limit },    { check_offheap_leaks, true }, { check_heap_leaks, true },
    { check_throttling }, { check_gc_pauses },       { check_exceptions },          { check_pinning },
    { check_pools },      { check_lock_contention },
};

static void clear_finding(void *finding)
{
    g_free(((Finding *)finding)->message);
}

GArray *findings_create(void)
{
    GArray *findings = g_array_new(FALSE, FALSE, sizeof(Finding));
    g_array_set_clear_func(findings, clear_finding);
    return findings;
}

static GPtrArray *windows_of(const GPtrArray *windows, const Resource *resource, int64_t from)
{
    GPtrArray *own = g_ptr_array_new();
    for (guint i = 0; i < windows->len; i++) {
        Window *window = windows->pdata[i];
        if (resources_are_same(window->resource, resource) && window->end > from)
            g_ptr_array_add(own, window);
    }
    return own;
}

void findings_add(GArray *findings, const GPtrArray *windows, const Resource *resource, ExitCause exit_cause)
{
    g_autoptr(GPtrArray) own = windows_of(windows, resource, INT64_MIN);
    for (FindingKind kind = 0; kind < FINDING_KINDS && own->len > 0; kind++)
        checks[kind].run(&(Examination){ own, exit_cause, findings });
}

static int compare_findings(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    return a->is_critical != b->is_critical ? b->is_critical - a->is_critical
           : a->kind != b->kind             ? (int)a->kind - (int)b->kind
                                : (a->times_threshold < b->times_threshold) - (a->times_threshold > b->times_threshold);
}

void findings_sort(GArray *findings)
{
    g_array_sort(findings, compare_findings);
}

void findings_measure(const GPtrArray *windows, const Resource *resource, int64_t now, Metrics *metrics)
{
    g_autoptr(GPtrArray) all = windows_of(windows, resource, now - USUAL_FINDINGS_RANGE);
    g_autoptr(GPtrArray) recent = windows_of(all, resource, now - ACTIVE_RANGE);
    for (FindingKind kind = 0; kind < FINDING_KINDS; kind++) {
        g_autoptr(GArray) found = findings_create();
        if (recent->len > 0)
            checks[kind].run(&(Examination){ checks[kind].sees_trend ? all : recent, EXIT_UNKNOWN, found });
        metrics_add(metrics, GAUGE("finding_active", "", "Whether /api/v1/findings has that kind for the last minute."),
                    found->len > 0, LABELS("kind", finding_kind_names[kind]));
    }
}

static void append_time(GString *out, const char *before, int64_t time)
{
    g_autofree char *text = text_from_unix_seconds(clock_to_unix(time));
    g_string_append(g_string_append(out, before), text);
}

char *finding_url(const Finding *finding)
{
    const Lead *lead = &finding->evidence;
    GString *url = g_string_new(NULL);
    if (lead->event)
        g_string_printf(url, "/debug/pprof/%s?format=%s&",
                        profile_type_showing(named_event_find(lead->event)->events)->name,
                        finding->kind == FINDING_DEADLOCK ? "threads" : "html");
    else
        g_string_printf(url, "/api/v1/%s?", lead->route);
    if (lead->parameter)
        g_string_append_printf(url, "%s&", lead->parameter);
    if (lead->leaf)
        g_string_append_c(g_string_append_uri_escaped(g_string_append(url, "include="), lead->leaf, NULL, FALSE), '&');
    append_time(url, "from=", finding->from);
    append_time(url, "&to=", finding->to);
    g_string_append(url, "&target=");
    return g_string_free(g_string_append_uri_escaped(url, finding->resource->id, NULL, FALSE), FALSE);
}

char *finding_command(const Finding *finding)
{
    const Lead *lead = &finding->evidence;
    GString *command = g_string_new("sidelight ");
    if (lead->event)
        g_string_append_printf(command, "-e %s --total -o %s", lead->event,
                               finding->kind == FINDING_DEADLOCK ? "threads" : "summary,traces=5");
    else
        g_string_append(command, lead->route);
    if (lead->option)
        g_string_append_printf(command, " %s", lead->option);
    g_autofree char *leaf = lead->leaf ? g_shell_quote(lead->leaf) : NULL;
    if (leaf)
        g_string_append_printf(command, " -I %s", leaf);
    append_time(command, " --from ", finding->from);
    append_time(command, " --to ", finding->to);
    return g_string_free(command, FALSE);
}
