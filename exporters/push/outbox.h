/* outbox.h: the export queues. Their requests wait in the spool if there is one, or else in memory.
 * Ownership: it keeps a reference to each body until the request has an outcome, and borrows the settings.
 * Threads: one adds, one takes from each queue, and any may count. It has one mutex, and takes no other.
 * Memory: queue.memory, and spool.size on disk. When either is full, its oldest request is dropped. */
#pragma once
#include "config/settings.h"
#include "exporters/push/export_queue.h"

typedef struct Outbox Outbox;

typedef struct {
    int64_t outcomes[OUTCOME_COUNT], retries, waiting_bytes, last_success;
} QueueCounts;

Outbox *outbox_create(const Settings *settings, GError **error);
void outbox_destroy(Outbox *outbox);
void outbox_add(Outbox *outbox, ExportQueue queue, GBytes *body);
void outbox_count_drop(Outbox *outbox, ExportQueue queue);
QueueCounts outbox_counts(Outbox *outbox, ExportQueue queue);

/* Waits for the queue's oldest request. NULL once the outbox is closed and the queue is empty. The caller
 * releases the body, and then calls one of the next two functions. */
GBytes *outbox_take(Outbox *outbox, ExportQueue queue);
void outbox_settle(Outbox *outbox, ExportQueue queue, ExportOutcome outcome);
/* Puts the request back and waits. Closing cuts a wait short, unless the backend asked for it.
 * Returns false if the queue should give up, because the outbox is closed and the request is safe on disk. */
bool outbox_retry_later(Outbox *outbox, ExportQueue queue, int64_t delay, bool asked_by_backend);
void outbox_close(Outbox *outbox);
bool outbox_is_all_on_disk(Outbox *outbox);
