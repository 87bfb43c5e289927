/* lane.h: one signal to one backend. Each lane has its own thread, so none holds up another.
 * The numbers are part of the spool's format. */
#pragma once

typedef enum { LANE_OTLP_PROFILES, LANE_OTLP_METRICS, LANE_PYROSCOPE, LANE_COUNT } Lane;
typedef enum { FATE_SENT, FATE_REJECTED, FATE_DROPPED, FATE_EXPIRED, FATE_COUNT } Fate;

static inline const char *lane_backend(Lane lane)
{
    return lane == LANE_PYROSCOPE ? "pyroscope" : "otlp";
}

static inline const char *lane_signal(Lane lane)
{
    return lane == LANE_OTLP_METRICS ? "metrics" : "profiles";
}
