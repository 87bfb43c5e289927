/* thread_dump.h: every thread's stack at one moment, on request. The agent makes a tick for it, and threads in Java
 * code then need their next CPU sample.
 * Ownership: the recording holds the snapshot; a ThreadDump has only times.
 * Threads: the JVM's. */
#pragma once
#include "session/agent_link.h"

/* Starts as all zeros. */
typedef struct {
    int64_t asked_at; /* 0 while none is in progress */
    int64_t done_at;
    int64_t as_of; /* when the last that is done was asked for */
} ThreadDump;

/* Takes the next step, after a batch. */
void thread_dump_advance(ThreadDump *dump, bool is_wanted, AgentLink *link, Decoder *decoder, bool takes_census);
/* Puts the threads' places at the last tick into the recording. */
void thread_dump_snapshot(const Decoder *decoder);
/* Takes them out again, unless a request may still want them. */
void thread_dump_forget(const ThreadDump *dump, const Decoder *decoder);
