#include "agent/virtual/containers.h"

#include "agent/core/java_lookup.h"
#include "agent/core/java_threads.h"
#include "agent/core/system.h"
#include "agent/virtual/hash_sets.h"

#define SET "Ljava/util/Set;"
#define SCOPE "Ljdk/internal/vm/StackableScope;"

enum { CONTAINER_LIMIT = 512, FEWEST_OF_A_SET = 4, NESTING_LIMIT = 8 };

/* A field of a class that the application may never use. */
typedef struct {
    const char *class_name, *name, *type;
    bool is_static, was_tried;
    jclass class;
    jfieldID id;
} LateField;

enum { REGISTRY, ROOT, PER_TASK, POOL, FLOCK, FLOCK_THREADS, SCOPES, OUTER_SCOPE, REFERENT, FIELD_COUNT };

static LateField fields[FIELD_COUNT] = {
    [REGISTRY] = { "jdk.internal.vm.ThreadContainers", "CONTAINER_REGISTRY", SET, true },
    [ROOT] = { "jdk.internal.vm.ThreadContainers$RootContainer$TrackingRootContainer", "VTHREADS", SET, true },
    [PER_TASK] = { "java.util.concurrent.ThreadPerTaskExecutor", "threads", SET },
    [POOL] = { "jdk.internal.vm.SharedThreadContainer", "virtualThreads", SET },
    [FLOCK] = { "jdk.internal.misc.ThreadFlock$ThreadContainerImpl", "flock", "Ljdk/internal/misc/ThreadFlock;" },
    [FLOCK_THREADS] = { "jdk.internal.misc.ThreadFlock", "threads", SET },
    [SCOPES] = { "java.lang.Thread", "headStackableScopes", SCOPE },
    [OUTER_SCOPE] = { "jdk.internal.vm.StackableScope", "previous", SCOPE },
    [REFERENT] = { "java.lang.ref.Reference", "referent", "Ljava/lang/Object;" },
};

typedef struct {
    ContainerVisit *visit;
    int nesting;
    double threads;
    bool met_platform_thread;
} Walk;

static void resolve(JNIEnv *jni, LateField *field)
{
    if (!field->class && !field->was_tried)
        field->was_tried = !(field->class = java_lookup_class(jni, field->class_name));
    if (field->was_tried || !java_lookup_is_initialised(jni, field->class))
        return;
    field->id =
        (field->is_static ? java_lookup_static : java_lookup_field)(jni, field->class, field->name, field->type);
    field->was_tried = true;
}

/* NULL if the object has no such field. */
static jobject value_of(JNIEnv *jni, jobject object, int index)
{
    const LateField *field = &fields[index];
    if (field->id && field->is_static)
        return (*jni)->GetStaticObjectField(jni, field->class, field->id);
    return field->id && object && (*jni)->IsInstanceOf(jni, object, field->class)
               ? (*jni)->GetObjectField(jni, object, field->id)
               : NULL;
}

static void visit_thread(JNIEnv *jni, jobject thread, double stands_for, void *context);

static void visit_threads(JNIEnv *jni, jobject set, double stands_for, Walk *walk)
{
    ContainerVisit *visit = walk->visit;
    SetSample sample = { visit->chance * stands_for, FEWEST_OF_A_SET, visit->is_thorough, &visit->random,
                         visit->newest_id };
    bool was_met = walk->met_platform_thread;
    walk->met_platform_thread = false;
    uint32_t size = hash_set_visit(jni, set, sample, stands_for, visit_thread, walk);
    walk->threads += walk->met_platform_thread ? 0 : stands_for * size;
    walk->met_platform_thread = was_met;
}

static void visit_container(JNIEnv *jni, jobject container, double stands_for, Walk *walk)
{
    jobject set = value_of(jni, container, POOL);
    set = set ? set : value_of(jni, container, PER_TASK);
    set = set ? set : value_of(jni, value_of(jni, container, FLOCK), FLOCK_THREADS);
    if (set)
        visit_threads(jni, set, stands_for, walk);
}

/* The containers of structured concurrency are known only to the threads that own them. */
static void visit_scopes(JNIEnv *jni, jobject owner, double stands_for, Walk *walk)
{
    if (!fields[FLOCK].id || walk->nesting == NESTING_LIMIT || (*jni)->PushLocalFrame(jni, 4 * NESTING_LIMIT) != JNI_OK)
        return;
    walk->nesting++;
    jobject scope = value_of(jni, owner, SCOPES);
    for (int step = 0; scope && step < NESTING_LIMIT; step++, scope = value_of(jni, scope, OUTER_SCOPE))
        if ((*jni)->IsInstanceOf(jni, scope, fields[FLOCK].class))
            visit_container(jni, scope, stands_for, walk);
    walk->nesting--;
    (*jni)->PopLocalFrame(jni, NULL);
}

static void visit_thread(JNIEnv *jni, jobject thread, double stands_for, void *context)
{
    Walk *walk = context;
    if (walk->visit->visit(jni, thread, stands_for, walk->visit->context))
        visit_scopes(jni, thread, stands_for, walk);
    else
        walk->met_platform_thread = true;
}

static void visit_platform_thread(JNIEnv *jni, jthread thread, void *walk)
{
    visit_scopes(jni, thread, 1, walk);
}

static void visit_registered(JNIEnv *jni, jobject reference, double stands_for, void *walk)
{
    if ((*jni)->PushLocalFrame(jni, 4) != JNI_OK)
        return;
    visit_container(jni, value_of(jni, reference, REFERENT), stands_for, walk);
    (*jni)->PopLocalFrame(jni, NULL);
}

double containers_visit(JNIEnv *jni, ContainerVisit *visit)
{
    for (LateField *field = fields; field < fields + FIELD_COUNT; field++)
        resolve(jni, field);
    Walk walk = { visit };
    visit_threads(jni, value_of(jni, NULL, ROOT), 1, &walk);
    SetSample sample = { 0, visit->is_thorough ? SET_VISIT_LIMIT / 2 : CONTAINER_LIMIT, visit->is_thorough,
                         &visit->random };
    hash_set_visit(jni, value_of(jni, NULL, REGISTRY), sample, 1, visit_registered, &walk);
    if (fields[FLOCK].id)
        java_threads_for_each(jni, visit_platform_thread, &walk);
    (*jni)->ExceptionClear(jni);
    return walk.threads;
}
