/* HotSpot keeps a stack of the objects that it has found, and tells of all references of one before it takes the next.
 * The first of those is to its class.
 *
 * The elements of a large array would need a tag each. So they begin a region, which lasts until an object from before
 * it comes off the stack. So does any object once half of the tags are taken. In a region, one path for each class
 * needs no tag. */
#include "agent/requests/path_walk.h"

#include "agent/core/system.h"

#include <stdlib.h>

enum { SLOT_BITS = 20, TAG_LIMIT = 1 << 18, LARGE_ARRAY = 1 << 14, LONGEST_ROUND = 16 };

typedef struct {
    PathWalk *out;
    uint32_t *slots; /* of the paths, by hash */
    uint32_t tags, present_path, elements;
    uint32_t regions, region; /* the second is 0 outside one */
} Walk;

static uint32_t find_path(Walk *walk, Path wanted)
{
    PathWalk *out = walk->out;
    uint64_t key = ((uint64_t)wanted.parent << 32 | wanted.class) * 31 + (uint32_t)wanted.field;
    for (uint32_t slot = spread_bits(key, SLOT_BITS);; slot++) {
        uint32_t *number = &walk->slots[slot % (1 << SLOT_BITS)];
        if (!*number && out->path_count == PATH_LIMIT)
            return NOT_TRACED;
        if (!*number)
            out->paths[ *number = out->path_count++] = wanted;
        const Path *path = &out->paths[*number];
        if (path->parent == wanted.parent && path->class == wanted.class && path->field == wanted.field)
            return *number;
    }
}

/* A list or a tree has one path, however long it is. So has a part that points back at its owner. The JDK's classes can
 * come twice in a path, as in a map of maps. */
static uint32_t extend(Walk *walk, uint32_t from, int32_t field, uint32_t class)
{
    const Path *paths = walk->out->paths, *last = &paths[from], *before = &paths[last->parent];
    if (from == NOT_TRACED || (last->parent && last->class == class))
        return from;
    if (before->parent && before->class == class && before->field == field &&
        paths[before->parent].class == last->class)
        return last->parent;
    for (uint32_t step = 0, earlier = last->parent;
         walk->out->classes[class].is_the_applications && step < LONGEST_ROUND && paths[earlier].parent;
         step++, earlier = paths[earlier].parent)
        if (paths[earlier].class == class)
            return earlier;
    return find_path(walk, (Path){ from, class, field });
}

/* Tags below zero are objects', with the region in which they were found. */
static jlong tag_of(const Walk *walk, uint32_t path)
{
    return ~(walk->region * ((jlong)1 << 32) | path);
}

static void begin_visit(Walk *walk, jlong *tag, uint32_t class)
{
    WalkedClass *own = &walk->out->classes[class];
    if (*tag < 0) {
        walk->region = ~*tag >> 32 == walk->region ? walk->region : 0;
        walk->present_path = (uint32_t) ~*tag;
        walk->tags--;
        *tag = 0;
    } else {
        walk->present_path = walk->region && own->region == walk->region ? own->path : NOT_TRACED;
    }
    walk->elements = 0;
    walk->out->paths[walk->present_path].instances += own->is_wanted;
}

static void remember(Walk *walk, jlong *tag, WalkedClass *class, uint32_t path)
{
    if (!walk->region && (walk->elements > LARGE_ARRAY || walk->tags >= TAG_LIMIT / 2))
        walk->region = ++walk->regions;
    if (walk->region && class->region != walk->region) {
        class->region = walk->region;
        class->path = path;
    }
    if (walk->region && class->path == path)
        return;
    if (walk->tags < TAG_LIMIT) {
        *tag = tag_of(walk, path);
        walk->tags++;
    } else {
        class->path = NOT_TRACED;
    }
}

static uint32_t class_of(const Walk *walk, jlong tag)
{
    return tag > 0 && tag <= walk->out->class_count ? (uint32_t)tag : 0;
}

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
                                 jlong referrer_class_tag, jlong size, jlong *tag, jlong *referrer_tag, jint length,
                                 void *context)
{
    (void)size, (void)length;
    Walk *walk = context;
    uint32_t class = class_of(walk, class_tag), referrer_class = class_of(walk, referrer_class_tag);
    if (kind == JVMTI_HEAP_REFERENCE_CLASS) {
        begin_visit(walk, referrer_tag, referrer_class);
        return JVMTI_VISIT_OBJECTS;
    }
    bool is_static = kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD, is_field = kind == JVMTI_HEAP_REFERENCE_FIELD;
    int32_t field = is_static || is_field ? info->field.index : NO_FIELD;
    WalkedClass *own = &walk->out->classes[class];
    if (*tag > 0)
        return JVMTI_VISIT_OBJECTS;
    if (*tag < 0 || own->is_leaf || (is_field && field == walk->out->classes[referrer_class].weak_field))
        return 0;
    uint32_t from = walk->present_path;
    if (!is_field && kind != JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT)
        from = find_path(walk, (Path){ 0, is_static ? class_of(walk, *referrer_tag) : 0, (int32_t)kind });
    walk->elements += kind == JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT;
    remember(walk, tag, own, extend(walk, from, field, class));
    return JVMTI_VISIT_OBJECTS;
}

jvmtiError path_walk(jvmtiEnv *jvmti, PathWalk *walk)
{
    Walk own = { walk, calloc(1 << SLOT_BITS, sizeof *own.slots) };
    walk->paths = calloc(PATH_LIMIT, sizeof *walk->paths);
    walk->path_count = 1;
    jvmtiError error =
        own.slots && walk->paths
            ? (*jvmti)->FollowReferences(jvmti, 0, NULL, NULL,
                                         &(jvmtiHeapCallbacks){ .heap_reference_callback = on_reference }, &own)
            : JVMTI_ERROR_OUT_OF_MEMORY;
    free(own.slots);
    return error;
}
