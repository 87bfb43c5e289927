#include "query/parameters.h"

#include "base/attributes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>

#define LATEST_UNIX_SECOND INT64_C(4000000000)

enum { HANDLE_LIMIT = 100 };

const char *parameters_get(const GArray *parameters, const char *name)
{
    for (guint i = parameters->len; i-- > 0;)
        if (strcmp(g_array_index(parameters, Attribute, i).key, name) == 0)
            return g_array_index(parameters, Attribute, i).value;
    return NULL;
}

GStrv parameters_get_all(const GArray *parameters, const char *name)
{
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();
    for (guint i = 0; i < parameters->len; i++) {
        const Attribute *parameter = &g_array_index(parameters, Attribute, i);
        if (strcmp(parameter->key, name) == 0 && *parameter->value)
            g_strv_builder_add(values, parameter->value);
    }
    g_auto(GStrv) all = g_strv_builder_end(values);
    return *all ? g_steal_pointer(&all) : NULL;
}

void parameters_add(GArray *parameters, const char *name, const char *value)
{
    g_array_append_vals(parameters, &(Attribute){ g_strdup(name), g_strdup(value) }, 1);
}

void parameters_add_all(GArray *parameters, const GArray *others)
{
    for (guint i = 0; others && i < others->len; i++)
        parameters_add(parameters, g_array_index(others, Attribute, i).key, g_array_index(others, Attribute, i).value);
}

char *parameters_encode(const GArray *parameters)
{
    GString *query = g_string_new(NULL);
    for (guint i = 0; i < parameters->len; i++) {
        g_string_append_printf(query, "%s%s=", i ? "&" : "", g_array_index(parameters, Attribute, i).key);
        g_string_append_uri_escaped(query, g_array_index(parameters, Attribute, i).value, NULL, FALSE);
    }
    return g_string_free(query, FALSE);
}

bool parameters_check_names(const GArray *parameters, const char *const *known, GError **error)
{
    for (guint i = 0; i < parameters->len; i++) {
        const char *name = g_array_index(parameters, Attribute, i).key;
        if (*name && !g_strv_contains(known, name))
            return fail(error, "unknown parameter \"%s\"; did you mean \"%s\"?", name, text_nearest(name, known));
    }
    return true;
}

bool parameters_check_handle(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
    return (length > 0 && length <= HANDLE_LIMIT && !name[length]) ||
           fail(error, "a name has up to %d letters, digits, dashes, underscores and dots", HANDLE_LIMIT);
}

bool parameters_parse_switch(const GArray *parameters, const char *name, bool *value, GError **error)
{
    static const char *const words[] = { "false", "0", "true", "1", "", NULL };
    const char *text = parameters_get(parameters, name);
    if (!text)
        return true;
    *value = text_index(text, words) >= 2;
    return text_index(text, words) >= 0 || fail(error, "%s=\"%s\" is neither true nor false", name, text);
}

bool parameters_parse_choice(const GArray *parameters, const char *name, const char *const *choices, int *index,
                             GError **error)
{
    const char *text = parameters_get(parameters, name);
    if (!text || (*index = text_index(text, choices)) >= 0)
        return true;
    g_autofree char *all = text_join(choices);
    return fail(error, "unknown %s \"%s\"; choose from: %s", name, text, all);
}

bool parameters_parse_count(const GArray *parameters, const char *name, int64_t lowest, int64_t highest, int64_t *count,
                            GError **error)
{
    const char *text = parameters_get(parameters, name);
    return !text || g_ascii_string_to_signed(text, 10, lowest, highest, count, NULL) ||
           fail(error, "%s=\"%s\" is not a whole number from %" PRId64 " to %" PRId64, name, text, lowest, highest);
}

bool parameters_parse_seconds(const GArray *parameters, int64_t longest, int64_t *duration, GError **error)
{
    const char *text = parameters_get(parameters, "seconds");
    if (text && (!units_parse_seconds(text, duration) || *duration < MILLISECOND || *duration > longest))
        return fail(error, "seconds=\"%s\" is not a number from 0.001 to %" PRId64, text, longest / SECOND);
    *duration = whole_milliseconds(*duration);
    return true;
}

bool parameters_parse_duration(const GArray *parameters, const char *name, int64_t *duration, GError **error)
{
    const char *text = parameters_get(parameters, name);
    if (!text || units_parse_duration(text, duration, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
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

bool parameters_parse_time(const GArray *parameters, const char *name, int64_t now, int64_t *time, GError **error)
{
    const char *text = parameters_get(parameters, name);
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
