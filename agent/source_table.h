/* source_table.h: calls each source that agent/sources.h lists, in order. source_type.h says which thread may. */
#pragma once
#include "agent/core/source_type.h"

void sources_set_callbacks(jvmtiEventCallbacks *callbacks);
void sources_prepare(JNIEnv *jni);
/* wanted has a bit for each Source. Both report the states to the sidecar. */
void sources_switch(JNIEnv *jni, uint32_t wanted);
void sources_report_unsupported(void);
/* Books the worker's CPU time since *counted_cpu. Returns whether any source wants to be called again soon. */
bool sources_maintain(JNIEnv *jni, uint64_t *counted_cpu);

void sources_thread_added(ThreadSlot *slot);
void sources_thread_removed(ThreadSlot *slot);
void sources_java_thread_started(JNIEnv *jni, ThreadSlot *slot);
void sources_collection_started(void);
void sources_java_thread_ends(ThreadSlot *slot);
void sources_finish_records(bool all);
bool sources_need_environment(uint32_t wanted);
