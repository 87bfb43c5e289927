/* The agent's entry points. Loading it only starts the listener: nothing is sampled without an owner. */
#include "jvm_worker.h"
#include "libjvm.h"
#include "listener.h"
#include "load_options.h"
#include "state.h"

#include <string.h>

AgentState agent = { .memory_fd = -1 };

static jint start_listening(const char *text, LoadOptions *options)
{
    static bool listening;
    bool understood = load_options_parse(options, text);
    listening = listening || (libjvm_open() && listener_start(options->also_allowed));
    if (!listening)
        return AGENT_CANNOT_LISTEN;
    return understood ? AGENT_LOADED : AGENT_BAD_OPTIONS;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    agent.vm = vm;
    LoadOptions parsed;
    if (start_listening(options, &parsed) != AGENT_CANNOT_LISTEN)
        jvm_await_start(&parsed);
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
    return start_listening(options, &(LoadOptions){ 0 });
}
