/* rates.h: the intervals in force for one JVM: those of the settings, lengthened by the governor, unless a request
 * wants finer ones.
 * Ownership: it borrows the context and the /proc directory, and allocates nothing.
 * Threads: the JVM's. */
#pragma once

#include "session/context.h"
#include "session/meter.h"
#include "store/recording.h"

typedef struct {
    const SessionContext *context;
    int pid, proc;
    Meter meter;
    Governor governor;
    uint32_t held;
    int64_t quiet_until, allowed_a_second;
    bool started; /* the first measurement includes the attach, and is skipped */
} Rates;

void rates_start(Rates *rates, const SessionContext *context, int pid, int proc);
/* Lets the governor look at the cost, if it is time. A pause tells nothing of that, so the rates stay. */
void rates_govern(Rates *rates, int64_t now, bool paused);

typedef struct {
    uint32_t wall, waits; /* as in Configure */
} Strides;

/* usual are the events that would be sampled without any request. */
Strides rates_choose(Rates *rates, EventSet usual, const RequestedRates *requested, uint32_t threads,
                     int64_t periods[EVENT_LIMIT]);
int64_t rates_slow_span(const Rates *rates); /* the duration from which a request is slow */
