/* refusal.h: why a JVM is not being profiled. These are the codes of this folder's errors, and their
 * names are part of the HTTP interface. */
#pragma once
#include "base/error.h"

#define REFUSALS(ROW) \
    ROW(NONE, "") \
    ROW(NOT_READY, "not_ready") \
    ROW(NOT_A_JVM, "not_a_jvm") \
    ROW(NOT_HOTSPOT, "not_hotspot") \
    ROW(WRITES_ARCHIVE, "writes_archive") \
    ROW(UID_MISMATCH, "uid_mismatch") \
    ROW(GID_MISMATCH, "gid_mismatch") \
    ROW(NOT_DUMPABLE, "not_dumpable") \
    ROW(ATTACH_DISABLED, "attach_disabled") \
    ROW(NO_SIGNAL_HANDLER, "no_signal_handler") \
    ROW(INCOMPLETE_PROC, "incomplete_proc") \
    ROW(DYNAMIC_LOADING_OFF, "dynamic_loading_off") \
    ROW(READ_ONLY_TMP, "read_only_tmp") \
    ROW(OTHER_NETWORK, "other_network") \
    ROW(NO_ANSWER, "no_answer") \
    ROW(LOAD_FAILED, "load_failed") \
    ROW(OWNED, "owned") \
    ROW(NO_SHARED_FILES, "no_shared_files") \
    ROW(NO_RESOURCES, "no_resources") \
    ROW(UNKNOWN_LAYOUT, "unknown_layout") \
    ROW(NO_SHARED_PID_NAMESPACE, "no_shared_pid_namespace") \
    ROW(CRASH_BRAKE, "crash_brake") \
    ROW(DETACHED, "detached")

#define REFUSAL_ERROR ERROR_DOMAIN("refusal")

#define REFUSAL_CONSTANT(constant, name) REFUSAL_##constant,
typedef enum { REFUSALS(REFUSAL_CONSTANT) } Refusal;

#define REFUSAL_NAME(constant, name) name,
static inline const char *refusal_name(Refusal refusal)
{
    static const char *const names[] = { REFUSALS(REFUSAL_NAME) };
    return names[refusal];
}

#define AGENTPATH_CURE "start the JVM with -agentpath:DIR/libsidelight.so (`sidelight agent DIR` writes it)"
#define OTHER_AGENT_CURE "write this version's agent with `sidelight agent DIR`, and restart the JVM with it"
