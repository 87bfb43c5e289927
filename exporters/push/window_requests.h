/* window_requests.h: a window as requests that fit the known backends' limits. Each has one profile, because a
 * backend may take one profile of a request and fail another, and a retry would count it twice.
 * Ownership: the outbox gets the requests, and the pusher owns each PushedSeries.
 * Threads: the pusher's encoder.
 * Memory: one profile at a time. A PushedSeries has a time for each column, and LabelType.pushed_values label
 * values. */
#pragma once
#include "exporters/push/outbox.h"
#include "model/profile.h"

/* What is remembered of one JVM's series from window to window. */
typedef struct PushedSeries PushedSeries;

PushedSeries *pushed_series_create(void);
void pushed_series_destroy(PushedSeries *series);

void window_requests_add(Outbox *outbox, ExportQueue queue, Window *window, const ProfileType *type,
                         PushedSeries *series, ShownIds ids);
