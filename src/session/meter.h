/* meter.h: measures what profiling one JVM costs, in the agent and in the sidecar, for the governor. It allocates
 * nothing.
 * Threads: the JVM's, whose CPU time it reads. */
#pragma once

#include "agent/protocol.h"
#include "attach/usage.h"
#include "session/governor.h"

/* Measured CPU time since the attach. */
typedef struct {
    int64_t agent, agent_by_event[EVENT_LIMIT];
} AgentCost;

typedef struct {
    MeasuredCost cost;
    Usage usage;
    int64_t since, thread_cpu, pushing_cpu;
    uint32_t affordable_run;         /* as in the frame buffer's control page */
    int64_t reading[KNOB_LIMIT + 1]; /* by the wall clock, which is cheap to read */
} Meter;

void meter_start(Meter *meter, int64_t pushing_cpu);
/* Books a record of that event, which took so long to decode. */
void meter_note_record(Meter *meter, Event event, int64_t duration);
void meter_read_agent(Meter *meter, FrameBufferControl *control, AgentCost *totals);
int64_t meter_spent_so_far(const Meter *meter); /* roughly, and on samples alone */

typedef struct {
    int64_t share; /* in WHOLE_SHARE */
    int proc;
    int64_t pushing_cpu;
    int sharers; /* of the pushing */
} Budget;

MeasuredCost meter_take_cost(Meter *meter, int64_t now, Budget budget);
