/* The fields of all of a class's interfaces are counted first, and then those from Object down to the class. */
#include "agent/requests/field_names.h"

#include <string.h>

enum { LINEAGE_LIMIT = 256, STATIC_MODIFIER = 8 };

typedef struct {
    jvmtiEnv *jvmti;
    JNIEnv *jni;
    jclass list[LINEAGE_LIMIT]; /* the class, its superclasses, and then the interfaces */
    int classes, count;
} Lineage;

static void add_interfaces(Lineage *lineage, jclass class)
{
    JNIEnv *jni = lineage->jni;
    jint count = 0;
    jclass *interfaces = NULL;
    (*lineage->jvmti)->GetImplementedInterfaces(lineage->jvmti, class, &count, &interfaces);
    for (jint i = 0; i < count; i++) {
        int known = lineage->classes;
        while (known < lineage->count && !(*jni)->IsSameObject(jni, lineage->list[known], interfaces[i]))
            known++;
        if (known == lineage->count && lineage->count < LINEAGE_LIMIT)
            lineage->list[lineage->count++] = interfaces[i];
    }
    (*lineage->jvmti)->Deallocate(lineage->jvmti, (unsigned char *)interfaces);
}

typedef struct {
    jint index;       /* wanted, or -1 */
    const char *name; /* likewise, or NULL */
    jclass owner;
    jfieldID field;
} Search;

static bool has_name(jvmtiEnv *jvmti, jclass class, jfieldID field, const char *wanted)
{
    char *name = NULL;
    bool is_same =
        wanted && !(*jvmti)->GetFieldName(jvmti, class, field, &name, NULL, NULL) && strcmp(name, wanted) == 0;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    return is_same;
}

/* Call it in a local frame. */
static bool search_fields(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, Search *search)
{
    Lineage lineage = { jvmti, jni };
    for (; class && lineage.count < LINEAGE_LIMIT; class = (*jni)->GetSuperclass(jni, class))
        lineage.list[lineage.count++] = class;
    lineage.classes = lineage.count;
    for (int i = 0; i < lineage.count; i++)
        add_interfaces(&lineage, lineage.list[i]);
    for (jint i = lineage.count - 1, index = 0; i >= 0 && !search->field; i--) {
        jint count = 0;
        jfieldID *fields = NULL;
        (*jvmti)->GetClassFields(jvmti, lineage.list[i], &count, &fields);
        for (jint each = 0; each < count && !search->field; each++, index++)
            if (i < lineage.classes &&
                (index == search->index || has_name(jvmti, lineage.list[i], fields[each], search->name)))
                *search = (Search){ index, .owner = lineage.list[i], .field = fields[each] };
        (*jvmti)->Deallocate(jvmti, (unsigned char *)fields);
    }
    return search->field != NULL;
}

char *field_name_at(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, jint index, bool is_static)
{
    if ((*jni)->PushLocalFrame(jni, 4 * LINEAGE_LIMIT) != JNI_OK)
        return NULL;
    Search search = { index };
    char *name = NULL, *type = NULL;
    jint modifiers = 0;
    if (search_fields(jvmti, jni, class, &search)) {
        (*jvmti)->GetFieldModifiers(jvmti, search.owner, search.field, &modifiers);
        (*jvmti)->GetFieldName(jvmti, search.owner, search.field, NULL, &type, NULL);
    }
    if (type && (*type == 'L' || *type == '[') && ((modifiers & STATIC_MODIFIER) != 0) == is_static)
        (*jvmti)->GetFieldName(jvmti, search.owner, search.field, &name, NULL, NULL);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)type);
    (*jni)->PopLocalFrame(jni, NULL);
    return name;
}

jint field_index_of(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, const char *name)
{
    if ((*jni)->PushLocalFrame(jni, 4 * LINEAGE_LIMIT) != JNI_OK)
        return -1;
    Search search = { -1, name };
    search_fields(jvmti, jni, class, &search);
    (*jni)->PopLocalFrame(jni, NULL);
    return search.index;
}
