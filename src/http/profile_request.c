#include "http/profile_request.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "http/exchange.h"

#include <string.h>

#define USUAL_DURATION (30 * SECOND)
#define LONGEST_DURATION HOUR
#define LATEST_UNIX_SECOND INT64_C(4000000000)

/* Go's clients may send gc and debug, which mean nothing here. */
static const char *const known_names[] = {
    "seconds", "from", "to", "target", "pid", "format", "value", "threads", "annotate", "gc", "debug", NULL,
};

static bool check_names(const GArray *parameters, GError **error)
{
    for (guint i = 0; i < parameters->len; i++) {
        const char *name = g_array_index(parameters, Attribute, i).key;
        if (*name && !g_strv_contains(known_names, name))
            return fail(error, "unknown parameter \"%s\"; did you mean \"%s\"?", name, text_nearest(name, known_names));
    }
    return true;
}

static bool parse_date(const char *text, int64_t *unix_time)
{
    /* In a URL, the plus of a time zone turns into a space. */
    g_autofree char *restored = g_strdup(text);
    char *space = strrchr(restored, ' ');
    if (space && strlen(space) <= strlen(" 00:00"))
        *space = '+';
    g_autoptr(GDateTime) date =
        g_utf8_validate(restored, -1, NULL) ? g_date_time_new_from_iso8601(restored, NULL) : NULL;
    if (!date)
        return false;
    /* GLib keeps seconds in a double, which may fall just short of the millisecond that was written. */
    int64_t milliseconds = (g_date_time_get_microsecond(date) + 1) / 1000;
    *unix_time = CLAMP(g_date_time_to_unix(date), 0, LATEST_UNIX_SECOND) * SECOND + milliseconds * MILLISECOND;
    return true;
}

static bool parse_time(const char *name, const char *text, int64_t now, int64_t *time, GError **error)
{
    if (!text)
        return true;
    const char *relative = text + (g_str_has_prefix(text, "now") ? strlen("now") : 0);
    int64_t amount = 0;
    if ((relative != text && !*relative) || (*relative == '-' && units_parse_duration(relative + 1, &amount, NULL)))
        *time = now - amount;
    else if (units_parse_seconds(text, &amount) || parse_date(text, &amount))
        *time = clock_from_unix(amount);
    else
        return fail(error,
                    "%s=\"%s\" is not a time; write -5m, now, Unix seconds, or RFC 3339 such as 2026-01-31T12:00:00Z",
                    name, text);
    return true;
}

static bool parse_period(Query *query, const GArray *parameters, int64_t now, GError **error)
{
    const char *seconds = parameters_get(parameters, "seconds"), *from = parameters_get(parameters, "from"),
               *to = parameters_get(parameters, "to");
    query->has_range = from || to;
    query->from = INT64_MIN;
    query->to = INT64_MAX;
    if (seconds && query->has_range)
        return fail(error, "seconds asks for the future, and from and to for the past; give one or the other");
    if (!parse_time("from", from, now, &query->from, error) || !parse_time("to", to, now, &query->to, error))
        return false;
    if (query->from >= query->to)
        return fail(error, "from must be before to");
    if (seconds && (!units_parse_seconds(seconds, &query->duration) || query->duration < MILLISECOND ||
                    query->duration > LONGEST_DURATION))
        return fail(error, "seconds=\"%s\" is not a number from 0.001 to 3600; for longer times, use from and to",
                    seconds);
    query->duration = whole_milliseconds(query->duration);
    if (!seconds && !query->has_range && !(profile_type_events(query->type) & (EVENTS_CUMULATIVE | EVENTS_SNAPSHOT)))
        query->duration = USUAL_DURATION;
    return true;
}

static bool parse_switch(const GArray *parameters, const char *name, bool *value, GError **error)
{
    static const char *const words[] = { "false", "0", "true", "1", "", NULL };
    const char *text = parameters_get(parameters, name);
    int index = text ? text_index(text, words) : 0;
    *value = index >= 2;
    return index >= 0 || fail(error, "%s=\"%s\" is neither true nor false", name, text);
}

static bool parse_choice(const GArray *parameters, const char *name, GPtrArray *choices, int *index, GError **error)
{
    const char *text = parameters_get(parameters, name);
    g_ptr_array_add(choices, NULL);
    if (!text || (*index = text_index(text, (const char *const *)choices->pdata)) >= 0)
        return true;
    g_autofree char *all = text_join((const char *const *)choices->pdata);
    return fail(error, "unknown %s \"%s\"; choose from: %s", name, text, all);
}

static bool parse_output(ProfileRequest *request, const GArray *parameters, GError **error)
{
    const ProfileType *type = request->query.type;
    g_autoptr(GPtrArray) format_names = g_ptr_array_new();
    g_autoptr(GPtrArray) value_names = g_ptr_array_new();
    for (const Format *format = formats; format->name; format++)
        g_ptr_array_add(format_names, (void *)(uintptr_t)format->name);
    for (int i = 0; i < type->column_count; i++)
        g_ptr_array_add(value_names, (void *)(uintptr_t)type->columns[i].value.type);
    int format = 0;
    ProfileOptions *options = &request->query.options;
    if (!parse_choice(parameters, "format", format_names, &format, error) ||
        !parse_choice(parameters, "value", value_names, &request->column, error) ||
        !parse_switch(parameters, "threads", &options->exact_threads, error) ||
        !parse_switch(parameters, "annotate", &options->frame_kinds, error))
        return false;
    request->format = &formats[format];
    return !options->frame_kinds || request->format->encode == collapsed_encode ||
           fail(error, "annotate needs format=collapsed");
}

bool profile_request_parse(ProfileRequest *request, const ProfileType *type, const GArray *parameters, int64_t now,
                           GError **error)
{
    const char *target = parameters_get(parameters, "target");
    *request =
        (ProfileRequest){ .query = { .type = type, .target = target ? target : parameters_get(parameters, "pid") },
                          .column = type->default_column };
    return check_names(parameters, error) && parse_period(&request->query, parameters, now, error) &&
           parse_output(request, parameters, error);
}
