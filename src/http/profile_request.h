/* profile_request.h: the parameters of /debug/pprof/NAME, checked. */
#pragma once
#include "collector/query.h"
#include "exporters/formats.h"

typedef struct {
    Query query; /* its target points into the parameters */
    const Format *format;
    int column;
} ProfileRequest;

bool profile_request_parse(ProfileRequest *request, const ProfileType *type, const GArray *parameters, int64_t now,
                           GError **error);
