#include "model/trace_ids.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

enum { WORD_DIGITS = 16 };

IdTexts trace_ids_format(const uint64_t trace[2], uint64_t span)
{
    IdTexts texts = { "" };
    if (trace[0] | trace[1])
        g_snprintf(texts.trace, sizeof texts.trace, "%016" PRIx64 "%016" PRIx64, trace[0], trace[1]);
    g_snprintf(texts.span, sizeof texts.span, "%016" PRIx64, span);
    return texts;
}

bool trace_ids_parse(const char *text, uint64_t *words, size_t count)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    size_t length = strlen(digits);
    if ((length != WORD_DIGITS && length != count * WORD_DIGITS) || strspn(digits, "0123456789abcdefABCDEF") != length)
        return false;
    memset(words, 0, count * sizeof *words);
    for (size_t i = 0; i < length; i++) {
        uint64_t *word = &words[count - 1 - (length - 1 - i) / WORD_DIGITS];
        *word = *word << 4 | (uint64_t)g_ascii_xdigit_value(digits[i]);
    }
    return (words[0] | words[count - 1]) != 0;
}
