/* The agent's entry points. Loading it only starts the listener: nothing is sampled without an owner. */
#include "agent/core/libjvm.h"
#include "agent/core/state.h"
#include "agent/jvm_life.h"
#include "agent/listener.h"
#include "agent/load_options.h"

#include <stdio.h>
#include <string.h>

AgentState agent = { .memory_fd = -1 };
AgentTotals agent_totals;

static jint start_listening(const char *text, LoadOptions *options)
{
    static bool listening;
    bool understood = load_options_parse(options, text);
    listening = listening || (libjvm_open() && listener_start(options->also_allowed));
    if (!listening)
        return AGENT_CANNOT_LISTEN;
    return understood ? AGENT_LOADED : AGENT_BAD_OPTIONS;
}

enum { WORD_LIMIT = 256 };

static bool read_first_word(const char *property, char word[WORD_LIMIT])
{
    char *value = NULL;
    if ((*agent.jvmti)->GetSystemProperty(agent.jvmti, property, &value) != JVMTI_ERROR_NONE)
        return false;
    (void)snprintf(word, WORD_LIMIT, "%.*s", (int)strcspn(value, " "), value);
    (*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)value);
    return true;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Options that come from the environment also reach the JDK's tools, whose main module or class is the JDK's own, and
 * `java -version`, which has none. */
static bool runs_an_application(void)
{
    char program[WORD_LIMIT], other[WORD_LIMIT];
    if (!read_first_word("sun.java.command", program))
        return !read_first_word("sun.java.launcher", other) || strcmp(other, "SUN_STANDARD") != 0;
    bool is_jar = read_first_word("java.class.path", other) && strcmp(other, program) == 0;
    bool is_source_file = starts_with(program, "jdk.compiler/com.sun.tools.javac.launcher.");
    bool is_of_the_jdk = starts_with(program, "jdk.") || starts_with(program, "java.") ||
                         starts_with(program, "sun.") || starts_with(program, "com.sun.tools.");
    return is_jar || is_source_file || !is_of_the_jdk;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    agent.vm = vm;
    LoadOptions parsed;
    if (start_listening(options, &parsed) != AGENT_CANNOT_LISTEN) {
        if (parsed.wait && jvm_take_environment() && !runs_an_application())
            parsed.wait = 0;
        jvm_await_start(&parsed);
    }
    return JNI_OK; /* anything else would keep the application from starting */
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    agent.vm = vm;
    /* A JVM takes attach requests a little before it has started, and gives no environment then. */
    if (jvm_has_virtual_threads() ? !libjvm_open() || !libjvm_reports_created() : !jvm_take_environment())
        return AGENT_VM_NOT_READY;
    jvm_mark_ready();
    return start_listening(options, &(LoadOptions){ 0 });
}
