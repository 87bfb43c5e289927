/* outbox.h: the requests that wait for all backends: in the spool if there is one, or else in memory.
 * When either is full, its oldest request goes. Threads: one adds, and one takes from each lane. */
#pragma once
#include "config/settings.h"
#include "exporters/push/lane.h"

typedef struct Outbox Outbox;

typedef struct {
    int64_t fates[FATE_COUNT], retries, waiting_bytes, last_success;
} LaneCounts;

Outbox *outbox_create(const Settings *settings, GError **error);
void outbox_destroy(Outbox *outbox);
void outbox_add(Outbox *outbox, Lane lane, GBytes *body);
void outbox_count_drop(Outbox *outbox, Lane lane);
LaneCounts outbox_counts(Outbox *outbox, Lane lane);

/* Waits for the lane's oldest request. NULL once the outbox is closed and the lane is empty. */
GBytes *outbox_take(Outbox *outbox, Lane lane);
void outbox_settle(Outbox *outbox, Lane lane, Fate fate);
/* Puts the request back and waits. Closing cuts a wait short, unless the backend asked for it.
 * Returns false if the lane should give up, because the outbox is closed and the request is safe on disk. */
bool outbox_retry_later(Outbox *outbox, Lane lane, int64_t delay, bool asked_by_backend);
void outbox_close(Outbox *outbox);
bool outbox_is_all_on_disk(Outbox *outbox);
