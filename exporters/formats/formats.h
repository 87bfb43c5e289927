/* formats.h: a profile as bytes. A new format is one file and one row.
 * Threads: any. The table never changes, and an encoder keeps no state between calls. */
#pragma once
#include "exporters/formats/body.h"
#include "exporters/formats/render_options.h"
#include "model/profile.h"

/* It stops early if the body has no room. */
typedef void Encoder(const Profile *profile, const RenderOptions *options, Body *body);

typedef struct {
    const char *name, *content_type;
    Encoder *encode;
    const char *extensions[4];
    bool is_binary;
    bool is_prose;                         /* several can follow each other in one file */
    bool marks_idle;                       /* as IDLE_MARKED, unless the request says otherwise */
    bool compares;                         /* it can show a profile that has a base */
    bool has_ids;                          /* it can show the trace and the span of a sample */
    bool needs_times, needs_finest_period; /* as in ProfileOptions */
} Format;

extern const Format formats[]; /* the first is the default; the last has no name */

const Format *format_find(const char *name);    /* or NULL */
const Format *format_of_file(const char *path); /* by its extension, or NULL */

Encoder pprof_encode, otlp_encode, jfr_encode, collapsed_encode, summary_encode, flat_encode, traces_encode;
Encoder threads_encode;
Encoder json_encode, html_encode, tree_encode, svg_encode;

/* A run of rows, not compressed. */
GBytes *pprof_encode_part(const Profile *profile, guint first_row, guint row_count);
