/* collect_options.h: what collect's options ask to have sampled.
 * Ownership: the result owns its lists.
 * Threads: the command's only thread. */
#pragma once

#include "cli/options.h"
#include "cli/reports.h"

typedef struct {
    GArray *request;  /* parameters for a collection */
    GStrv flags;      /* settings for a temporary sidecar */
    GArray *reported; /* of ReportedEvent */
    bool is_given;    /* any event or interval at all */
} CollectOptions;

CollectOptions *collect_options_parse(const Options *options, GError **error);
void collect_options_destroy(CollectOptions *wanted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CollectOptions, collect_options_destroy)

/* For an event as users write it, or a profile by its name. */
const ProfileType *collect_options_type_of(const char *event, GError **error);
/* For events as a collection names them. */
GArray *collect_options_reported_events(const char *events);
