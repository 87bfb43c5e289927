#include "session/open_span.h"

#include <string.h>

/* Each lengthens the way from the first samples to the name. */
enum { RENAME_LIMIT = 8 };

OpenSpan *open_span_create(const SpanFacts *facts)
{
    return g_memdup2(&(OpenSpan){ 1, { facts->trace[0], facts->trace[1] }, facts->span, .postponed.kept = true },
                     sizeof(OpenSpan));
}

void open_span_replace(OpenSpan **held, OpenSpan *span)
{
    OpenSpan *old = *held;
    if (span)
        span->holders++;
    *held = span;
    if (!old || --old->holders > 0)
        return;
    frame_release(old->endpoint);
    tally_clear(&old->postponed);
    request_profile_clear(&old->profile);
    g_free(old);
}

char *endpoint_from_java(const char *name, size_t bytes)
{
    bytes = strnlen(name, bytes);
    return bytes ? text_from_java(name, bytes) : g_strdup("[unnamed]");
}

static void relabel(OpenSpan *span, Frame *label)
{
    if (span->endpoint)
        label_set_successor(span->endpoint, label);
    frame_release(span->endpoint);
    span->endpoint = label;
}

void open_span_note_name(OpenSpan *span, const char *name, size_t bytes, bool is_final)
{
    uint64_t hash = is_final ? 0 : text_hash(0, name, bytes);
    if (!is_final && span->endpoint && (bytes == 0 || hash == span->name_hash || span->renames == RENAME_LIMIT))
        return;
    g_autofree char *text = endpoint_from_java(name, bytes);
    relabel(span, is_final ? label_create(LABEL_ENDPOINT, text) : label_create_provisional(LABEL_ENDPOINT, text));
    span->name_hash = hash;
    span->renames++;
}

void open_span_note_other(OpenSpan *span)
{
    relabel(span, label_create(LABEL_ENDPOINT, frame_mark(MARK_OTHER)->name));
}
