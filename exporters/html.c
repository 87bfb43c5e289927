/* One file that needs no network: the profile as JSON, and the viewer of web/. */
#include "base/embedded.h"
#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/report_text.h"

EMBEDDED(web_style);
EMBEDDED(web_report_script);

static GBytes *encode_with_view(const Profile *profile, const char *view)
{
    g_autoptr(GBytes) data = json_encode(profile);
    if (!data)
        return NULL;
    g_autofree char *title = report_title(profile);
    GString *out = g_string_new("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                                "<link rel=\"icon\" href=\"data:,\">\n<title>");
    text_append_markup(out, title);
    g_string_append_printf(out, "</title>\n<style>\n%s</style>\n<main id=\"report\" data-view=\"%s\"></main>\n",
                           web_style, view);
    g_string_append(out, "<script id=\"profile\" type=\"application/json\">");
    g_string_append_len(out, g_bytes_get_data(data, NULL), (gssize)g_bytes_get_size(data));
    g_string_append_printf(out, "</script>\n<script>\n%s</script>\n</html>\n", web_report_script);
    return g_string_free_to_bytes(out);
}

GBytes *html_encode(const Profile *profile)
{
    return encode_with_view(profile, "flame");
}

GBytes *tree_encode(const Profile *profile)
{
    return encode_with_view(profile, "tree");
}
