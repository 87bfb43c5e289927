#include "agent/requests/probe_calls.h"

#include "agent/core/binder.h"
#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/java_names.h"
#include "agent/core/java_threads.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Compiled code knows this address, so it is never given back. */
static _Atomic uint64_t *counters;

static void record_call(JNIEnv *jni, jthread thread, CallRecord call)
{
    char name[THREAD_NAME_LIMIT] = "";
    java_names_read(jni, thread, name);
    call.thread_id = java_threads_id(jni, thread);
    CallRecord *record = frame_buffer_reserve_sigsafe(RECORD_CALL, sizeof call, strlen(name));
    if (!record)
        return;
    memcpy(&record->probe, &call.probe, sizeof call - sizeof call.header);
    memcpy(record + 1, name, strlen(name));
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
}

static void JNICALL report(JNIEnv *jni, jclass class, jthread thread, jint probe, jint what, jlong start,
                           jlong duration, jlong calls)
{
    (void)class;
    if (!state_knows_threads() || !state_enter_sigsafe())
        return;
    uint64_t entered = now_sigsafe();
    const ThreadSlot *slot = what & REPORT_STACK ? java_threads_self(jni) : NULL;
    if (slot)
        capture_caller_sigsafe(slot, &(SampleFacts){ .source = SOURCE_CALLS,
                                                     .count = (uint64_t)calls,
                                                     .weight = (uint64_t)calls * (uint64_t)duration });
    if (what & REPORT_CALL)
        record_call(jni, thread,
                    (CallRecord){ .probe = (uint32_t)probe,
                                  .threw = (what & REPORT_THROWN) != 0,
                                  .start = (uint64_t)start,
                                  .duration = (uint64_t)duration });
    frame_buffer_count_time_sigsafe(SOURCE_CALLS, entered);
    state_leave_sigsafe();
}

static bool map_private_counters(void)
{
    void *memory = mmap((void *)counters, COUNTERS_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (counters ? MAP_FIXED : 0), -1, 0);
    counters = memory == MAP_FAILED ? counters : memory;
    return memory != MAP_FAILED;
}

/* A file that could shrink would end in SIGBUS in the application. */
static bool map_shared_counters(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || (seals & F_SEAL_WRITE) || lseek(fd, 0, SEEK_END) != COUNTERS_BYTES ||
        !map_private_counters())
        return false;
    if (mmap((void *)counters, COUNTERS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) !=
        MAP_FAILED)
        return true;
    map_private_counters();
    return false;
}

jvmtiError probe_calls_start(JNIEnv *jni, int counters_fd, const char *name_and_file, size_t bytes)
{
    if (!map_shared_counters(counters_fd))
        return JVMTI_ERROR_OUT_OF_MEMORY;
    jclass class = boot_class_define(jni, name_and_file, bytes);
    jfieldID address = class ? (*jni)->GetStaticFieldID(jni, class, "counters", "J") : NULL;
    static char name[] = "report", signature[] = "(Ljava/lang/Thread;IIJJJ)V";
    /* With another address there, the class is new, or was last used by the agent of another version. */
    if (!address || ((*jni)->GetStaticLongField(jni, class, address) != (jlong)(uintptr_t)counters &&
                     !binder_bind(jni, class, &(JNINativeMethod){ name, signature, (void *)(uintptr_t)report }, 1)))
        return JVMTI_ERROR_INVALID_CLASS;
    (*jni)->SetStaticLongField(jni, class, address, (jlong)(uintptr_t)counters);
    return JVMTI_ERROR_NONE;
}

void probe_calls_stop(void)
{
    if (counters)
        map_private_counters();
}

void probe_calls_announce_classes(void)
{
    if (counters)
        counters[COUNTER_ANNOUNCEMENTS]++;
}

_Atomic uint64_t *probe_calls_counters(void)
{
    return counters;
}

/* The probes themselves switch it. */
const SourceType calls_source = { 0 };
