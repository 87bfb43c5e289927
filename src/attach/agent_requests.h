/* agent_requests.h: asks the agent to do things in the JVM that take long. Its thread for those starts with the first.
 * Threads: any; one request runs at a time.
 * Ownership: counted references. Memory: the counters, and one reply of up to AGENT_REQUEST_BYTE_LIMIT. */
#pragma once
#include "base/error.h"

#include "attach/connection.h"

#define AGENT_REQUEST_ERROR ERROR_DOMAIN("jvmti")

typedef struct AgentRequests AgentRequests;

AgentRequests *agent_requests_create(const Connection *connection);
/* Call before the connection is closed. It ends any request that is running, and the agent restores all classes. */
void agent_requests_close(AgentRequests *requests);
AgentRequests *agent_requests_hold(AgentRequests *requests); /* both accept NULL */
void agent_requests_release(AgentRequests *requests);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentRequests, agent_requests_release)

/* *argument goes with the request and comes back with the reply. If the JVM stands still for seconds, or works for
 * minutes, it hangs up on the agent.
 * If the JVM has refused, the error is an AGENT_REQUEST_ERROR with a jvmtiError. */
GBytes *agent_request(AgentRequests *requests, AgentRequestType type, uint64_t *argument, const void *data,
                      size_t bytes, GError **error);
void *agent_requests_counters(AgentRequests *requests); /* COUNTERS_BYTES of them, once a request has run */
