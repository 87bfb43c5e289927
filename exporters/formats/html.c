/* One file that needs no network: the profile as JSON, and the viewer of web/. */
#include "base/embedded.h"
#include "base/text.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/report_text.h"

EMBEDDED(web_style);
EMBEDDED(web_report_script);

static void encode_with_view(const Profile *profile, const RenderOptions *options, Body *body, const char *view)
{
    g_autofree char *title = report_title(profile, options);
    GString *out =
        g_string_append(body->text, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                                    "<link rel=\"icon\" href=\"data:,\">\n<title>");
    text_append_markup(out, title);
    g_string_append_printf(out, "</title>\n<style>\n%s</style>\n<main id=\"report\" data-view=\"%s\" data-opening=\"",
                           web_style, view);
    text_append_markup(out, options->opening ? options->opening : "");
    g_string_append(out, "\"></main>\n");
    g_string_append(out, "<script id=\"profile\" type=\"application/json\">");
    json_encode(profile, options, body);
    g_string_append_printf(out, "</script>\n<script>\n%s</script>\n</html>\n", web_report_script);
}

void html_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    encode_with_view(profile, options, body, "flame");
}

void tree_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    encode_with_view(profile, options, body, "tree");
}
