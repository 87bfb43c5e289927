/* sender.h: carries one queue's requests to its backend, in order, with retries. */
#pragma once
#include "exporters/push/destination.h"
#include "exporters/push/outbox.h"

/* Returns once the outbox is closed, and the queue is empty or safe on disk. */
void sender_run(const Destination *destination, Outbox *outbox);
