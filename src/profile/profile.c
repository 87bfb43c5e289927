#include "profile/profile.h"

#include "base/text.h"

typedef struct {
    Profile *profile;
    EventSet events;
    GHashTable *row_positions; /* a row's fingerprint to its position plus one */
    GHashTable *thread_names;  /* by label */
} Builder;

static bool admit_thread(GHashTable *admitted, const char *name)
{
    if (!admitted || !*name || g_hash_table_contains(admitted, name))
        return true;
    return g_hash_table_size(admitted) < THREAD_NAME_BUDGET && g_hash_table_add(admitted, g_strdup(name));
}

static StackId within_depth(Profile *profile, StackId whole)
{
    uint32_t limit = profile->options.max_depth, depth = 0;
    for (StackId stack = whole; stack != NO_STACK && depth <= limit; stack = stack_caller(stack))
        depth++;
    if (limit == 0 || depth <= limit)
        return whole;
    g_autofree Frame **frames = g_new(Frame *, limit);
    for (depth = 0; depth < limit - 1; whole = stack_caller(whole))
        frames[depth++] = (Frame *)(uintptr_t)stack_leaf(whole);
    frames[depth] = frame_mark(MARK_TRUNCATED);
    StackId cut = stack_intern(frames, limit);
    g_array_append_val(profile->own_stacks, cut);
    return cut;
}

static const char *thread_name(Builder *builder, StackId label)
{
    char *name = g_hash_table_lookup(builder->thread_names, GUINT_TO_POINTER(label));
    if (!name) {
        g_autofree char *folded = builder->profile->options.exact_threads ? NULL : text_fold_digits(stack_label(label));
        const char *own = folded ? folded : stack_label(label);
        bool admitted = admit_thread(builder->profile->options.admitted_threads, own);
        name = g_string_chunk_insert_const(builder->profile->texts, admitted ? own : frame_mark(MARK_OTHER)->name);
        g_hash_table_insert(builder->thread_names, GUINT_TO_POINTER(label), name);
    }
    return name;
}

static uint64_t fingerprint(const Row *row, bool frame_kinds)
{
    uint64_t hash = hash_mix(hash_mix((uintptr_t)row->thread, (uintptr_t)row->subject), row->state);
    for (StackId stack = row->stack; stack != NO_STACK; stack = stack_caller(stack))
        hash = hash_mix(hash, frame_kinds ? (uintptr_t)stack_leaf(stack) : stack_leaf(stack)->identity);
    return hash;
}

static Row *find_or_add_row(Builder *builder, const Subject *subject, const Sample *sample)
{
    GArray *rows = builder->profile->rows;
    Row row = { within_depth(builder->profile, sample->stack),
                sample->state,
                thread_name(builder, sample->thread),
                subject,
                { 0 } };
    void *key = GSIZE_TO_POINTER(fingerprint(&row, builder->profile->options.frame_kinds));
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(builder->row_positions, key));
    if (position == 0) {
        position = g_array_append_val(rows, row)->len;
        g_hash_table_insert(builder->row_positions, key, GUINT_TO_POINTER(position));
    }
    return &g_array_index(rows, Row, position - 1);
}

static void add_samples(Builder *builder, const Subject *subject, const SampleSet *set)
{
    const ProfileType *type = builder->profile->type;
    for (size_t i = 0; set && i < set->length; i++) {
        const Sample *sample = &set->samples[i];
        if (!events_hold(builder->events, sample->event))
            continue;
        Row *row = find_or_add_row(builder, subject, sample);
        for (int c = 0; c < type->column_count; c++)
            if (events_hold(type->columns[c].events, sample->event))
                row->values[c] =
                    add_saturating(row->values[c], type->columns[c].is_weight ? sample->weight : sample->count);
    }
}

static void add_last_snapshot(Builder *builder, const Subject *subject, Snapshot kind)
{
    const GPtrArray *windows = builder->profile->windows;
    for (guint i = windows->len; i-- > 0;) {
        const Window *window = windows->pdata[i];
        if (window->subject == subject && window->snapshots[kind]) {
            add_samples(builder, subject, window->snapshots[kind]);
            return;
        }
    }
}

static int compare_starts(const void *left, const void *right)
{
    int64_t a = (*(const Window *const *)left)->start, b = (*(const Window *const *)right)->start;
    return (a > b) - (a < b);
}

/* Time in which several JVMs were sampled counts once, so that a total over it is their joint rate. */
static void measure_time(Profile *profile)
{
    g_autoptr(GPtrArray) by_start = g_ptr_array_new();
    g_ptr_array_extend(by_start, profile->windows, NULL, NULL);
    g_ptr_array_sort(by_start, compare_starts);
    EventSet timed = profile->type->columns[0].events;
    int64_t counted_until = INT64_MIN;
    for (guint i = 0; i < by_start->len; i++) {
        const Window *window = by_start->pdata[i];
        profile->start = i == 0 ? window->start : profile->start;
        profile->end = MAX(profile->end, window->end);
        int64_t sampled = 0;
        for (Event event = 0; event < EVENT_LIMIT; event++) {
            if (events_hold(timed, event)) {
                sampled = MAX(sampled, window->sampled[event]);
                profile->period = MAX(profile->period, window->periods[event]);
            }
        }
        if (sampled > 0 && window->end > counted_until) {
            profile->duration += MIN(sampled, window->end - MAX(window->start, counted_until));
            counted_until = window->end;
        }
    }
    /* Lock samples are scaled up already, and count single contentions. */
    if (profile->period == 0 || (timed & EVENTS_LOCK))
        profile->period = 1;
}

Profile *profile_build(const ProfileType *type, GPtrArray *windows, ProfileOptions options)
{
    Profile *profile = g_new0(Profile, 1);
    profile->type = type;
    profile->options = options;
    profile->shown_column = type->default_column;
    profile->rows = g_array_new(FALSE, FALSE, sizeof(Row));
    profile->own_stacks = g_array_new(FALSE, FALSE, sizeof(StackId));
    profile->windows = g_ptr_array_ref(windows);
    profile->subjects = g_ptr_array_new();
    profile->comments = g_ptr_array_new_with_free_func(g_free);
    profile->texts = g_string_chunk_new(1024);

    g_autoptr(GHashTable) row_positions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) thread_names = g_hash_table_new(NULL, NULL);
    Builder builder = { profile, profile_type_events(type), row_positions, thread_names };
    for (guint i = 0; i < windows->len; i++) {
        const Window *window = windows->pdata[i];
        if (!g_ptr_array_find(profile->subjects, window->subject, NULL)) {
            g_ptr_array_add(profile->subjects, window->subject);
            for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
                add_last_snapshot(&builder, window->subject, kind);
        }
        add_samples(&builder, window->subject, window->samples);
        profile->precision.in_compiled_code += window->precision.in_compiled_code;
        profile->precision.in_older_code += window->precision.in_older_code;
    }
    measure_time(profile);
    return profile;
}

void profile_destroy(Profile *profile)
{
    if (!profile)
        return;
    for (guint i = 0; i < profile->own_stacks->len; i++)
        stack_release(g_array_index(profile->own_stacks, StackId, i));
    g_array_unref(profile->own_stacks);
    g_array_unref(profile->rows);
    g_ptr_array_unref(profile->windows);
    g_ptr_array_unref(profile->subjects);
    g_ptr_array_unref(profile->comments);
    g_string_chunk_free(profile->texts);
    g_free(profile);
}

void profile_comment(Profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(profile->comments, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

int64_t profile_total(const Profile *profile, int column)
{
    int64_t total = 0;
    for (guint i = 0; i < profile->rows->len; i++)
        total = add_saturating(total, profile_row(profile, i)->values[column]);
    return total;
}
