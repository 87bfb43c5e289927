#include "agent/core/system.h"
#include "agent/protocol.h"
#include "agent/requests/field_names.h"
#include "agent/requests/heap_objects.h"
#include "agent/requests/path_walk.h"
#include "agent/requests/tagged_classes.h"

#include <stdlib.h>
#include <string.h>

enum { LAST_LINKS = 24 };

static bool is_leaf(const TaggedClasses *classes, jint position)
{
    static const char *const leaves[] = {
        "[B", "[C", "[I", "[J", "Ljava/lang/String;", "Ljava/lang/Integer;", "Ljava/lang/Long;"
    };
    for (size_t i = 0; i < sizeof leaves / sizeof *leaves; i++)
        if (tagged_class_is(classes, position, leaves[i]))
            return true;
    return false;
}

static bool is_the_applications(const TaggedClasses *classes, jint position)
{
    jvmtiEnv *jvmti = classes->jvmti;
    char *signature = NULL;
    (*jvmti)->GetClassSignature(jvmti, classes->list[position - 1], &signature, NULL);
    bool is_own = signature && *signature == 'L' && strncmp(signature, "Ljava/", strlen("Ljava/")) != 0;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return is_own;
}

/* A soft reference keeps its object until memory is short, so only the others are not followed. */
static bool describe_classes(const TaggedClasses *classes, JNIEnv *jni, const char *signature, WalkedClass *walked)
{
    jclass any = (*jni)->FindClass(jni, "java/lang/ref/Reference");
    jclass soft = any ? (*jni)->FindClass(jni, "java/lang/ref/SoftReference") : NULL;
    bool is_found = false, wants_text = strcmp(signature, "[B") == 0 || strcmp(signature, "[C") == 0;
    walked[0].weak_field = NO_FIELD;
    for (jint position = 1; position <= classes->count; position++) {
        jclass class = classes->list[position - 1];
        bool is_weak = soft && (*jni)->IsAssignableFrom(jni, class, any) && !(*jni)->IsAssignableFrom(jni, class, soft);
        bool is_wanted = tagged_class_is(classes, position, signature);
        walked[position] = (WalkedClass){ is_wanted, !is_wanted && !wants_text && is_leaf(classes, position),
                                          is_the_applications(classes, position),
                                          is_weak ? field_index_of(classes->jvmti, jni, class, "referent") : NO_FIELD };
        is_found |= is_wanted;
    }
    return is_found;
}

static void write_link(const TaggedClasses *classes, JNIEnv *jni, const Path *path, const Path *next, PathLink link,
                       Reply *reply)
{
    jvmtiEnv *jvmti = classes->jvmti;
    jclass class = path->class ? classes->list[path->class - 1] : NULL;
    char *signature = NULL;
    char *field =
        class && next && next->field != NO_FIELD ? field_name_at(jvmti, jni, class, next->field, !path->parent) : NULL;
    if (class)
        (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    link.signature_bytes = (uint16_t)(signature ? strnlen(signature, CLASS_NAME_LIMIT) : 0);
    link.field_bytes = (uint16_t)(field ? strnlen(field, CLASS_NAME_LIMIT) : 0);
    reply_append(reply, &link, sizeof link);
    reply_append(reply, signature, link.signature_bytes);
    reply_append(reply, field, link.field_bytes);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)field);
}

/* Of a long one, the root and the last links. */
static void write_path(const TaggedClasses *classes, JNIEnv *jni, const Path *paths, uint32_t number, Reply *reply)
{
    const Path *last[LAST_LINKS], *first = NULL, *root = &paths[number];
    uint32_t count = 0;
    for (; root->parent; first = root, root = &paths[root->parent])
        if (count < LAST_LINKS)
            last[count++] = root;
    reply_append(reply, &(CountedPath){ paths[number].instances, count ? count + 1 : 0 }, sizeof(CountedPath));
    if (count)
        write_link(classes, jni, root, first, (PathLink){ (uint16_t)root->field }, reply);
    for (uint32_t i = count; i-- > 0;)
        write_link(classes, jni, last[i], i ? last[i - 1] : NULL,
                   (PathLink){ .is_after_gap = i == count - 1 && last[i] != first }, reply);
}

static void write_commonest(const TaggedClasses *classes, JNIEnv *jni, PathWalk *walk, uint64_t limit, Reply *reply)
{
    for (uint32_t i = 0; i < walk->path_count; i++)
        reply->argument += walk->paths[i].instances;
    for (; limit > 0; limit--) {
        uint32_t most = 0;
        for (uint32_t i = 1; i < walk->path_count; i++)
            most = walk->paths[i].instances > walk->paths[most].instances ? i : most;
        if (walk->paths[most].instances == 0)
            return;
        write_path(classes, jni, walk->paths, most, reply);
        walk->paths[most].instances = 0;
    }
}

jvmtiError heap_paths(JNIEnv *jni, const char *signature, uint64_t limit, Reply *reply)
{
    TaggedClasses classes;
    jvmtiError error = tagged_classes_open(&classes, jni, false);
    PathWalk walk = { calloc((size_t)classes.count + 1, sizeof(WalkedClass)), (uint32_t)classes.count };
    error = error || walk.classes ? error : JVMTI_ERROR_OUT_OF_MEMORY;
    if (!error && !describe_classes(&classes, jni, signature, walk.classes))
        reply->argument = NO_SUCH_CLASS;
    else if (!error && !(error = path_walk(classes.jvmti, &walk)))
        write_commonest(&classes, jni, &walk, smaller(limit, LISTING_LIMIT), reply);
    free(walk.classes);
    free(walk.paths);
    tagged_classes_close(&classes);
    return error;
}
