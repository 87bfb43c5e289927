/* profile.h: the answer to a query: windows merged into rows of one profile type, ready for any format. */
#pragma once
#include "profile/profile_type.h"
#include "profile/window.h"

typedef struct {
    StackId stack;
    ThreadState state;
    const char *thread;
    const Subject *subject;
    int64_t values[COLUMN_LIMIT];
} Row;

enum { THREAD_NAME_BUDGET = 64 };

typedef struct {
    bool exact_threads; /* or else digits are folded */
    bool frame_kinds;   /* keep stacks apart that differ only in how their Java methods were run */
    uint32_t max_depth; /* if not 0, a deeper stack loses its root end to [truncated] */
    /* If not NULL, the thread names met so far. Once it has THREAD_NAME_BUDGET of them, new ones become [other]. */
    GHashTable *admitted_threads;
} ProfileOptions;

typedef struct {
    const ProfileType *type;
    ProfileOptions options;
    int shown_column;
    GArray *rows, *own_stacks;
    GPtrArray *windows, *subjects, *comments;
    GStringChunk *texts;
    int64_t start, end;
    int64_t duration; /* the part of that in which the events were sampled */
    int64_t period;
    bool cumulative; /* it tells of a moment: totals until now, or a snapshot */
    bool labels_subjects;
    Precision precision;
} Profile;

/* Each JVM's windows must come oldest first. Keeps a reference to the list. */
Profile *profile_build(const ProfileType *type, GPtrArray *windows, ProfileOptions options);
void profile_destroy(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_destroy)

void profile_comment(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
int64_t profile_total(const Profile *profile, int column);

static inline const Row *profile_row(const Profile *profile, guint index)
{
    return &g_array_index(profile->rows, Row, index);
}
