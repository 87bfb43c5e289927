/* profile.h: the answer to a query: windows merged into rows of one profile type, ready for any format.
 * Ownership: it holds its windows, and so the stacks that its rows name. It borrows the patterns and the allowance
 * of its options.
 * Threads: one at a time.
 * Memory: the allowance. Without one, it is in proportion to the windows. */
#pragma once

#include "model/coverage.h"
#include "model/estimate.h"
#include "model/shaping.h"
#include "model/waits.h"

/* For a pair of columns, as in Sample and Estimate. */
typedef struct {
    uint32_t taken;
    float variance, noise, base_noise;
} Evidence;

typedef struct {
    StackId stack;
    LabelSet labels;
    uint8_t event; /* only where there are timed rows */
    const Resource *resource;
    const SampleIds *ids; /* of its trace and span, if they keep it apart; or NULL */
    int64_t values[COLUMN_LIMIT];
    int64_t base[COLUMN_LIMIT]; /* in a comparison: the other period's, scaled to this one */
    Evidence evidence[PAIR_LIMIT];
} Row;

/* A part of a row's weight, spread over a stretch of time. */
typedef struct {
    guint row;
    int64_t time, span, weight;
} TimedRow;

/* The values that have been pushed for a JVM; see LabelType.pushed_values. Starts as all zeros. */
typedef struct {
    GHashTable *values[LABEL_LIMIT];
} AdmittedLabels;

void admitted_labels_clear(AdmittedLabels *admitted);

/* Which ids of traced requests a profile has, for the samples that history has kept the times of. */
typedef enum { IDS_NONE, IDS_SPAN, IDS_ALL } ShownIds;

/* What becomes of the samples of threads that wait for work. Those that are marked have only the frame [idle]. */
typedef enum { IDLE_KEPT, IDLE_DROPPED, IDLE_MARKED } IdleSamples;

typedef struct {
    IdleSamples idle;
    bool exact_labels; /* or else digits are folded, where a label's type says so */
    bool with_times;   /* list timed rows, and keep rows apart by event and by how their methods were run */
    ShownIds ids;
    Shaping shaping;
    GStrv filters[LABEL_LIMIT]; /* for the exact or the folded value, as text_passes_filter() takes them */
    AdmittedLabels *admitted;   /* or NULL for no bound */
    /* For a format that has counts alone: they follow the finest interval, and not the samples that were taken. */
    bool finest_period;
    Allowance *allowance; /* for building and encoding it; or NULL */
} ProfileOptions;

typedef enum { SCALE_BY_TIME, SCALE_BY_TOTAL } Scaling;

typedef struct {
    const ProfileType *type;
    ProfileOptions options;
    int shown_column;
    GArray *rows, *timed_rows;
    GPtrArray *windows, *resources, *comments;
    WaitHistograms waits;
    GHashTable *shown_labels; /* holds those of the rows, by those of the samples */
    Shaper *shaper;
    StackId idle_stack;
    Coverage covered, base;
    int64_t period;                     /* a count of CPU, wall or perf samples times this is their weight */
    double base_coarseness[PAIR_LIMIT]; /* as in estimate.h; 0 without a base */
    double buffer_usage;
    bool cumulative; /* it tells of a moment: totals until now, or a snapshot */
    bool labels_resources, has_base;
    Precision precision;
} Profile;

/* Each JVM's windows must come oldest first. The options' patterns must outlive the result. */
Profile *profile_build(const ProfileType *type, GPtrArray *windows, ProfileOptions options);
/* Makes it a comparison with those windows. Snapshots are never scaled by time. Fails if there is nothing to scale. */
bool profile_add_base(Profile *profile, GPtrArray *windows, Scaling scaling);
void profile_destroy(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_destroy)

void profile_comment(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
int64_t profile_total(const Profile *profile, int column);
int64_t profile_base_total(const Profile *profile, int column);
/* Of the shown column. */
Estimate profile_estimate(const Profile *profile, const Row *row);
Estimate profile_total_estimate(const Profile *profile);

static inline const Row *profile_row(const Profile *profile, guint index)
{
    return &g_array_index(profile->rows, Row, index);
}

static inline const Column *profile_shown(const Profile *profile)
{
    return &profile->type->columns[profile->shown_column];
}

static inline int profile_shown_pair(const Profile *profile)
{
    return profile->shown_column / 2;
}

static inline double profile_base_coarseness(const Profile *profile)
{
    return profile->base_coarseness[profile_shown_pair(profile)];
}
