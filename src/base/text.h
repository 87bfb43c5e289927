/* text.h: small conversions of text.
 * Ownership: the caller frees what is returned, unless it is const.
 * Threads: any; it keeps no state. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Valid UTF-8 from the JVM's encoding, or from any bytes: what is no character becomes U+FFFD. */
char *text_from_java(const char *bytes, size_t length);
/* pool-12-thread-3 becomes pool-N-thread-N. A digit inside a word such as G1 or C2 stays. */
char *text_fold_digits(const char *name);
/* Control characters, line separators, bad bytes and those in also become \xNN or \uNNNN. */
void text_append_printable(GString *out, const char *text, const char *also);
bool text_has_control_character(const char *text);
/* As the content of a JSON string, which is also safe inside an HTML script. The text must be valid UTF-8. */
void text_append_json(GString *out, const char *text);
/* As XML or HTML text, or an attribute's value. */
void text_append_markup(GString *out, const char *text);
/* Whether the whole text matches. A star stands for any run of characters, and a slash is the same as a dot. */
bool text_matches(const char *pattern, const char *text);
bool text_matches_any(char *const *patterns, const char *text); /* they end with NULL, or are NULL */
/* The same, but NULL lets all pass, and =TEXT also stands for that very text, which may have a star in it. */
bool text_passes_filter(char *const *patterns, const char *text);
/* RFC 3339 in UTC, to the millisecond. */
char *text_from_unix_time(int64_t nanoseconds);
/* Unix seconds, to the millisecond: any more could take a range into the next window. */
char *text_from_unix_seconds(int64_t nanoseconds);
/* The candidate that is fewest edits away. candidates ends with NULL. */
const char *text_nearest(const char *word, const char *const *candidates);
/* The same if the word may be a slip for it, or its beginning; and else NULL. */
const char *text_meant(const char *word, const char *const *candidates);
/* The position of a word among candidates in any letter case, or -1. */
int text_index(const char *word, const char *const *candidates);
int text_compare_elements(const void *left, const void *right); /* for sorting an array of texts */
/* Of a path that /proc shows. */
char *text_file_name(const char *path);
char *text_join(const char *const *words);
/* The same in every process and release. */
uint64_t text_hash(uint64_t seed, const void *bytes, size_t length);

static inline const char *text_after_byte_order_mark(const char *text)
{
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a ^ (a >> 31)) * UINT64_C(0x9e3779b97f4a7c15) + b;
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    return x ^ (x >> 27);
}
