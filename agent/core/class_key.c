/* Asking for an object's class enters the JVM, which costs several times what reading its header does. But only the
 * JVM can read that safely, since the collector may move the object and unmap its page. HotSpot generates a reader of
 * fields for just this: it stays in native code, and takes the slow way after a pause or a fault. */
#include "agent/core/class_key.h"

#include "agent/core/heap_reading.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <dlfcn.h>

/* The id of an object's field is its offset, with these bits below it. */
enum { FIELD_OFFSET_SHIFT = 2, FIELD_OF_INSTANCE = 2, HEADER_BYTES = 16 };

typedef struct {
    jlong(JNICALL *get)(JNIEnv *jni, jobject object, jfieldID field);
    uint64_t offset, bits;
} HeaderReader;

static HeaderReader reader;
static _Atomic bool is_proven;

static uint64_t read_class_bits(JNIEnv *jni, jobject object)
{
    jfieldID field = (jfieldID)(reader.offset << FIELD_OFFSET_SHIFT | FIELD_OF_INSTANCE);
    return (uint64_t)reader.get(jni, object, field) & reader.bits;
}

static bool reads_header(JNIEnv *jni, jobject object)
{
    uint64_t class = read_class_bits(jni, object);
    return class && class == (kernel_word_sigsafe(reference_of_local(object).address + reader.offset) & reader.bits);
}

void class_key_prepare(JNIEnv *jni)
{
    if (is_proven)
        return;
    reader = (HeaderReader){ (*jni)->GetLongField, agent.layout.heap.class_word, agent.layout.heap.class_bits };
    /* If the JVM checks the ids of fields, or an agent has put its own function there, that is in a library. */
    if (reader.offset > HEADER_BYTES - sizeof(jlong) || dladdr((void *)(uintptr_t)reader.get, &(Dl_info){ 0 }))
        return;
    jstring text = (*jni)->NewStringUTF(jni, "");
    (*jni)->ExceptionClear(jni);
    jclass class = text ? (*jni)->GetObjectClass(jni, text) : NULL;
    is_proven = class && reads_header(jni, text) && reads_header(jni, class);
    (*jni)->DeleteLocalRef(jni, class);
    (*jni)->DeleteLocalRef(jni, text);
}

uint64_t class_key_of(JNIEnv *jni, jobject object)
{
    return is_proven ? read_class_bits(jni, object) >> __builtin_ctzll(reader.bits)
                     : reference_of_local((*jni)->GetObjectClass(jni, object)).address;
}
