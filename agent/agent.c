/* The agent's entry points. Loading it only starts the listener: nothing is sampled without an owner. */
#include "jvm_worker.h"
#include "libjvm.h"
#include "listener.h"
#include "state.h"

#include <string.h>

AgentState agent = { .memory_fd = -1 };

/* The only option is uid=N: one more user whose sidecar may connect. */
static bool parse_options(const char *options, uid_t *also_allowed)
{
    if (!options || !*options)
        return true;
    if (strncmp(options, "uid=", 4) != 0 || !options[4])
        return false;
    uint64_t uid = 0;
    for (const char *digit = options + 4; *digit; digit++) {
        uid = uid * 10 + (uint64_t)(*digit - '0');
        if (*digit < '0' || *digit > '9' || uid >= UINT32_MAX)
            return false;
    }
    *also_allowed = (uid_t)uid;
    return true;
}

static jint start_listening(const char *options)
{
    static bool listening;
    uid_t also_allowed = 0;
    bool understood = parse_options(options, &also_allowed);
    listening = listening || (libjvm_open() && listener_start(also_allowed));
    if (!listening)
        return AGENT_CANNOT_LISTEN;
    return understood ? AGENT_LOADED : AGENT_BAD_OPTIONS;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    agent.vm = vm;
    if (start_listening(options) != AGENT_CANNOT_LISTEN)
        jvm_await_start();
    return JNI_OK; /* anything else would keep the application from starting */
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    agent.vm = vm;
    /* A JVM takes attach requests a little before it has started, and gives no environment then. */
    if (!jvm_take_environment())
        return AGENT_VM_NOT_READY;
    jvm_mark_ready();
    return start_listening(options);
}
