#include "exporters/readers/collapsed_reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/readers/saved_bytes.h"
#include "exporters/readers/saved_names.h"

#include <string.h>

#define BLANKS " \t"

enum { LINE_LIMIT = 16 << 20, SHOWN_CHARACTERS = 40, KNOWN_FRAME_BYTES = 96 };
/* What one sample weighs at the usual intervals. Only the errors rest on these. */
#define USUAL_NANOSECONDS (10 * MILLISECOND)
enum { USUAL_BYTES = 512 << 10 };

typedef struct {
    const Column *column;
    bool has_classes;     /* as its leaves */
    GHashTable *known[2]; /* frames by how they are written: callers, and leaves */
    GPtrArray *frames;
    Tally tally;
    size_t stacks, with_two_numbers, known_bytes;
    int64_t total;
} CollapsedReader;

/* Our own files write a semicolon or a control character as \xNN. */
static void unescape(char *name)
{
    char *out = name;
    for (const char *at = name; *at; at++, out++) {
        bool is_code = at[0] == '\\' && at[1] == 'x' && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3]);
        int code = is_code ? g_ascii_xdigit_value(at[2]) << 4 | g_ascii_xdigit_value(at[3]) : 0;
        bool is_ours = code == ';' || (code > 0 && code < ' ');
        *out = (char)(is_ours ? code : *at);
        at += is_ours ? strlen("xNN") : 0;
    }
    *out = '\0';
}

/* Cuts off a mark such as _[j]. Returns FRAME_LABEL if there is none. */
static FrameKind take_annotation(char *name)
{
    static const char letters[] = "01jikncs";
    static const FrameKind kinds[] = { FRAME_INTERPRETED, FRAME_COMPILED, FRAME_COMPILED, FRAME_INLINED,
                                       FRAME_KERNEL,      FRAME_NATIVE,   FRAME_CPP,      FRAME_STUB };
    size_t length = strlen(name);
    char *mark = name + length - MIN(length, strlen("_[j]"));
    if (mark == name || !g_str_has_prefix(mark, "_[") || mark[3] != ']' || !strchr(letters, mark[2]))
        return FRAME_LABEL;
    *mark = '\0';
    return kinds[strchr(letters, mark[2]) - letters];
}

static Frame *java_frame(char *name, FrameKind kind)
{
    char *parameters = strchr(name, '('), *closing = parameters ? strchr(parameters, ')') : NULL;
    /* async-profiler adds the descriptor, with bars for its semicolons. We add the parameters as Java has them. */
    g_autofree char *descriptor = g_strdelimit(g_strdup(closing && closing[1] ? parameters : ""), "|", ';');
    g_autofree char *rest = g_strdup(parameters && !*descriptor ? parameters : "");
    if (parameters)
        *parameters = '\0';
    char *method = strrchr(name, '.');
    if (method)
        *method++ = '\0';
    g_autofree char *class = saved_class_name(name);
    g_autofree char *full_name = g_strconcat(class, method ? "." : "", method ? method : "", rest, NULL);
    return frame_intern_like((Frame){ full_name, "", descriptor, .kind = (uint8_t)kind });
}

static Frame *make_frame(const char *written, bool may_be_class)
{
    g_autofree char *whole = text_from_java(written, strlen(written));
    unescape(whole);
    FrameKind marked = take_annotation(whole), guessed = saved_kind(whole, "");
    if (may_be_class && guessed != FRAME_MARK && *whole != '[') {
        g_autofree char *class = saved_class_name(whole);
        return frame_intern(class, "", 0, FRAME_CLASS);
    }
    /* async-profiler's -l puts the library first. */
    const char *function = strchr(whole, '`');
    if (function && function[1] && marked > FRAME_INLINED)
        return saved_native_frame(function + 1, marked != FRAME_LABEL  ? marked
                                                : guessed == FRAME_CPP ? guessed
                                                                       : FRAME_NATIVE);
    FrameKind kind = marked == FRAME_LABEL ? guessed : marked;
    return kind <= FRAME_INLINED ? java_frame(whole, kind) : saved_native_frame(whole, kind);
}

static Frame *frame_of(CollapsedReader *reader, const char *written, bool is_leaf)
{
    bool may_be_class = is_leaf && reader->has_classes;
    Frame *frame = g_hash_table_lookup(reader->known[may_be_class], written);
    if (!frame) {
        g_hash_table_insert(reader->known[may_be_class], g_strdup(written), frame = make_frame(written, may_be_class));
        reader->known_bytes += strlen(written) + KNOWN_FRAME_BYTES;
    }
    return frame;
}

/* async-profiler's -t makes [NAME tid=N] the root. Returns NO_LABELS for any other. */
static LabelSet thread_of(const char *root)
{
    const char *id = *root == '[' && g_str_has_suffix(root, "]") ? g_strrstr(root, " tid=") : NULL;
    g_autofree char *name = id ? text_from_java(root + 1, (size_t)(id - root - 1)) : NULL;
    return label_set_with(NO_LABELS, LABEL_THREAD_NAME, name);
}

static void add_stack(CollapsedReader *reader, char *names, int64_t number)
{
    const Column *column = reader->column;
    Sample sample = { .event = (uint8_t)column_event(column),
                      .count = column->is_weight ? 0 : number,
                      .weight = number };
    GPtrArray *frames = reader->frames;
    g_ptr_array_set_size(frames, 0);
    for (char *name = NULL; name != names && frames->len <= SAVED_DEPTH_LIMIT;) {
        char *separator = memrchr(names, ';', name ? (size_t)(name - names - 1) : strlen(names));
        name = separator ? separator + 1 : names;
        const char *written = g_strstrip(name);
        if (separator)
            *separator = '\0';
        else
            sample.labels = thread_of(written);
        if (*written && sample.labels == NO_LABELS)
            g_ptr_array_add(frames, frames->len == SAVED_DEPTH_LIMIT ? frame_mark(MARK_TRUNCATED)
                                                                     : frame_of(reader, written, frames->len == 0));
    }
    if (frames->len == 0)
        g_ptr_array_add(frames, frame_mark(MARK_UNWIND_FAILED));
    sample.stack = stack_intern((Frame *const *)frames->pdata, frames->len);
    int64_t one_sample = strcmp(column->value.unit, "nanoseconds") == 0 ? USUAL_NANOSECONDS
                         : strcmp(column->value.unit, "bytes") == 0     ? USUAL_BYTES
                                                                        : 1;
    sample.variance = (float)number * (float)MIN(number, one_sample);
    if (number > 0)
        tally_add(&reader->tally, &sample);
    stack_release(sample.stack);
    stack_release(sample.labels);
}

static char *last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    return word;
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, G_CSET_DIGITS)];
}

static bool fail_at_word(const char *word, const char *fault, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(word, -1);
    g_autofree char *shown = g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), SHOWN_CHARACTERS));
    return fail(error, "\"%s\" %s", shown, fault);
}

static bool read_line(CollapsedReader *reader, char *line, GError **error)
{
    /* Files that were joined have a byte order mark each. */
    line = g_strstrip(line + (text_after_byte_order_mark(line) - line));
    char *word = last_word(line);
    if (!*line || (*line == '#' && (strchr(BLANKS, line[1]) || !is_number(word))))
        return true;
    gint64 number;
    if (word == line || !is_number(word))
        return fail_at_word(
            word, "stands at the end, where collapsed stacks have a space and a whole number, as in \"a;b;c 42\"",
            error);
    if (!g_ascii_string_to_signed(word, 10, 0, INT64_MAX - reader->total, &number, NULL))
        return fail_at_word(word, "makes the total too large", error);
    word[-1] = '\0';
    char *before = last_word(g_strchomp(line));
    bool has_two = before > line && is_number(before);
    if (has_two && strlen(before) <= 3 && strlen(word) == 3)
        return fail(error,
                    "\"%s %s\" may be one number or two; write a number without spaces, and end a frame's name with ;",
                    before, word);
    reader->stacks++;
    reader->with_two_numbers += has_two;
    reader->total += number;
    add_stack(reader, line, number);
    return saved_file_check_memory(reader->known_bytes, error);
}

static bool read_lines(CollapsedReader *reader, const char *text, size_t length, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    size_t number = 1;
    for (const char *at = text, *end = text + length; at < end; number++) {
        const char *start = at;
        while (at < end && *at && *at != '\n' && *at != '\r' && at - start <= LINE_LIMIT)
            at++;
        g_string_append_len(g_string_truncate(line, 0), start, at - start);
        bool read = at - start > LINE_LIMIT ? fail(error, "it is longer than the limit of %d MiB", LINE_LIMIT >> 20)
                    : at < end && !*at      ? fail(error, "it is no text")
                                            : read_line(reader, line->str, error);
        if (!read) {
            g_prefix_error(error, reader->stacks ? "line %zu: " : NO_PROFILE "; line %zu: ", number);
            return false;
        }
        at += end - at >= 2 && memcmp(at, "\r\n", 2) == 0 ? 2 : at < end;
    }
    if (reader->stacks == 0)
        return fail(error, NO_PROFILE ": it has no stack");
    return reader->with_two_numbers < reader->stacks ||
           fail(error, "each line ends with two numbers, so it is a comparison itself; give the two profiles that it "
                       "was made from");
}

bool collapsed_read(SavedFile *file, const Column *column, GError **error)
{
    gsize length;
    const char *text = g_bytes_get_data(file->stacks, &length);
    /* PowerShell's > writes UTF-16. */
    bool is_wide = length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
    g_autofree char *narrowed =
        is_wide ? g_convert(text, (gssize)length, "UTF-8", "UTF-16", NULL, &length, NULL) : NULL;
    if (is_wide && !narrowed)
        return fail(error, "it begins as UTF-16 does, but is none; save it as UTF-8");
    text = is_wide ? narrowed : text ? text : "";

    Event event = column_event(column);
    EventSet with_classes = EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_LIVE) | EVENT_BIT(EVENT_HOLDERS) |
                            EVENT_BIT(EVENT_EXCEPTIONS) | events_where(event_is_wait);
    g_autoptr(GHashTable) callers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, frame_release_element);
    g_autoptr(GHashTable) leaves = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, frame_release_element);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    CollapsedReader reader = { column, events_hold(with_classes, event), { callers, leaves }, frames };
    bool read = read_lines(&reader, text, length, error);
    Window *window = saved_file_add_window(file, "", 0, 0);
    window->taken_is_guessed = true;
    *(event_is_snapshot(event) ? &window->snapshots[event] : &window->samples) = tally_take(&reader.tally);
    window->samples = window->samples ? window->samples : tally_take(&reader.tally);
    file->events = column->events;
    if (event_types[event].weight.type)
        *(column->is_weight ? &file->without_count : &file->without_weight) = column->events;
    saved_file_note(file, column->events, "%s does not say what it counts, or when: its numbers are taken as %s of %s",
                    file->name, column->is_weight ? column->value.unit : column->value.type,
                    event_types[event].name ? event_types[event].name : event_types[event].key);
    g_autofree char *valid = g_utf8_validate_len(text, length, NULL) ? NULL : text_from_java(text, length);
    if (valid && strstr(valid, "\ufffd"))
        saved_file_note(file, column->events, "%s is not all UTF-8, so some names have \ufffd in them", file->name);
    return read;
}
