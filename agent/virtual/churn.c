#include "agent/virtual/churn.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_lookup.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#define CALM_PERIOD (60 * SECOND)

enum {
    FIRST_JNI_WITHOUT_THE_COST = 0x180000,
    THREAD_COST = 3000, /* nanoseconds; `./run bench virtual` shows it */
    /* So the events cost at most 0.3% of a core, and 6 ms for a burst. */
    TOLERATED_RATE = 1000,
    TOLERATED_BURST = 2000,
};

static uint64_t last_id, looked_at, excess, high_until;

bool churn_matters(JNIEnv *jni)
{
    return (*jni)->GetVersion(jni) < FIRST_JNI_WITHOUT_THE_COST;
}

void churn_forget(void)
{
    looked_at = excess = high_until = 0;
}

uint64_t churn_next_id(JNIEnv *jni)
{
    static bool has_looked;
    static uintptr_t address;
    if (!has_looked) {
        jclass class = java_lookup_class(jni, "java.lang.Thread$ThreadIdentifiers");
        jfieldID field = java_lookup_static(jni, class, "NEXT_TID_OFFSET", "J");
        address = field ? (uintptr_t)(*jni)->GetStaticLongField(jni, class, field) : 0;
        has_looked = true;
    }
    return kernel_word_sigsafe(address);
}

bool churn_is_high(JNIEnv *jni, uint64_t now)
{
    uint64_t id = churn_next_id(jni), made = looked_at ? id - last_id : 0;
    uint64_t tolerated = (now - looked_at) / MILLISECOND * TOLERATED_RATE / (SECOND / MILLISECOND);
    if (agent.jvmti && !agent.spares_virtual_threads)
        frame_buffer.control->sources[SOURCE_UPKEEP].nanoseconds += made * THREAD_COST;
    excess = excess + made - smaller(tolerated, excess + made);
    if (excess > TOLERATED_BURST) {
        excess = TOLERATED_BURST;
        high_until = now + CALM_PERIOD;
    }
    last_id = id;
    looked_at = now;
    return now < high_until;
}
