#include "model/profile.h"

#include "base/clock.h"
#include "base/pacing.h"
#include "base/text.h"
#include "model/activity.h"

#define NO_ROW G_MAXUINT
#define LEFT_OUT UINT32_MAX /* in place of a set of labels */

typedef struct {
    Profile *profile;
    EventSet events;
    bool is_base;
    GHashTable *row_positions; /* a row's fingerprint to its position plus one */
    const Resource *resource;  /* of the window in hand; the same for all windows of one JVM */
} Builder;

/* With its entry in the table of positions, and in an encoder's list of rows. */
enum { ROW_BYTES = sizeof(Row) + 32 };

void admitted_labels_clear(AdmittedLabels *admitted)
{
    for (Label label = 0; label < LABEL_LIMIT; label++)
        g_clear_pointer(&admitted->values[label], g_hash_table_unref);
}

static bool admit(AdmittedLabels *admitted, Label label, const char *value)
{
    if (!admitted || !*value || !label_types[label].pushed_values)
        return true;
    GHashTable **values = &admitted->values[label];
    *values = *values ? *values : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return g_hash_table_contains(*values, value) || (g_hash_table_size(*values) < label_types[label].pushed_values &&
                                                     g_hash_table_add(*values, g_strdup(value)));
}

static LabelSet choose_labels(const ProfileOptions *options, LabelSet own)
{
    LabelSet own_folded = label_set_folded(own);
    const char *exact[LABEL_LIMIT], *folded[LABEL_LIMIT], *shown[LABEL_LIMIT] = { NULL };
    label_set_list(own, exact);
    label_set_list(own_folded, folded);
    bool kept = true;
    for (Label label = 0; label < LABEL_LIMIT && kept; label++) {
        char **filter = options->filters[label];
        kept = text_passes_filter(filter, exact[label]) || text_passes_filter(filter, folded[label]);
        const char *value = options->exact_labels ? exact[label] : folded[label];
        if (!label_types[label].is_internal || options->with_times)
            shown[label] = admit(options->admitted, label, value) ? value : frame_mark(MARK_OTHER)->name;
    }
    LabelSet chosen = kept ? label_set_of(shown) : LEFT_OUT;
    stack_release(own_folded);
    return chosen;
}

static LabelSet shown_labels(Profile *profile, LabelSet own)
{
    void *shown;
    if (!g_hash_table_lookup_extended(profile->shown_labels, GUINT_TO_POINTER(own), NULL, &shown))
        g_hash_table_insert(profile->shown_labels, GUINT_TO_POINTER(own),
                            shown = GUINT_TO_POINTER(choose_labels(&profile->options, own)));
    return GPOINTER_TO_UINT(shown);
}

static void release_labels(void *labels)
{
    if (GPOINTER_TO_UINT(labels) != LEFT_OUT)
        stack_release(GPOINTER_TO_UINT(labels));
}

static void *fingerprint(const Row *row, const ProfileOptions *options)
{
    uint64_t hash = hash_mix(hash_mix(row->labels, (uintptr_t)row->resource), row->event);
    hash = row->ids ? hash_mix(hash_mix(hash, row->ids->span), row->ids->trace[0] ^ row->ids->trace[1]) : hash;
    hash = row->ids && options->exact_labels ? hash_mix(hash, row->ids->virtual_thread) : hash;
    return GSIZE_TO_POINTER(hash_mix(hash, options->with_times ? row->stack : stack_identity(row->stack)));
}

static guint find_or_add_row(Builder *builder, const Sample *sample, const SampleIds *ids)
{
    Profile *profile = builder->profile;
    const ProfileOptions *options = &profile->options;
    Row row = { .labels = shown_labels(profile, sample->labels),
                .event = options->with_times ? sample->event : 0,
                .resource = builder->resource,
                .ids = ids };
    if (row.labels == LEFT_OUT || (row.stack = shaper_apply(profile->shaper, sample->stack)) == NO_STACK)
        return NO_ROW;
    if (options->idle != IDLE_KEPT && activity_of(sample->stack, sample->labels) == ACTIVITY_IDLE) {
        if (options->idle == IDLE_DROPPED)
            return NO_ROW;
        row.stack = profile->idle_stack;
    }
    void *key = fingerprint(&row, options);
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(builder->row_positions, key));
    if (position == 0) {
        allowance_take(options->allowance, ROW_BYTES);
        position = g_array_append_val(profile->rows, row)->len;
        g_hash_table_insert(builder->row_positions, key, GUINT_TO_POINTER(position));
    }
    return position - 1;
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
    if (event_is_wait(sample->event) && !builder->is_base)
        wait_histograms_add(&profile->waits, sample, label_set_get(row->labels, LABEL_THREAD_NAME));
}

static void list_timed_rows(Profile *profile, const Window *window, const SampleSet *set, const guint *rows)
{
    const TimedSamples *timed = set == window->samples ? window->timed : NULL;
    for (size_t i = 0; i < (timed ? timed->length : set->length); i++) {
        TimedRow timed_row = { .time = set == window->samples ? window->start : window->end };
        if (timed) {
            const TimedSample *entry = &timed->list[i];
            guint row = entry->kind == TIMED_SAMPLE ? rows[entry->row] : NO_ROW;
            bool is_stay = row != NO_ROW && set->samples[entry->row].event == EVENT_WALL;
            timed_row = (TimedRow){ row, window->start + entry->after_start * MILLISECOND,
                                    is_stay ? entry->span * MILLISECOND : 0, entry->weight };
        } else {
            timed_row = (TimedRow){ rows[i], timed_row.time, window->end - timed_row.time, set->samples[i].weight };
        }
        if (timed_row.row != NO_ROW && allowance_take(profile->options.allowance, sizeof timed_row))
            g_array_append_val(profile->timed_rows, timed_row);
    }
}

static guint add_sample(Builder *builder, const Sample *sample, const SampleIds *ids)
{
    guint row = events_hold(builder->events, sample->event) ? find_or_add_row(builder, sample, ids) : NO_ROW;
    if (row != NO_ROW)
        add_to_row(builder, &g_array_index(builder->profile->rows, Row, row), sample);
    return row;
}

static Sample take_part(Sample *rest, const TimedSample *entry)
{
    Sample part = *rest;
    part.weight = MIN(entry->weight, rest->weight);
    if (part.weight < rest->weight) {
        part.count = rest->event == EVENT_WALL ? share_of(rest->count, part.weight, rest->weight)
                                               : MIN(entry->count, rest->count);
        part.taken = (uint32_t)share_of(rest->taken, part.weight, rest->weight);
        part.variance = rest->variance * (float)part.weight / (float)rest->weight;
    }
    rest->weight -= part.weight;
    rest->count -= part.count;
    rest->taken -= part.taken;
    rest->variance = MAX(rest->variance - part.variance, 0);
    return part;
}

/* Or NULL if the profile shows none of them. */
static const SampleIds *shown_ids(const ProfileOptions *options, const TimedSamples *timed, const TimedSample *entry)
{
    const SampleIds *ids = timed_samples_rare_ids(timed, entry);
    return sample_ids_have_trace(ids) || (ids && ids->virtual_thread && options->exact_labels) ? ids : NULL;
}

/* Adds the samples that have ids to show. Returns what is left of each row, or NULL if that is all of it. */
static Sample *add_traced_samples(Builder *builder, const Window *window)
{
    const TimedSamples *timed = window->timed;
    const ProfileOptions *options = &builder->profile->options;
    if (options->ids == IDS_NONE || !timed || timed->id_count == 0)
        return NULL;
    Sample *rest = g_memdup2(window->samples->samples, window->samples->length * sizeof(Sample));
    for (size_t i = 0; rest && i < timed->length && allowance_holds(options->allowance); i++) {
        const SampleIds *ids = shown_ids(options, timed, &timed->list[i]);
        if (!ids || !events_hold(builder->events, rest[timed->list[i].row].event))
            continue;
        Sample part = take_part(&rest[timed->list[i].row], &timed->list[i]);
        add_sample(builder, &part, ids);
    }
    return rest;
}

static void add_samples(Builder *builder, const Window *window, const SampleSet *set)
{
    if (!set)
        return;
    Profile *profile = builder->profile;
    g_autofree Sample *rest = set == window->samples ? add_traced_samples(builder, window) : NULL;
    g_autofree guint *rows = g_new(guint, set->length + 1);
    for (size_t i = 0; i < set->length; i++) {
        if (!allowance_holds(profile->options.allowance))
            return;
        pacing_step();
        bool is_used_up = rest && rest[i].weight == 0 && rest[i].count == 0;
        rows[i] = is_used_up ? NO_ROW : add_sample(builder, rest ? &rest[i] : &set->samples[i], NULL);
    }
    if (profile->options.with_times)
        list_timed_rows(profile, window, set, rows);
}

static void add_last_snapshot(Builder *builder, const GPtrArray *windows, const Resource *resource, Event kind)
{
    for (guint i = windows->len; i-- > 0;) {
        const Window *window = windows->pdata[i];
        if (resources_are_same(window->resource, resource) && window->snapshots[kind]) {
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

static const Resource *first_of_same(const GPtrArray *resources, const Resource *wanted)
{
    for (guint i = 0; i < resources->len; i++)
        if (resources_are_same(resources->pdata[i], wanted))
            return resources->pdata[i];
    return NULL;
}

static void add_windows(Profile *profile, GPtrArray *windows, bool is_base)
{
    g_autoptr(GHashTable) row_positions = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) met = g_ptr_array_new();
    Builder builder = { profile, profile_type_events(profile->type), is_base, row_positions };
    for (guint i = 0; i < profile->rows->len; i++)
        g_hash_table_insert(row_positions, fingerprint(profile_row(profile, i), &profile->options),
                            GUINT_TO_POINTER(i + 1));
    for (guint i = 0; i < windows->len; i++) {
        Window *window = windows->pdata[i];
        g_ptr_array_add(profile->windows, window_hold(window));
        bool is_new = !first_of_same(met, window->resource);
        if (is_new)
            g_ptr_array_add(met, window->resource);
        if (is_new && !is_base)
            g_ptr_array_add(profile->resources, window->resource);
        builder.resource = first_of_same(profile->resources, window->resource);
        builder.resource = builder.resource ? builder.resource : first_of_same(met, window->resource);
        for (Event event = 0; is_new && event < EVENT_LIMIT; event++)
            if (event_is_snapshot(event))
                add_last_snapshot(&builder, windows, window->resource, event);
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
    if (detail != DETAIL_FULL && (profile->options.exact_labels || profile->options.filters[LABEL_THREAD_NAME]))
        profile_comment(profile,
                        "to fit history.memory, older windows may have their thread names folded, as in pool-N");
}

static int64_t choose_period(const Profile *profile)
{
    EventSet events = profile->type->columns[0].events;
    /* Lock samples are scaled up already, and count single contentions. */
    if (events & events_where(event_is_wait))
        return 1;
    return (events & events_where(event_is_periodic)) && !profile->options.finest_period
               ? coverage_mean_interval(&profile->covered)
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
        .waits = wait_histograms_create(),
        .shown_labels = g_hash_table_new_full(NULL, NULL, NULL, release_labels),
        .shaper = shaper_create(&options.shaping, options.allowance),
        .idle_stack = stack_of_mark(MARK_IDLE),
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
    stack_release(profile->idle_stack);
    g_array_unref(profile->rows);
    g_array_unref(profile->timed_rows);
    g_ptr_array_unref(profile->windows);
    g_ptr_array_unref(profile->resources);
    g_ptr_array_unref(profile->comments);
    wait_histograms_clear(&profile->waits);
    g_hash_table_unref(profile->shown_labels);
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
