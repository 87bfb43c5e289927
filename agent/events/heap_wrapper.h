/* heap_wrapper.h: samples allocations without JVMTI. Two entries in the collector's table of virtual functions are made
 * to lead here: the one for a thread's new buffer, and the one for an object that does not fit its buffer. No code is
 * patched, and the sidecar has proven by their symbols which two those are.
 * An object that does not fit is the one that lies across the buffer's end, so it is a fair sample of that buffer's
 * bytes. It has no class yet, so its record stays open until its header can be copied.
 * Threads: as SourceType says for each function of that name.
 * Memory: 256 open records. */
#pragma once
#include "agent/core/threads.h"

uint32_t heap_wrapper_switch(bool on); /* returns a SourceState */
void heap_wrapper_java_thread_ends(ThreadSlot *slot);
void heap_wrapper_finish_records(bool all);
void heap_wrapper_collection_started(void);
