/* profile_request.h: the parameters of /debug/pprof/NAME, checked. The command line's options become these too.
 * Ownership: a request owns its lists of patterns, and borrows the rest from the parameters.
 * Threads: one for each request. */
#pragma once

#include "exporters/formats/formats.h"
#include "query/query.h"

/* It points into the parameters. */
typedef struct {
    Query query;
    const Format *format;
    RenderOptions rendering;
} ProfileRequest;

/* Clear it even after a failure. */
bool profile_request_parse(ProfileRequest *request, const ProfileType *type, const GArray *parameters, int64_t now,
                           GError **error);
void profile_request_clear(ProfileRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProfileRequest, profile_request_clear)

#define SMALLER_REPORT "ask for a shorter range, for fewer stacks, or for pprof"

void profile_request_write(const ProfileRequest *request, Profile *profile, Body *body);
/* The same, all at once. */
GBytes *profile_request_encode(const ProfileRequest *request, Profile *profile, GError **error);
