#include "agent/native/direct_buffers.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_lookup.h"

#define COUNTER "Ljava/util/concurrent/atomic/AtomicLong;"

static jclass bits;
static jobject counter;
static jfieldID value_field;

static void find_counter(JNIEnv *jni)
{
    static bool has_looked, can_look_up;
    if (!has_looked) {
        can_look_up = java_lookup_prepare(jni);
        /* JDK 8 has initialised it while it started. */
        bits = can_look_up ? java_lookup_class(jni, "java.nio.Bits") : java_lookup_initialised(jni, "java/nio/Bits");
    }
    has_looked = true;
    if (!bits || (can_look_up && !java_lookup_is_initialised(jni, bits)))
        return;
    jfieldID field = java_lookup_static(jni, bits, can_look_up ? "RESERVED_MEMORY" : "reservedMemory", COUNTER);
    jobject object = field ? (*jni)->GetStaticObjectField(jni, bits, field) : NULL;
    value_field = object ? java_lookup_field(jni, (*jni)->GetObjectClass(jni, object), "value", "J") : NULL;
    counter = value_field ? (*jni)->NewGlobalRef(jni, object) : NULL;
    (*jni)->DeleteGlobalRef(jni, bits);
    bits = NULL;
}

void direct_buffers_report(JNIEnv *jni)
{
    if (!counter)
        find_counter(jni);
    if (counter)
        frame_buffer.control->direct_buffer_bytes = (uint64_t)(*jni)->GetLongField(jni, counter, value_field);
}
