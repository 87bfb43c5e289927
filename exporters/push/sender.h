/* sender.h: sends the requests of one export queue to its backend, in order, with retries.
 * Ownership: it borrows the destination and the outbox.
 * Threads: one for each queue.
 * Memory: one request, and at most 4 MiB of its answer. */
#pragma once
#include "exporters/push/destination.h"
#include "exporters/push/outbox.h"

/* Returns once the outbox is closed, and the queue is empty or safe on disk. */
void sender_run(const Destination *destination, Outbox *outbox);
