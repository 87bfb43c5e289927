/* connection.h: the ownership of one agent. It lasts while Configure messages keep coming.
 * Ownership: a Connection owns its socket and the descriptors that the agent sent. Closing it lets the agent go.
 * Threads: the caller must have a thread of its own, which may move to the JVM's network namespace. */
#pragma once
#include "agent/protocol.h"
#include "attach/process.h"

typedef struct {
    int socket;
    int descriptors[WELCOME_DESCRIPTORS];
    Welcome welcome;      /* its strings are terminated */
    int64_t clock_offset; /* what turns the JVM's times into ours */
} Connection;

/* Returns NULL with no error if no agent is listening, and else with a Refusal. */
Connection *connection_open(const Process *process, const char *own_url, uint64_t frame_buffer_bytes, GError **error);
/* Learns which process an agent in another PID namespace belongs to. Fails with no error if it is in ours. */
bool connection_meet_hidden(const char *name, Process *process, GError **error);
/* The URL of its agent's owner, or NULL if it has no agent or no owner. The caller frees it. */
char *connection_ask_owner(const Process *process);
typedef enum { NO_OTHER_AGENT, OTHER_AGENT_DORMANT, OTHER_AGENT_OWNED } OtherAgent;

/* Looks for an agent of another version, once connection_open() has found none of ours. It says nothing to it. */
OtherAgent connection_find_other_agent(const Process *process);
/* Keeps other sidecars from loading a second agent, until the descriptor is closed. -1 if one of them has it. */
int connection_lock_loading(const Process *process);
void connection_close(Connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_close)
bool connection_send_descriptors(int socket, const void *message, size_t bytes, const int *descriptors, size_t count);
bool connection_configure(const Connection *connection, const Configure *wanted);
