/* pyroscope.h: a pprof file as a push request, under the profile types that Grafana knows. */
#pragma once
#include "model/profile.h"

GBytes *pyroscope_wrap(const Profile *profile, GBytes *pprof);
