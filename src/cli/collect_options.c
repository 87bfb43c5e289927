#include "cli/collect_options.h"

#include "base/attributes.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "config/events.h"
#include "config/lacking_events.h"
#include "config/table.h"
#include "query/parameters.h"

#include <inttypes.h>
#include <string.h>

/* Each has an option of its name, which gives its interval. */
static const char *const with_options[] = { "alloc", "lock", "wall", "nativemem", "nativelock" };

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
    /* To async-profiler, 0 is the usual interval for these, and the finest for the others. */
    if (!text || (strcmp(text, "0") == 0 && named && (named->first == EVENT_ALLOC || named->first == EVENT_WALL)))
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

/* Returns the name that a collection knows, and sets *engine if the event names one. */
static const char *own_name(const char *event, const char **engine, GError **error)
{
    bool timer = g_ascii_strcasecmp(event, "itimer") == 0 || g_ascii_strcasecmp(event, "ctimer") == 0;
    bool perf = g_ascii_strcasecmp(event, "cpu-clock") == 0;
    const NamedEvent *named = named_event_find(timer || perf ? "cpu" : event);
    *engine = timer ? "timer" : perf && !*engine ? "perf" : *engine;
    if (named || (is_method(event) && !lacking_event_advice(event)))
        return named ? named->name : event;
    lacking_event_fail(event, error);
    return NULL;
}

const ProfileType *collect_options_type_of(const char *event, GError **error)
{
    if (!named_event_find(event) && profile_type_find(event))
        return profile_type_find(event);
    const char *name = own_name(event, &(const char *){ NULL }, error);
    return name ? type_of(name) : NULL;
}

static void add_event(GPtrArray *events, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(events, name, g_str_equal, NULL))
        g_ptr_array_add(events, g_strdup(name));
}

/* METHOD[:THRESHOLD]. A collection has one threshold. */
static bool add_traces(CollectOptions *wanted, const Options *options, GPtrArray *events, GError **error)
{
    g_auto(GStrv) traces = parameters_get_all(options->own, "trace");
    g_autofree char *common = NULL;
    for (char **trace = traces; trace && *trace; trace++) {
        g_auto(GStrv) parts = g_strsplit(*trace, ":", 2);
        int64_t threshold = 0;
        if (!is_method(parts[0]) || (parts[1] && !units_parse_count(parts[1], &threshold, NULL) &&
                                     !units_parse_duration(parts[1], &threshold, NULL)))
            return fail(error, "--trace %s is not Class.method, or Class.method:50ms", *trace);
        g_autofree char *text = g_strdup_printf("%" PRId64 "ns", threshold);
        if (common && strcmp(common, text) != 0)
            return fail(error,
                        "the methods of --trace must have one threshold; run a command for each, at the same time");
        if (!common && threshold > 0)
            parameters_add(wanted->request, "threshold", text);
        common = common ? common : g_steal_pointer(&text);
        add_event(events, parts[0]);
    }
    return true;
}

static bool list_events(const Options *options, GPtrArray *events, const char **engine, GError **error)
{
    g_auto(GStrv) given = options_get_list(options, "event");
    bool all = options_get(options, "all") != NULL, live = options_get(options, "live") != NULL, has_cpu = false;
    for (char **event = given; *event; event++) {
        const char *name = own_name(g_strstrip(*event), engine, error);
        if (!name)
            return false;
        const NamedEvent *named = named_event_find(name);
        has_cpu |= !named || event_is_periodic(named->first);
        add_event(events, name);
    }
    /* With --all, -e names what takes the place of cpu. */
    if (all && !has_cpu)
        g_ptr_array_insert(events, 0, g_strdup("cpu"));
    for (size_t i = 0; i < G_N_ELEMENTS(with_options); i++)
        if (all || options_get(options, with_options[i]))
            add_event(events, with_options[i]);
    /* --live narrows the allocations down to their survivors. A recording has room for both. */
    guint alloc;
    if (live && !all && !reports_are_recordings(options) &&
        g_ptr_array_find_with_equal_func(events, "alloc", g_str_equal, &alloc))
        g_ptr_array_remove_index(events, alloc);
    if (live || all)
        add_event(events, "live");
    return true;
}

/* The first, unless that is sampled by bytes and -i is a time. */
static const char *event_for_interval(const Options *options, const GPtrArray *events)
{
    const char *text = options_get(options, "interval");
    bool is_time =
        text && !units_parse_size(text, &(int64_t){ 0 }, NULL) && units_parse_duration(text, &(int64_t){ 0 }, NULL);
    for (guint i = 0; is_time && events->pdata[i]; i++) {
        const NamedEvent *named = named_event_find(events->pdata[i]);
        if (!named || strcmp(event_types[named->first].weight.unit, "bytes") != 0)
            return events->pdata[i];
    }
    return events->pdata[0];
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
    if (!list_events(options, events, &engine, error) || !add_traces(wanted, options, events, error))
        return NULL;
    wanted->is_given = events->len > 0 || options_get(options, "interval");
    if (events->len == 0)
        g_ptr_array_add(events, g_strdup("cpu"));
    g_ptr_array_add(events, NULL);
    g_autofree char *joined = g_strjoinv(",", (char **)events->pdata);
    parameters_add(wanted->request, "events", joined);
    parameters_add_all(wanted->request, options->request);
    wanted->reported = collect_options_reported_events(joined);
    bool parsed =
        parameters_parse_duration(options->request, "threshold", &(int64_t){ 0 }, error) &&
        add_interval(wanted, "-i", options_get(options, "interval"), event_for_interval(options, events), error) &&
        make_flags(wanted, options, engine, error);
    for (size_t i = 0; parsed && i < G_N_ELEMENTS(with_options); i++) {
        g_autofree char *option = g_strconcat("--", with_options[i], NULL);
        parsed = add_interval(wanted, option, options_get(options, with_options[i]), with_options[i], error);
    }
    if (parsed && parameters_get(options->request, "threshold") && !strpbrk(joined, "./"))
        command_warn("--threshold has no effect: it is for the calls of a method, and -e names none");
    return parsed ? g_steal_pointer(&wanted) : NULL;
}

void collect_options_destroy(CollectOptions *wanted)
{
    g_array_unref(wanted->request);
    g_clear_pointer(&wanted->reported, g_array_unref);
    g_strfreev(wanted->flags);
    g_free(wanted);
}
