/* agent_link.h: sends the agent its configuration, which is also the heartbeat, and reads from the control page
 * which sources work.
 * Ownership: it borrows the connection, and allocates nothing.
 * Threads: the JVM's. */
#pragma once
#include "attach/connection.h"
#include "session/target.h"

typedef struct {
    const Connection *connection;
    int pid;
    Configure configure;
    bool unsent;
    int64_t sent_at;
} AgentLink;

#define HEARTBEAT_PERIOD (700 * MILLISECOND)

/* Sends it with the next heartbeat, as a new generation, if it differs from the last. */
void agent_link_configure(AgentLink *link, const Configure *wanted);
/* Sends the configuration if it is unsent, or a heartbeat is due. */
void agent_link_keep_alive(AgentLink *link, int64_t now);
int64_t agent_link_next_heartbeat(const AgentLink *link, int64_t now); /* at the latest */
/* When the agent stops sampling, unless it hears from us before. */
int64_t agent_link_expiry(const AgentLink *link);
/* Updates which of the wanted events are on, and the states of their sources. A new problem is logged. */
void agent_link_read_states(const AgentLink *link, const FrameBufferControl *control, EventSet wanted,
                            TargetProgress *progress);
/* The intervals at which samples really come. Those of CPU and wall time may be longer than was asked for. */
void agent_link_real_periods(const AgentLink *link, const TargetProgress *progress, int64_t periods[EVENT_LIMIT]);
