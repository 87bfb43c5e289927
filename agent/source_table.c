#include "agent/source_table.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"

#define DECLARATION(name, type) extern const SourceType type;
#define ADDRESS(name, type) &(type),

SOURCE_TABLE(DECLARATION)
static const SourceType *const types[] = { SOURCE_TABLE(ADDRESS) };

/* Runs a statement for each source that has that function. */
#define FOR_EACH_SOURCE(source, function) \
    for (Source source = 0; (source) < sizeof types / sizeof(SourceType *); (source)++) \
        if (types[source]->function)

void sources_set_callbacks(jvmtiEventCallbacks *callbacks)
{
    FOR_EACH_SOURCE (source, set_callbacks)
        types[source]->set_callbacks(callbacks);
}

void sources_prepare(JNIEnv *jni)
{
    FOR_EACH_SOURCE (source, prepare)
        types[source]->prepare(jni);
}

void sources_switch(JNIEnv *jni, uint32_t wanted)
{
    FOR_EACH_SOURCE (source, switch_to) {
        bool on = wanted >> source & 1, is_possible = agent.jvmti || !types[source]->needs_environment;
        source_report(source, is_possible ? types[source]->switch_to(jni, on)
                              : on        ? SOURCE_STATE_UNSUPPORTED
                                          : SOURCE_STATE_OFF);
    }
}

bool sources_need_environment(uint32_t wanted)
{
    FOR_EACH_SOURCE (source, needs_environment)
        if (wanted >> source & 1)
            return true;
    return false;
}

void sources_report_unsupported(void)
{
    FOR_EACH_SOURCE (source, switch_to)
        source_report(source, SOURCE_STATE_UNSUPPORTED);
}

bool sources_maintain(JNIEnv *jni, uint64_t *counted_cpu)
{
    bool busy = false;
    FOR_EACH_SOURCE (source, maintain) {
        busy |= types[source]->maintain(jni);
        frame_buffer_count_own_thread(source, counted_cpu);
    }
    return busy;
}

void sources_thread_added(ThreadSlot *slot)
{
    FOR_EACH_SOURCE (source, thread_added)
        types[source]->thread_added(slot);
}

void sources_thread_removed(ThreadSlot *slot)
{
    FOR_EACH_SOURCE (source, thread_removed)
        types[source]->thread_removed(slot);
}

void sources_java_thread_started(JNIEnv *jni, ThreadSlot *slot)
{
    FOR_EACH_SOURCE (source, java_thread_started)
        types[source]->java_thread_started(jni, slot);
}

void sources_collection_started(void)
{
    FOR_EACH_SOURCE (source, collection_started)
        types[source]->collection_started();
}

void sources_java_thread_ends(ThreadSlot *slot)
{
    FOR_EACH_SOURCE (source, java_thread_ends)
        types[source]->java_thread_ends(slot);
}

void sources_finish_records(bool all)
{
    FOR_EACH_SOURCE (source, finish_records)
        types[source]->finish_records(all);
}
