/* wishes.h: what collect's options ask to have sampled. */
#pragma once

#include "cli/options.h"
#include "cli/reports.h"

typedef struct {
    GArray *order;  /* parameters for a collection */
    GStrv flags;    /* settings for a stand-in */
    GArray *topics; /* of Topic */
    bool is_given;  /* any event or interval at all */
} Wishes;

Wishes *wishes_parse(const Options *options, GError **error);
void wishes_destroy(Wishes *wishes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wishes, wishes_destroy)

/* For events as a collection names them. */
GArray *wishes_topics(const char *events);
