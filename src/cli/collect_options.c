#include "cli/collect_options.h"

#include "base/attributes.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "config/events.h"
#include "config/table.h"
#include "query/parameters.h"

#include <inttypes.h>
#include <string.h>

static bool is_method(const char *event)
{
    return strpbrk(event, "./") != NULL;
}

static const ProfileType *type_of(const char *event)
{
    const NamedEvent *named = named_event_find(event);
    return profile_type_showing(named ? named->events : EVENT_BIT(EVENT_CALLS));
}

/* All methods are reported as one event. */
GArray *collect_options_reported_events(const char *events)
{
    GArray *reported = g_array_new(FALSE, FALSE, sizeof(ReportedEvent));
    g_auto(GStrv) names = g_strsplit(events, ",", -1);
    for (char **name = names; *name; name++) {
        ReportedEvent event = { is_method(*name) ? "calls" : g_intern_string(*name), type_of(*name) };
        bool known = false;
        for (guint i = 0; i < reported->len; i++)
            known = known || g_array_index(reported, ReportedEvent, i).type == event.type;
        if (!known)
            g_array_append_val(reported, event);
    }
    return reported;
}

/* Returns a value for the setting. One below its range is raised, as other profilers' users are used to finer ones. */
static char *parse_amount(const char *option, const char *text, const char *key, GError **error)
{
    const Setting *setting = setting_find(key);
    bool (*parse)(const char *, int64_t *, GError **) =
        setting->kind == KIND_DURATION ? units_parse_duration : units_parse_size;
    int64_t amount = 0, lowest = 0, highest = 0;
    parse(setting->lowest, &lowest, NULL);
    parse(setting->highest, &highest, NULL);
    if (!units_parse_count(text, &amount, NULL) && !parse(text, &amount, error)) {
        g_prefix_error(error, "%s: ", option);
        return NULL;
    }
    if (amount > highest) {
        fail(error, "%s %s is out of range; it must be from %s to %s", option, text, setting->lowest, setting->highest);
        return NULL;
    }
    if (amount < lowest && amount > 0)
        command_warn("%s %s is below the least that Sidelight takes; using %s", option, text, setting->lowest);
    return g_strdup_printf("%" PRId64 "%s", MAX(amount, lowest), setting->kind == KIND_DURATION ? "ns" : "");
}

static bool add_interval(CollectOptions *wanted, const char *option, const char *text, const char *event,
                         GError **error)
{
    const NamedEvent *named = named_event_find(event);
    if (!text)
        return true;
    if (!named)
        return fail(error, "a method has no interval: every call is counted; --threshold leaves out short ones");
    const char *key = event_types[named->first].interval.key;
    if (!key)
        return fail(error, "%s has no interval", event);
    g_autofree char *value = parse_amount(option, text, key, error);
    if (value)
        parameters_add(wanted->request, key, value);
    return value != NULL;
}

/* Sets *engine if an event names one. */
static bool list_events(const Options *options, GPtrArray *events, const char **engine, GError **error)
{
    static const char *const by_option[] = { "alloc", "lock", "wall" };
    g_auto(GStrv) given = options_get_list(options, "event");
    for (char **name = given; *name; name++) {
        bool timer = g_ascii_strcasecmp(g_strstrip(*name), "itimer") == 0 || g_ascii_strcasecmp(*name, "ctimer") == 0;
        bool perf = g_ascii_strcasecmp(*name, "cpu-clock") == 0;
        const NamedEvent *named = named_event_find(timer || perf ? "cpu" : *name);
        if (!named && !is_method(*name))
            return fail(error, "unknown event \"%s\"; did you mean \"%s\"? `sidelight list` shows them", *name,
                        text_nearest(*name, event_names()));
        *engine = timer ? "timer" : perf && !*engine ? "perf" : *engine;
        g_ptr_array_add(events, g_strdup(named ? named->name : *name));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(by_option); i++)
        if (options_get(options, by_option[i]))
            g_ptr_array_add(events, g_strdup(by_option[i]));
    return true;
}

static bool make_flags(CollectOptions *wanted, const Options *options, const char *engine, GError **error)
{
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
    const char *buffer = options_get(options, "framebuf"), *depth = parameters_get(options->report, "depth"),
               *budget = options_get(options, "budget");
    g_autofree char *buffer_bytes = buffer ? parse_amount("-b", buffer, "frame-buffer", error) : NULL;
    if (buffer_bytes)
        g_strv_builder_add_many(flags, "--frame-buffer", buffer_bytes, NULL);
    /* A deeper stack has more bytes too. Reports cut it to the depth themselves. */
    if (depth && g_ascii_strtoll(depth, NULL, 10) > g_ascii_strtoll(setting_find("max-depth")->initial, NULL, 10))
        g_strv_builder_add_many(flags, "--max-depth", depth, "--max-stack-bytes", "1MiB", NULL);
    if (budget)
        g_strv_builder_add_many(flags, "--probes-budget", budget, NULL);
    engine = g_strcmp0(parameters_get(options->report, "mode"), "user") == 0 ? "timer" : engine;
    if (engine)
        g_strv_builder_add_many(flags, "--cpu-engine", engine, NULL);
    wanted->flags = g_strv_builder_end(flags);
    return !buffer || buffer_bytes;
}

CollectOptions *collect_options_parse(const Options *options, GError **error)
{
    g_autoptr(CollectOptions) wanted = g_new0(CollectOptions, 1);
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    const char *engine = NULL;
    wanted->request = attributes_create();
    if (!list_events(options, events, &engine, error))
        return NULL;
    wanted->is_given = events->len > 0 || options_get(options, "interval");
    if (events->len == 0)
        g_ptr_array_add(events, g_strdup("cpu"));
    g_ptr_array_add(events, NULL);
    g_autofree char *joined = g_strjoinv(",", (char **)events->pdata);
    parameters_add(wanted->request, "events", joined);
    parameters_add_all(wanted->request, options->request);
    wanted->reported = collect_options_reported_events(joined);
    bool parsed = parameters_parse_duration(options->request, "threshold", &(int64_t){ 0 }, error) &&
                  add_interval(wanted, "-i", options_get(options, "interval"), events->pdata[0], error) &&
                  add_interval(wanted, "--alloc", options_get(options, "alloc"), "alloc", error) &&
                  add_interval(wanted, "--lock", options_get(options, "lock"), "lock", error) &&
                  add_interval(wanted, "--wall", options_get(options, "wall"), "wall", error) &&
                  make_flags(wanted, options, engine, error);
    return parsed ? g_steal_pointer(&wanted) : NULL;
}

void collect_options_destroy(CollectOptions *wanted)
{
    g_array_unref(wanted->request);
    g_clear_pointer(&wanted->reported, g_array_unref);
    g_strfreev(wanted->flags);
    g_free(wanted);
}
