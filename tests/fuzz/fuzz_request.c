/* The input is the query string of a request for a profile. */
#include "base/clock.h"
#include "http/exchange.h"
#include "query/profile_request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) pairs = g_strsplit(text, "&", -1);
    g_autoptr(GArray) parameters = attributes_create();
    for (char **pair = pairs; *pair; pair++) {
        size_t name = strcspn(*pair, "=");
        g_array_append_vals(parameters,
                            &(Attribute){ g_strndup(*pair, name), g_strdup(*pair + name + ((*pair)[name] != 0)) }, 1);
    }
    for (const ProfileType *type = profile_types(); type->name; type++) {
        g_auto(ProfileRequest) request = { 0 };
        g_autoptr(GError) error = NULL;
        if (profile_request_parse(&request, type, parameters, clock_now(), &error)) {
            g_assert_true(request.query.column < type->column_count && request.query.duration <= HOUR &&
                          request.query.range.from < request.query.range.to);
        } else {
            g_auto(Reply) reply = reply_error(HTTP_BAD_REQUEST, "%s", error->message);
            g_assert_true(g_utf8_validate_len(g_bytes_get_data(reply.body, NULL), g_bytes_get_size(reply.body), NULL));
        }
    }
    return 0;
}
