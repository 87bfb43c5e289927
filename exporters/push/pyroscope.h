/* pyroscope.h: a pprof file as a push request, under the profile types that Grafana knows. A pure function; the
 * caller releases the result. */
#pragma once
#include "model/profile.h"

GBytes *pyroscope_wrap(const Profile *profile, GBytes *pprof);
