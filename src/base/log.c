#include "base/log.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <jansson.h>
#include <unistd.h>

const char *const log_level_names[] = { "debug", "info", "warn", "error", NULL };

static _Atomic LogLevel lowest_level = LOG_INFO;
static _Atomic LogFormat line_format;

void log_configure(LogLevel lowest, LogFormat format)
{
    lowest_level = lowest;
    line_format = format;
}

static void append_json(GString *line, const char *time, LogLevel level, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    json_auto_t *entry = json_pack("{ss ss ss}", "time", time, "level", log_level_names[level], "message", valid);
    g_autofree char *text = json_dumps(entry, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_string_append(line, text);
}

void log_write(LogLevel level, const char *format, ...)
{
    if (level < lowest_level)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *time = text_from_unix_time(g_get_real_time() * 1000);
    g_autoptr(GString) line = g_string_new(NULL);
    if (line_format == LOG_AS_JSON) {
        append_json(line, time, level, message);
    } else {
        g_string_printf(line, "%s %-5s ", time, log_level_names[level]);
        text_append_printable(line, message, "");
    }
    g_string_append_c(line, '\n');
    descriptor_write_all(STDERR_FILENO, line->str, line->len);
}
