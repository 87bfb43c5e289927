#include "base/embedded.h"
#include "http/routes.h"

#include <string.h>

EMBEDDED(web_page);
EMBEDDED(web_page_script);
EMBEDDED(web_page_style);
EMBEDDED(web_style);

/* One reply has it all, so that the page works under any path prefix. */
Reply route_page(G_GNUC_UNUSED const Request *request, G_GNUC_UNUSED const char *rest)
{
    char *page = g_strconcat(web_page, "<style>\n", web_style, web_page_style, "</style>\n<script>\n", web_page_script,
                             "</script>\n", NULL);
    return reply_with("text/html; charset=utf-8", g_bytes_new_take(page, strlen(page)));
}
