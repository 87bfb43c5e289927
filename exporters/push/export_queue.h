/* export_queue.h: an export queue holds the requests of one signal for one backend, such as metrics for OTLP. Each
 * has its own sender, so none holds up another. The queues' numbers are part of the spool's format. */
#pragma once

typedef enum { QUEUE_OTLP_PROFILES, QUEUE_OTLP_METRICS, QUEUE_PYROSCOPE, QUEUE_COUNT } ExportQueue;
typedef enum { OUTCOME_SENT, OUTCOME_REJECTED, OUTCOME_DROPPED, OUTCOME_EXPIRED, OUTCOME_COUNT } ExportOutcome;

static inline const char *export_queue_backend(ExportQueue queue)
{
    return queue == QUEUE_PYROSCOPE ? "pyroscope" : "otlp";
}

static inline const char *export_queue_signal(ExportQueue queue)
{
    return queue == QUEUE_OTLP_METRICS ? "metrics" : "profiles";
}
