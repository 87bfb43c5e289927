#include "base/text.h"

#include "base/clock.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xfffd, LONGEST_COMPARED = 64 };

/* The UTF-16 surrogate that three bytes encode, or 0. */
static gunichar surrogate_at(const uint8_t *at, const uint8_t *end)
{
    if (end - at < 3 || at[0] != 0xed || (at[1] & 0xe0) != 0xa0 || (at[2] & 0xc0) != 0x80)
        return 0;
    return 0xd000U | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU);
}

static gunichar next_character(const uint8_t **cursor, const uint8_t *end)
{
    const uint8_t *at = *cursor;
    gunichar high = surrogate_at(at, end), low = high ? surrogate_at(at + 3, end) : 0;
    if (high && high < 0xdc00 && low >= 0xdc00) {
        *cursor += 6;
        return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
    }
    bool java_null = end - at >= 2 && at[0] == 0xc0 && at[1] == 0x80;
    gunichar character = g_utf8_get_char_validated((const char *)at, end - at);
    if (character == 0 || !g_unichar_validate(character)) {
        *cursor += high ? 3 : 1 + java_null;
        return REPLACEMENT_CHARACTER;
    }
    *cursor = (const uint8_t *)g_utf8_next_char((const char *)at);
    return character;
}

char *text_from_java(const char *bytes, size_t length)
{
    if (g_utf8_validate_len(bytes, length, NULL))
        return g_strndup(bytes, length);
    GString *text = g_string_sized_new(length);
    for (const uint8_t *at = (const uint8_t *)bytes, *end = at + length; at < end;)
        g_string_append_unichar(text, next_character(&at, end));
    return g_string_free(text, FALSE);
}

char *text_fold_digits(const char *name)
{
    GString *folded = g_string_new(NULL);
    for (const char *at = name; *at;) {
        size_t digits = strspn(at, "0123456789");
        bool model_name = at == name + 1 && digits == 1 && g_ascii_isupper(name[0]) && at[1] == ' ';
        if (digits == 0 || model_name) {
            g_string_append_c(folded, *at++);
        } else {
            g_string_append_c(folded, 'N');
            at += digits;
        }
    }
    return g_string_free(folded, FALSE);
}

void text_append_printable(GString *out, const char *text, const char *also)
{
    for (const char *at = text; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        bool ascii = character < 0x80;
        if (!g_unichar_validate(character) || (ascii && (g_ascii_iscntrl(*at) || strchr(also, *at)))) {
            g_string_append_printf(out, "\\x%02x", (uint8_t)*at++);
            continue;
        }
        if (!ascii && (g_unichar_iscntrl(character) || character == 0x2028 || character == 0x2029))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
        at = g_utf8_next_char(at);
    }
}

bool text_has_control_character(const char *text)
{
    for (; *text; text++)
        if (g_ascii_iscntrl(*text))
            return true;
    return false;
}

void text_append_json(GString *out, const char *text)
{
    for (; *text; text++) {
        if (g_ascii_iscntrl(*text) || strchr("\"\\<>&", *text))
            g_string_append_printf(out, "\\u%04x", *text);
        else
            g_string_append_c(out, *text);
    }
}

void text_append_markup(GString *out, const char *text)
{
    g_autoptr(GString) printable = g_string_new(NULL);
    text_append_printable(printable, text, "");
    g_string_replace(printable, "\xef\xbf\xbe", "\\ufffe", 0); /* XML has no way to write these two */
    g_string_replace(printable, "\xef\xbf\xbf", "\\uffff", 0);
    g_autofree char *escaped = g_markup_escape_text(printable->str, -1);
    g_string_append(out, escaped);
}

/* For GLib's matcher, which needs valid UTF-8. It has no way to quote a question mark, so a control character takes
 * the place of that in both the pattern and the text. */
static char *for_matching(const char *text)
{
    return g_strdelimit(g_strdelimit(g_utf8_make_valid(text, -1), "/", '.'), "?", '\x1f');
}

bool text_matches(const char *pattern, const char *text)
{
    g_autofree char *glob = for_matching(pattern);
    g_autofree char *subject = for_matching(text);
    return g_pattern_match_simple(glob, subject);
}

bool text_matches_any(char *const *patterns, const char *text)
{
    for (; patterns && *patterns; patterns++)
        if (text_matches(*patterns, text))
            return true;
    return false;
}

bool text_passes_filter(char *const *patterns, const char *text)
{
    for (char *const *pattern = patterns; pattern && *pattern; pattern++)
        if (**pattern == '=' && strcmp(*pattern + 1, text) == 0)
            return true;
    return !patterns || text_matches_any(patterns, text);
}

char *text_from_unix_time(int64_t nanoseconds)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) time = g_date_time_add(epoch, nanoseconds / MICROSECOND);
    g_autofree char *to_the_second = g_date_time_format(time, "%FT%T");
    return g_strdup_printf("%s.%03dZ", to_the_second, g_date_time_get_microsecond(time) / 1000);
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1], length = strnlen(b, LONGEST_COMPARED);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = candidates[0];
    for (; *candidates; candidates++)
        if (edit_distance(word, *candidates) < edit_distance(word, nearest))
            nearest = *candidates;
    return nearest;
}

const char *text_meant(const char *word, const char *const *candidates)
{
    const char *nearest = text_nearest(word, candidates);
    size_t length = strlen(word);
    if (nearest && edit_distance(word, nearest) <= (length < 4 ? 1 : MAX(length / 3, 2)))
        return nearest;
    for (; *candidates && length > 2; candidates++)
        if (g_ascii_strncasecmp(word, *candidates, length) == 0)
            return *candidates;
    return NULL;
}

int text_index(const char *word, const char *const *candidates)
{
    for (int i = 0; candidates[i]; i++)
        if (g_ascii_strcasecmp(word, candidates[i]) == 0)
            return i;
    return -1;
}

int text_compare_elements(const void *left, const void *right)
{
    return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

char *text_file_name(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t length = strlen(name) - (g_str_has_suffix(name, " (deleted)") ? strlen(" (deleted)") : 0);
    return text_from_java(name, MIN(length, NAME_MAX));
}

char *text_from_unix_seconds(int64_t nanoseconds)
{
    int64_t milliseconds = nanoseconds / 1000000;
    return g_strdup_printf("%" G_GINT64_FORMAT ".%03d", milliseconds / 1000, (int)(milliseconds % 1000));
}

char *text_join(const char *const *words)
{
    GString *joined = g_string_new(NULL);
    for (; *words; words++)
        g_string_append_printf(joined, "%s%s", joined->len ? ", " : "", *words);
    return g_string_free(joined, FALSE);
}

uint64_t text_hash(uint64_t seed, const void *bytes, size_t length)
{
    uint64_t hash = hash_mix(seed, length), word;
    const char *next = bytes;
    for (; length >= sizeof word; length -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = hash_mix(hash, word);
    }
    if (length == 0)
        return hash;
    word = 0;
    memcpy(&word, next, length);
    return hash_mix(hash, word);
}
