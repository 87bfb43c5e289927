#include "http/json_reply.h"

#include "base/clock.h"

enum { DIGITS_TO_THE_MILLISECOND = 14 };

GString *json_append(GString *out, json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS_TO_THE_MILLISECOND));
    json_decref(value);
    return g_string_append(out, text ? text : "null");
}

Reply reply_json(json_t *value)
{
    return reply_with("application/json",
                      g_string_free_to_bytes(g_string_append_c(json_append(g_string_new(NULL), value), '\n')));
}

void json_reply_add(GString *array, json_t *element)
{
    json_append(g_string_append(array, array->len ? ",\n" : "[\n"), element);
}

Reply reply_json_array(GString *array)
{
    return reply_with("application/json",
                      g_string_free_to_bytes(g_string_append(array, array->len ? "\n]\n" : "[]\n")));
}

void json_body_add(Body *body, guint index, json_t *element)
{
    json_append(g_string_append(body->text, index ? ",\n" : "[\n"), element);
}

Reply json_body_end(Body *body, guint length)
{
    g_string_append(body->text, length ? "\n]\n" : "[]\n");
    return reply_with("application/json", NULL);
}

json_t *json_unix_seconds(int64_t time)
{
    return json_real(in_seconds(clock_to_unix(whole_milliseconds(time))));
}
