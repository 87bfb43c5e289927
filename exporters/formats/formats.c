#include "exporters/formats/formats.h"

#define TEXT "text/plain; charset=utf-8"
#define BYTES "application/octet-stream"
#define HTML "text/html; charset=utf-8"

const Format formats[] = {
    { "pprof",
      BYTES,
      pprof_encode,
      { ".pprof", ".prof", ".pb", ".gz" },
      .is_binary = true,
      .compares = true,
      .has_ids = true },
    { "otlp",
      "application/x-protobuf",
      otlp_encode,
      { ".otlp" },
      .is_binary = true,
      .has_ids = true,
      .needs_finest_period = true },
    { "summary", TEXT, summary_encode, .is_prose = true, .marks_idle = true, .compares = true },
    { "flat", TEXT, flat_encode, .is_prose = true, .compares = true },
    { "traces", TEXT, traces_encode, .is_prose = true, .compares = true },
    { "threads", TEXT, threads_encode, .is_prose = true },
    { "collapsed", TEXT, collapsed_encode, { ".collapsed", ".folded" }, .compares = true },
    { "tree", HTML, tree_encode, .compares = true },
    { "svg", "image/svg+xml", svg_encode, { ".svg" }, .compares = true },
    { "html", HTML, html_encode, { ".html", ".htm" }, .compares = true },
    { "json", "application/json", json_encode, { ".json" }, .compares = true },
    { "jfr", BYTES, jfr_encode, { ".jfr" }, .is_binary = true, .needs_times = true },
    { 0 },
};

const Format *format_find(const char *name)
{
    for (const Format *format = formats; format->name; format++)
        if (g_ascii_strcasecmp(format->name, name) == 0)
            return format;
    return NULL;
}

const Format *format_of_file(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (const Format *format = formats; format->name; format++)
        for (size_t i = 0; i < G_N_ELEMENTS(format->extensions); i++)
            if (format->extensions[i] && g_str_has_suffix(lower, format->extensions[i]))
                return format;
    return NULL;
}
