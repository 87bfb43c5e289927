/* pusher.h: pushes windows and metrics to all backends.
 * Ownership: it holds each window until that is encoded, and owns the outbox and the destinations.
 * Threads: any, and a caller never waits for a backend. It has one thread that encodes, and a sender for each export
 * queue. pusher_finish() must be the last call.
 * Memory: at most 512 windows or sets of metrics wait for the encoder, and further ones are counted as dropped. The
 * outbox bounds the rest. */
#pragma once
#include "config/settings.h"
#include "model/metrics.h"
#include "model/profile_type.h"

typedef struct Pusher Pusher;

/* Checks what can be checked without sending or storing anything. */
bool pusher_check(const Settings *settings, GError **error);
/* own_attributes, of the sidecar's resource, must outlive it. */
Pusher *pusher_create(const Settings *settings, const GArray *own_attributes, GError **error);
void pusher_add_window(Pusher *pusher, Window *window);
int64_t pusher_cpu_time(Pusher *pusher); /* of its threads */
bool pusher_wants_metrics(const Pusher *pusher);
void pusher_add_metrics(Pusher *pusher, Metrics *metrics); /* takes them */
void pusher_measure(Pusher *pusher, Metrics *metrics);
/* Delivers or spools what is left. If that is not done by the deadline, it returns false, its threads
 * are still running, and the process should just exit. Otherwise the pusher is gone. */
bool pusher_finish(Pusher *pusher, int64_t deadline);
