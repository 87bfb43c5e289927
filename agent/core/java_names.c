#include "agent/core/java_names.h"

#include "agent/core/system.h"

#include <string.h>

static jfieldID name_field;

bool java_names_prepare(JNIEnv *jni, jclass thread_class)
{
    name_field = (*jni)->GetFieldID(jni, thread_class, "name", "Ljava/lang/String;");
    return name_field != NULL;
}

size_t java_names_copy(JNIEnv *jni, jstring text, char *name, size_t room)
{
    enum { MOST_BYTES_A_CHARACTER = 3 };
    char bytes[JAVA_NAME_LIMIT * MOST_BYTES_A_CHARACTER];
    room = smaller(room, JAVA_NAME_LIMIT);
    size_t characters = text ? smaller((uint64_t)(*jni)->GetStringLength(jni, text), room - 1) : 0;
    memset(bytes, 0, characters * MOST_BYTES_A_CHARACTER + 1);
    if (text)
        (*jni)->GetStringUTFRegion(jni, text, 0, (jsize)characters, bytes);
    size_t length = strnlen(bytes, room - 1);
    while (length > 0 && (bytes[length] & 0xc0) == 0x80)
        length--;
    memcpy(name, bytes, length);
    return length;
}

void java_names_read(JNIEnv *jni, jobject thread, char name[THREAD_NAME_LIMIT])
{
    jstring text = thread ? (*jni)->GetObjectField(jni, thread, name_field) : NULL;
    java_names_copy(jni, text, name, THREAD_NAME_LIMIT);
    if (text)
        (*jni)->DeleteLocalRef(jni, text);
}
