#include "model/profile.h"

#include "base/clock.h"
#include "base/text.h"

#define NO_ROW G_MAXUINT

typedef struct {
    Profile *profile;
    EventSet events;
    bool is_base;
    GHashTable *row_positions; /* a row's fingerprint to its position plus one */
    GHashTable *thread_names;  /* by label; NULL for a thread that is left out */
} Builder;

/* With its entry in the table of positions, and in an encoder's list of rows. */
enum { ROW_BYTES = sizeof(Row) + 32 };

static bool admit_thread(GHashTable *admitted, const char *name)
{
    if (!admitted || !*name || g_hash_table_contains(admitted, name))
        return true;
    return g_hash_table_size(admitted) < THREAD_NAME_BUDGET && g_hash_table_add(admitted, g_strdup(name));
}

static const char *thread_name(Builder *builder, StackId label)
{
    const ProfileOptions *options = &builder->profile->options;
    void *name = NULL;
    if (g_hash_table_lookup_extended(builder->thread_names, GUINT_TO_POINTER(label), NULL, &name))
        return name;
    const char *exact = stack_label(label);
    g_autofree char *folded = text_fold_digits(exact);
    const char *own = options->exact_threads ? exact : folded;
    if (!options->threads || text_matches_any(options->threads, exact) || text_matches_any(options->threads, folded))
        name = g_string_chunk_insert_const(
            builder->profile->texts, admit_thread(options->admitted_threads, own) ? own : frame_mark(MARK_OTHER)->name);
    g_hash_table_insert(builder->thread_names, GUINT_TO_POINTER(label), name);
    return name;
}

static void *fingerprint(const Row *row, bool frame_kinds)
{
    uint64_t hash =
        hash_mix(hash_mix((uintptr_t)row->thread, (uintptr_t)row->resource), row->state * 256U + row->event);
    return GSIZE_TO_POINTER(hash_mix(hash, frame_kinds ? row->stack : stack_identity(row->stack)));
}

static guint find_or_add_row(Builder *builder, const Resource *resource, const Sample *sample)
{
    Profile *profile = builder->profile;
    const ProfileOptions *options = &profile->options;
    Row row = { .state = event_is_wait(sample->event) ? THREAD_STATE_NONE : sample->state,
                .event = options->timed_rows ? sample->event : 0,
                .thread = thread_name(builder, sample->thread),
                .resource = resource };
    if (!row.thread || (options->states && !(options->states >> row.state & 1)) ||
        (row.stack = shaper_apply(profile->shaper, sample->stack)) == NO_STACK)
        return NO_ROW;
    void *key = fingerprint(&row, options->timed_rows);
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(builder->row_positions, key));
    if (position == 0) {
        allowance_take(options->allowance, ROW_BYTES);
        position = g_array_append_val(profile->rows, row)->len;
        g_hash_table_insert(builder->row_positions, key, GUINT_TO_POINTER(position));
    }
    return position - 1;
}

static void add_waits(GHashTable *by_name, const char *name, const Sample *sample)
{
    Waits *waits = g_hash_table_lookup(by_name, name);
    if (!waits)
        g_hash_table_insert(by_name, (void *)(uintptr_t)name, waits = g_new0(Waits, 1));
    waits->counts[sample->state] = add_saturating(waits->counts[sample->state], sample->count);
    waits->delay = add_saturating(waits->delay, sample->weight);
}

static void add_evidence(Builder *builder, Row *row, int pair, const Sample *sample)
{
    Coverage *coverage = builder->is_base ? &builder->profile->base : &builder->profile->covered;
    coverage->taken[pair] += sample->taken;
    if (pair == 0 && (sample->taken > 0 || stack_leaf(sample->stack)->kind != FRAME_MARK))
        coverage->weight_taken = add_saturating(coverage->weight_taken, sample->weight);
    Evidence *evidence = &row->evidence[pair];
    float weight = (float)sample->weight;
    float noise = MAX(sample->variance, sample->taken ? weight * weight / (float)sample->taken : 0);
    if (builder->is_base) {
        evidence->base_noise += noise;
        return;
    }
    evidence->taken = (uint32_t)MIN((uint64_t)evidence->taken + sample->taken, UINT32_MAX);
    evidence->variance += sample->variance;
    evidence->noise += noise;
}

static void add_to_row(Builder *builder, Row *row, const Sample *sample)
{
    Profile *profile = builder->profile;
    int64_t *values = builder->is_base ? row->base : row->values;
    for (int c = 0; c < profile->type->column_count; c++) {
        const Column *column = &profile->type->columns[c];
        if (!events_hold(column->events, sample->event))
            continue;
        values[c] = add_saturating(values[c], column->is_weight ? sample->weight : sample->count);
        if (c % 2 == 0)
            add_evidence(builder, row, c / 2, sample);
    }
    if (event_is_wait(sample->event) && sample->state > 0 && !builder->is_base) {
        add_waits(profile->waits_by_class, stack_leaf(sample->stack)->name, sample);
        add_waits(profile->waits_by_thread, row->thread, sample);
    }
}

static void list_timed_rows(Profile *profile, const Window *window, const SampleSet *set, const guint *rows)
{
    const TimedSamples *timed = set == window->samples ? window->timed : NULL;
    for (size_t i = 0; i < (timed ? timed->length : set->length); i++) {
        TimedRow timed_row = { .time = set == window->samples ? window->start : window->end };
        if (timed) {
            TimedSample entry = timed->list[i];
            timed_row =
                (TimedRow){ entry.kind == TIMED_SAMPLE ? rows[entry.row] : NO_ROW,
                            window->start + entry.after_start * MILLISECOND, entry.span * MILLISECOND, entry.weight };
        } else {
            timed_row = (TimedRow){ rows[i], timed_row.time, window->end - timed_row.time, set->samples[i].weight };
        }
        if (timed_row.row != NO_ROW && allowance_take(profile->options.allowance, sizeof timed_row))
            g_array_append_val(profile->timed_rows, timed_row);
    }
}

static void add_samples(Builder *builder, const Window *window, const SampleSet *set)
{
    if (!set)
        return;
    Profile *profile = builder->profile;
    g_autofree guint *rows = g_new(guint, set->length + 1);
    for (size_t i = 0; i < set->length; i++) {
        const Sample *sample = &set->samples[i];
        if (!allowance_holds(profile->options.allowance))
            return;
        rows[i] =
            events_hold(builder->events, sample->event) ? find_or_add_row(builder, window->resource, sample) : NO_ROW;
        if (rows[i] != NO_ROW)
            add_to_row(builder, &g_array_index(profile->rows, Row, rows[i]), sample);
    }
    if (profile->options.timed_rows)
        list_timed_rows(profile, window, set, rows);
}

static void add_last_snapshot(Builder *builder, const GPtrArray *windows, const Resource *resource, Event kind)
{
    for (guint i = windows->len; i-- > 0;) {
        const Window *window = windows->pdata[i];
        if (window->resource == resource && window->snapshots[kind]) {
            add_samples(builder, window, window->snapshots[kind]);
            return;
        }
    }
}

static int64_t *values_of(Profile *profile, guint row, bool is_base)
{
    Row *own = &g_array_index(profile->rows, Row, row);
    return is_base ? own->base : own->values;
}

/* Rates change, and readers take a count times the period for the weight. So counts are made from weights. */
static void recount(Profile *profile, bool is_base)
{
    enum { COUNT, WEIGHT };
    if (!(profile->type->columns[COUNT].events & events_where(event_is_periodic)) || profile->period <= 1)
        return;
    int64_t carried = 0;
    for (guint i = 0; i < profile->rows->len; i++) {
        int64_t *values = values_of(profile, i, is_base);
        carried = add_saturating(carried, values[WEIGHT]);
        values[COUNT] = carried / profile->period;
        carried %= profile->period;
    }
}

static void add_windows(Profile *profile, GPtrArray *windows, bool is_base)
{
    g_autoptr(GHashTable) row_positions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) thread_names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    Builder builder = { profile, profile_type_events(profile->type), is_base, row_positions, thread_names };
    for (guint i = 0; i < profile->rows->len; i++)
        g_hash_table_insert(row_positions, fingerprint(profile_row(profile, i), profile->options.timed_rows),
                            GUINT_TO_POINTER(i + 1));
    for (guint i = 0; i < windows->len; i++) {
        Window *window = windows->pdata[i];
        g_ptr_array_add(profile->windows, window_hold(window));
        if (g_hash_table_add(met, window->resource)) {
            if (!is_base)
                g_ptr_array_add(profile->resources, window->resource);
            for (Event kind = 0; kind < EVENT_LIMIT; kind++)
                add_last_snapshot(&builder, windows, window->resource, kind);
        }
        add_samples(&builder, window, window->samples);
    }
}

static void describe_windows(Profile *profile)
{
    Detail detail = DETAIL_FULL;
    for (guint i = 0; i < profile->windows->len; i++) {
        const Window *window = profile->windows->pdata[i];
        profile->precision.in_compiled_code += window->precision.in_compiled_code;
        profile->precision.in_older_code += window->precision.in_older_code;
        profile->buffer_usage = MAX(profile->buffer_usage, window->buffer_usage);
        detail = MAX(detail, window->detail);
    }
    if (detail == DETAIL_THINNED)
        profile_comment(profile, "to fit history.memory, rare stacks have been sampled again; totals are unchanged");
    if (detail != DETAIL_FULL && (profile->options.exact_threads || profile->options.threads))
        profile_comment(profile,
                        "to fit history.memory, older windows may have their thread names folded, as in pool-N");
}

static int64_t choose_period(const Profile *profile)
{
    EventSet events = profile->type->columns[0].events;
    /* Lock samples are scaled up already, and count single contentions. */
    if (events & events_where(event_is_wait))
        return 1;
    return (events & events_where(event_is_periodic)) && !profile->options.finest_period ? coverage_mean_interval(&profile->covered)
                                                                         : MAX(profile->covered.intervals.finest, 1);
}

Profile *profile_build(const ProfileType *type, GPtrArray *windows, ProfileOptions options)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .type = type,
        .options = options,
        .shown_column = type->default_column,
        .rows = g_array_new(FALSE, FALSE, sizeof(Row)),
        .timed_rows = g_array_new(FALSE, FALSE, sizeof(TimedRow)),
        .windows = window_list_create(),
        .resources = g_ptr_array_new(),
        .comments = g_ptr_array_new_with_free_func(g_free),
        .waits_by_class = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .waits_by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .texts = g_string_chunk_new(1024),
        .shaper = shaper_create(&options.shaping, options.allowance),
        .covered = coverage_of(windows, type->columns[0].events),
    };
    add_windows(profile, windows, false);
    profile->period = choose_period(profile);
    recount(profile, false);
    describe_windows(profile);
    return profile;
}

static int weight_column(const Profile *profile, int column)
{
    return MIN(column | 1, profile->type->column_count - 1);
}

/* A wait weighs what it lasted, but other samples weigh about one interval. */
static double coarseness_of_base(const Profile *profile, EventSet events)
{
    Event event = (Event)__builtin_ctz(events);
    if (event_is_wait(event) || !event_types[event].interval.key)
        return 1;
    return (double)coverage_mean_interval(&profile->base) / (double)coverage_mean_interval(&profile->covered);
}

static void scale_base(Profile *profile, int column, int64_t wanted, int64_t present)
{
    for (int64_t i = 0, sum = 0; i < profile->rows->len; i++) {
        int64_t *value = &values_of(profile, (guint)i, true)[column], before = share_of(sum, wanted, present);
        sum = add_saturating(sum, *value);
        *value = share_of(sum, wanted, present) - before;
    }
    if (column != weight_column(profile, column))
        return;
    double factor = (double)MAX(wanted, 1) / (double)MAX(present, 1);
    for (guint i = 0; i < profile->rows->len; i++)
        g_array_index(profile->rows, Row, i).evidence[column / 2].base_noise *= (float)(factor * factor);
    profile->base_coarseness[column / 2] = factor * coarseness_of_base(profile, profile->type->columns[column].events);
}

bool profile_add_base(Profile *profile, GPtrArray *windows, Scaling scaling)
{
    profile->base = coverage_of(windows, profile->type->columns[0].events);
    profile->has_base = true;
    add_windows(profile, windows, true);
    recount(profile, true);
    for (int c = 0; c < profile->type->column_count; c++) {
        if (scaling == SCALE_BY_TOTAL)
            scale_base(profile, c, profile_total(profile, c), profile_base_total(profile, c));
        else if (profile->type->columns[c].events & ~events_where(event_is_snapshot))
            scale_base(profile, c, profile->covered.duration, profile->base.duration);
        else
            scale_base(profile, c, 1, 1);
    }
    return scaling == SCALE_BY_TOTAL || (profile->base.duration > 0 && profile->covered.duration > 0) ||
           !(profile_shown(profile)->events & ~events_where(event_is_snapshot));
}

void profile_destroy(Profile *profile)
{
    if (!profile)
        return;
    shaper_destroy(profile->shaper);
    g_array_unref(profile->rows);
    g_array_unref(profile->timed_rows);
    g_ptr_array_unref(profile->windows);
    g_ptr_array_unref(profile->resources);
    g_ptr_array_unref(profile->comments);
    g_hash_table_unref(profile->waits_by_class);
    g_hash_table_unref(profile->waits_by_thread);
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

int64_t profile_base_total(const Profile *profile, int column)
{
    int64_t total = 0;
    for (guint i = 0; i < profile->rows->len; i++)
        total = add_saturating(total, profile_row(profile, i)->base[column]);
    return total;
}

/* Evidence is about the weight. A count is as uncertain, in proportion. */
static float in_shown_column(const Profile *profile, const int64_t *values, float variance)
{
    float ratio =
        (float)values[profile->shown_column] / (float)MAX(values[weight_column(profile, profile->shown_column)], 1);
    return variance * ratio * ratio;
}

Estimate profile_estimate(const Profile *profile, const Row *row)
{
    const Evidence *evidence = &row->evidence[profile_shown_pair(profile)];
    return (Estimate){ row->values[profile->shown_column], row->base[profile->shown_column],
                       in_shown_column(profile, row->values, evidence->variance),
                       in_shown_column(profile, row->values, evidence->noise),
                       in_shown_column(profile, row->base, evidence->base_noise) };
}

Estimate profile_total_estimate(const Profile *profile)
{
    Estimate total = { 0 };
    for (guint i = 0; i < profile->rows->len; i++) {
        Estimate own = profile_estimate(profile, profile_row(profile, i));
        estimate_add(&total, &own);
    }
    return total;
}
