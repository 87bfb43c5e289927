/* pyroscope.h: a pprof file as a push request, under the profile types that Grafana knows. */
#pragma once
#include "model/profile.h"

/* Pyroscope's name for a profile, or NULL if it is not pushed. */
const char *pyroscope_profile_name(const ProfileType *type);
GBytes *pyroscope_wrap(const Profile *profile, GBytes *pprof);
