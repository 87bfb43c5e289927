#include "exporters/formats/formats.h"

#define TEXT "text/plain; charset=utf-8"
#define HTML "text/html; charset=utf-8"

const Format formats[] = {
    { "pprof", "application/octet-stream", pprof_encode, .compares = true },
    { "otlp", "application/x-protobuf", otlp_encode, .needs_finest_period = true },
    { "summary", TEXT, summary_encode, .compares = true },
    { "flat", TEXT, flat_encode, .compares = true },
    { "traces", TEXT, traces_encode, .compares = true },
    { "collapsed", TEXT, collapsed_encode, .compares = true },
    { "tree", HTML, tree_encode, .compares = true },
    { "svg", "image/svg+xml", svg_encode, .compares = true },
    { "html", HTML, html_encode, .compares = true },
    { "json", "application/json", json_encode, .compares = true },
    { "jfr", "application/octet-stream", jfr_encode, .needs_times = true },
    { 0 },
};

const Format *format_find(const char *name)
{
    for (const Format *format = formats; format->name; format++)
        if (g_ascii_strcasecmp(format->name, name) == 0)
            return format;
    return NULL;
}
