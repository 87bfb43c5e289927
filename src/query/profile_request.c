#include "query/profile_request.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "query/parameters.h"

#define USUAL_DURATION (30 * SECOND)
#define LONGEST_DURATION HOUR
#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { DEEPEST = 65536, NARROWEST = 100, WIDEST = 100000, LOWEST_FRAME = 4, HIGHEST_FRAME = 200 };

/* Go's clients may send gc, which means nothing here. */
static const char *const known_names[] = {
    "seconds",    "from",    "to",          "base_from",    "base_to", "scale",    "target",  "pid",
    "collection", "format",  "value",       "threads",      "include", "exclude",  "group",   "mode",
    "native",     "simple",  "signatures",  "annotate",     "depth",   "title",    "reverse", "limit",
    "width",      "height",  "minwidth",    "gc",           "debug",   "trace_id", "span_id", "slower_than",
    "ids",        "version", "base_target", "base_version", "idle",    "pauses",   "opening", NULL,
};

static bool check_names(const GArray *parameters, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (Label label = 0; label < LABEL_LIMIT; label++)
        if (label_types[label].filter)
            g_ptr_array_add(names, (void *)(uintptr_t)label_types[label].filter);
    for (size_t i = 0; i < G_N_ELEMENTS(known_names); i++)
        g_ptr_array_add(names, (void *)(uintptr_t)known_names[i]);
    return parameters_check_names(parameters, (const char *const *)names->pdata, error);
}

static bool parse_range(const GArray *parameters, const char *from, const char *to, int64_t now, Period *period,
                        GError **error)
{
    *period = (Period){ parameters_get(parameters, from) || parameters_get(parameters, to), INT64_MIN, INT64_MAX };
    return parameters_parse_time(parameters, from, now, &period->from, error) &&
           parameters_parse_time(parameters, to, now, &period->to, error) &&
           (period->from < period->to || fail(error, "%s must be before %s", from, to));
}

static bool parse_periods(Query *query, const GArray *parameters, int64_t now, GError **error)
{
    int scaling = SCALE_BY_TIME;
    if (!parse_range(parameters, "from", "to", now, &query->range, error) ||
        !parse_range(parameters, "base_from", "base_to", now, &query->base, error) ||
        !parameters_parse_seconds(parameters, LONGEST_DURATION, &query->duration, error) ||
        !parameters_parse_choice(parameters, "scale", CHOICES("time", "total"), &scaling, error))
        return false;
    query->scaling = (Scaling)scaling;
    if (query->duration && query->range.given)
        return fail(error, "seconds asks for the future, and from and to for the past; give one or the other");
    if (query->collection && (query->duration || query->range.given))
        return fail(error, "a collection has its own time; leave out seconds, from and to");
    if (query->collection && query->version)
        return fail(error, "a collection has its own JVM; leave out version");
    query->base.given |= query_compares_jvms(query);
    if ((request_filter_is_given(&query->requests) || query->version || query_compares_jvms(query)) &&
        !query->duration && !query->collection)
        query->range.given = true;
    if (!query->duration && !query->range.given &&
        !(profile_type_events(query->type) & (events_where(event_has_totals) | events_where(event_is_snapshot))))
        query->duration = USUAL_DURATION;
    return true;
}

/* Such values are in lower case, and a pattern that matches none of them is a mistake. */
static bool check_values(const LabelType *type, char **patterns, GError **error)
{
    for (char **pattern = patterns; *pattern; pattern++) {
        g_autofree char *given = *pattern;
        *pattern = g_ascii_strdown(given, -1);
        const char *const *value = type->values;
        while (*value && !text_matches(*pattern, *value))
            value++;
        g_autofree char *all = text_join(type->values);
        if (!*value)
            return fail(error, "unknown %s \"%s\"; choose from: %s", type->filter, given, all);
    }
    return true;
}

static bool fail_for_lack_of_label(const LabelType *type, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const ProfileType *profile = profile_types(); profile->name; profile++)
        if (profile_type_events(profile) & type->events)
            g_string_append_printf(names, "%s%s", names->len ? " and " : "", profile->name);
    return fail(error, "only the %s profiles have a %s", names->str, type->filter);
}

static bool parse_filters(Query *query, const GArray *parameters, GError **error)
{
    for (Label label = 0; label < LABEL_LIMIT; label++) {
        const LabelType *type = &label_types[label];
        GStrv patterns = query->options.filters[label] =
            type->filter ? parameters_get_all(parameters, type->filter) : NULL;
        if (patterns && type->values && !check_values(type, patterns, error))
            return false;
        if (patterns && type->events && !(profile_type_events(query->type) & type->events))
            return fail_for_lack_of_label(type, error);
    }
    return request_filter_parse(&query->requests, parameters, error);
}

static bool parse_options(ProfileOptions *options, const GArray *parameters, GError **error)
{
    Shaping *shaping = &options->shaping;
    shaping->include = parameters_get_all(parameters, "include");
    shaping->exclude = parameters_get_all(parameters, "exclude");
    int grouping = GROUP_METHOD, mode = MODE_ALL;
    int64_t depth = 0;
    bool native = true;
    bool parsed =
        parameters_parse_switch(parameters, "threads", &options->exact_labels, error) &&
        parameters_parse_switch(parameters, "annotate", &shaping->annotate, error) &&
        parameters_parse_switch(parameters, "simple", &shaping->simple_names, error) &&
        parameters_parse_switch(parameters, "signatures", &shaping->signatures, error) &&
        parameters_parse_switch(parameters, "native", &native, error) &&
        parameters_parse_choice(parameters, "group", CHOICES("method", "class", "package"), &grouping, error) &&
        parameters_parse_choice(parameters, "mode", CHOICES("all", "user", "kernel"), &mode, error) &&
        parameters_parse_count(parameters, "depth", 1, DEEPEST, &depth, error);
    shaping->grouping = (Grouping)grouping;
    shaping->mode = (Mode)mode;
    shaping->no_native = !native;
    shaping->max_depth = depth ? (uint32_t)depth + 1 : 0;
    return parsed;
}

static bool parse_render_options(RenderOptions *rendering, const GArray *parameters, GError **error)
{
    const char *least_width = parameters_get(parameters, "minwidth");
    int64_t billionths = 0;
    if (least_width && !units_parse_seconds(least_width, &billionths))
        return fail(error, "minwidth=\"%s\" is not a number of pixels, such as 0.5", least_width);
    rendering->least_width = least_width ? in_seconds(MAX(billionths, 1)) : 0;
    rendering->title = parameters_get(parameters, "title");
    rendering->opening = parameters_get(parameters, "opening");
    bool pauses = true;
    if (!parameters_parse_switch(parameters, "pauses", &pauses, error))
        return false;
    rendering->without_pauses = !pauses;
    return parameters_parse_switch(parameters, "reverse", &rendering->reverse, error) &&
           parameters_parse_count(parameters, "limit", 0, INT32_MAX, &rendering->limit, error) &&
           parameters_parse_count(parameters, "width", NARROWEST, WIDEST, &rendering->width, error) &&
           parameters_parse_count(parameters, "height", LOWEST_FRAME, HIGHEST_FRAME, &rendering->frame_height, error);
}

static bool parse_idle(ProfileRequest *request, const GArray *parameters, GError **error)
{
    bool is_given = parameters_get(parameters, "idle") != NULL, is_kept = true;
    if (!parameters_parse_switch(parameters, "idle", &is_kept, error))
        return false;
    request->query.options.idle = !is_kept                                   ? IDLE_DROPPED
                                  : !is_given && request->format->marks_idle ? IDLE_MARKED
                                                                             : IDLE_KEPT;
    return true;
}

/* As in Go, debug asks for the threads as text, and 2 for each of them by itself. */
static const Format *usual_format(Query *query, const GArray *parameters)
{
    const char *debug = parameters_get(parameters, "debug");
    if (!debug || strcmp(debug, "0") == 0 || !events_hold(profile_type_events(query->type), EVENT_THREADS))
        return formats;
    query->options.exact_labels |= strcmp(debug, "1") != 0;
    return format_find("threads");
}

static bool parse_output(ProfileRequest *request, const GArray *parameters, GError **error)
{
    Query *query = &request->query;
    const char *values[COLUMN_LIMIT + 1] = { NULL };
    for (int i = 0; i < query->type->column_count; i++)
        values[i] = query->type->columns[i].value.type;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Format *format = formats; format->name; format++)
        g_ptr_array_add(names, (void *)(uintptr_t)format->name);
    g_ptr_array_add(names, NULL);
    int format = (int)(usual_format(query, parameters) - formats), ids = IDS_ALL;
    if (!parameters_parse_choice(parameters, "ids", CHOICES("none", "span", "all"), &ids, error) ||
        !parameters_parse_choice(parameters, "format", (const char *const *)names->pdata, &format, error) ||
        !parameters_parse_choice(parameters, "value", values, &query->column, error))
        return false;
    if (request_filter_is_given(&query->requests) &&
        event_is_snapshot(column_event(&query->type->columns[query->column])))
        return fail(error, "a snapshot is not kept for each request; filter it by endpoint");
    request->format = &formats[format];
    query->is_for_people = request->format->is_prose;
    query->options.ids = request->format->has_ids && !query->base.given ? (ShownIds)ids : IDS_NONE;
    query->needs_times = request->format->needs_times || request_filter_is_given(&query->requests);
    query->options.with_times = request->format->needs_times;
    query->options.finest_period = request->format->needs_finest_period;
    query->options.exact_labels |= request->format->needs_times;
    return !query->base.given || request->format->compares ||
           fail(error, "%s cannot hold a comparison; ask for html, flat or pprof", request->format->name);
}

bool profile_request_parse(ProfileRequest *request, const ProfileType *type, const GArray *parameters, int64_t now,
                           GError **error)
{
    const char *target = parameters_get(parameters, "target");
    *request = (ProfileRequest){ .query = { .type = type,
                                            .column = type->default_column,
                                            .target = target ? target : parameters_get(parameters, "pid"),
                                            .version = parameters_get(parameters, "version"),
                                            .base_target = parameters_get(parameters, "base_target"),
                                            .base_version = parameters_get(parameters, "base_version"),
                                            .collection = parameters_get(parameters, "collection") } };
    return check_names(parameters, error) && parse_filters(&request->query, parameters, error) &&
           parse_periods(&request->query, parameters, whole_milliseconds(now), error) &&
           parse_options(&request->query.options, parameters, error) &&
           parse_render_options(&request->rendering, parameters, error) && parse_output(request, parameters, error) &&
           parse_idle(request, parameters, error);
}

void profile_request_clear(ProfileRequest *request)
{
    ProfileOptions *options = &request->query.options;
    g_strfreev(options->shaping.include);
    g_strfreev(options->shaping.exclude);
    for (Label label = 0; label < LABEL_LIMIT; label++)
        g_strfreev(options->filters[label]);
}

void profile_request_write(const ProfileRequest *request, Profile *profile, Body *body)
{
    if (profile->options.shaping.mode == MODE_KERNEL && profile->rows->len == 0)
        profile_comment(profile, "no stack has a kernel frame; those come with cpu.engine: perf and with perf events");
    if (body_has_room(body))
        request->format->encode(profile, &request->rendering, body);
}

GBytes *profile_request_encode(const ProfileRequest *request, Profile *profile, GError **error)
{
    g_autoptr(Body) body = body_create(NULL);
    profile_request_write(request, profile, body);
    Content content = body_finish(body);
    g_autoptr(GBytes) bytes = content.bytes;
    if (!bytes)
        fail(error, "as %s this is more than %d MiB; " SMALLER_REPORT, request->format->name, TEXT_LIMIT >> 20);
    return bytes ? content_expand(content) : NULL;
}
