/* formats.h: a profile as bytes. A new format is one file and one row. */
#pragma once
#include "profile/profile.h"

/* Text shares no callers between stacks, so it can be far larger than the profile. */
enum { TEXT_LIMIT = 32 << 20 };

/* NULL if the result would pass TEXT_LIMIT. */
typedef GBytes *Encoder(const Profile *profile);

typedef struct {
    const char *name, *content_type;
    Encoder *encode;
} Format;

extern const Format formats[]; /* the first is the default; the last has no name */

Encoder pprof_encode, collapsed_encode, summary_encode, otlp_encode;

/* A run of rows, not compressed. */
GBytes *pprof_encode_part(const Profile *profile, guint first_row, guint row_count);

#define THREAD_NAME_LABEL "thread.name"
#define THREAD_STATE_LABEL "thread.state"
