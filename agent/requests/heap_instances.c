#include "agent/core/system.h"
#include "agent/events/live.h"
#include "agent/protocol.h"
#include "agent/requests/heap_objects.h"
#include "agent/requests/tagged_classes.h"

#include <stdlib.h>

typedef struct {
    bool *is_wanted; /* by a class's tag */
    ListedInstance *largest;
    uint64_t limit, listed, instances;
} Listing;

/* Of two of one size, the one that has a stack tells more. */
static bool comes_before(const ListedInstance *a, const ListedInstance *b)
{
    return a->bytes > b->bytes || (a->bytes == b->bytes && a->object_id && !b->object_id);
}

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI's signature
static jint JNICALL on_object(jlong class_tag, jlong size, jlong *tag, jint length, void *context)
{
    Listing *listing = context;
    if (class_tag < 0 || !listing->is_wanted[class_tag])
        return JVMTI_VISIT_OBJECTS;
    ListedInstance instance = { (uint64_t)size, *tag < 0 ? (uint64_t) - *tag : 0, length };
    uint64_t place = listing->listed;
    for (; place > 0 && comes_before(&instance, &listing->largest[place - 1]); place--)
        listing->largest[place] = listing->largest[place - 1];
    listing->largest[place] = instance;
    listing->listed = smaller(listing->listed + 1, listing->limit);
    listing->instances++;
    return JVMTI_VISIT_OBJECTS;
}

/* A class keeps its own tag. */
static void tag_sampled(jobject object, uint64_t id, void *environment)
{
    jvmtiEnv *jvmti = environment;
    jlong tag = 0;
    if (!(*jvmti)->GetTag(jvmti, object, &tag) && tag == 0)
        (*jvmti)->SetTag(jvmti, object, -(jlong)id);
}

static jvmtiError list_instances(const TaggedClasses *classes, JNIEnv *jni, const char *signature, Listing *listing,
                                 Reply *reply)
{
    reply->argument = NO_SUCH_CLASS;
    for (jint position = 1; position <= classes->count; position++)
        if ((listing->is_wanted[position] = tagged_class_is(classes, position, signature)))
            reply->argument = 0;
    if (reply->argument == NO_SUCH_CLASS)
        return JVMTI_ERROR_NONE;
    live_for_each(jni, tag_sampled, classes->jvmti);
    jvmtiError error = (*classes->jvmti)
                           ->IterateThroughHeap(classes->jvmti, 0, NULL,
                                                &(jvmtiHeapCallbacks){ .heap_iteration_callback = on_object }, listing);
    reply->argument = listing->instances;
    reply_append(reply, listing->largest, listing->listed * sizeof *listing->largest);
    return error;
}

jvmtiError heap_instances(JNIEnv *jni, const char *signature, uint64_t limit, Reply *reply)
{
    TaggedClasses classes;
    jvmtiError error = tagged_classes_open(&classes, jni, false);
    Listing listing = { calloc((size_t)classes.count + 1, sizeof(bool)),
                        calloc(LISTING_LIMIT + 1, sizeof(ListedInstance)), smaller(limit, LISTING_LIMIT) };
    if (!error)
        error = listing.is_wanted && listing.largest ? list_instances(&classes, jni, signature, &listing, reply)
                                                     : JVMTI_ERROR_OUT_OF_MEMORY;
    free(listing.is_wanted);
    free(listing.largest);
    tagged_classes_close(&classes);
    return error;
}
