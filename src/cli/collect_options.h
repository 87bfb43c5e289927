/* collect_options.h: what collect's options ask to have sampled. */
#pragma once

#include "cli/options.h"
#include "cli/reports.h"

typedef struct {
    GArray *order;  /* parameters for a collection */
    GStrv flags;    /* settings for a stand-in */
    GArray *topics; /* of Topic */
    bool is_given;  /* any event or interval at all */
} CollectOptions;

CollectOptions *collect_options_parse(const Options *options, GError **error);
void collect_options_destroy(CollectOptions *wanted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CollectOptions, collect_options_destroy)

/* For events as a collection names them. */
GArray *collect_options_topics(const char *events);
