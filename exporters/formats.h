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
    bool compares;         /* it can show a profile that has a base */
    bool needs_happenings; /* as in ProfileOptions */
} Format;

extern const Format formats[]; /* the first is the default; the last has no name */

const Format *format_find(const char *name); /* or NULL */

Encoder pprof_encode, otlp_encode, jfr_encode, collapsed_encode, summary_encode, flat_encode, traces_encode;
Encoder json_encode, html_encode, tree_encode, svg_encode;

/* Takes the text. */
GBytes *format_finish_text(GString *text);

/* A run of rows, not compressed. */
GBytes *pprof_encode_part(const Profile *profile, guint first_row, guint row_count);

#define THREAD_NAME_LABEL "thread.name"
#define THREAD_STATE_LABEL "thread.state"
