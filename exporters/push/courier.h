/* courier.h: carries one lane's requests to its backend, in order, with retries. */
#pragma once
#include "exporters/push/destination.h"
#include "exporters/push/outbox.h"

/* Returns once the outbox is closed, and the lane is empty or safe on disk. */
void courier_run(const Destination *destination, Outbox *outbox);
