#include "agent/requests/changed_classes.h"

#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/requests/probe_calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t id; /* 0 while free; also the class's tag */
    jweak class;
    uint64_t original_hash;
    char *file;
    size_t file_bytes;
    bool changed, stale, listed;
} Entry;

/* The mutex guards what the callbacks read. It is not held during any call that can wait for a safepoint. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Entry entries[CHANGED_CLASS_LIMIT];
static char *watched;
static size_t watched_bytes;
static JNIEnv *fetcher;
static uint64_t fetched_id;
static Reply *fetched;

/* An environment of its own keeps these events and tags apart from the samplers'. */
static jvmtiEnv *jvmti;
static bool started;

static Entry *entry_of(uint64_t id)
{
    Entry *entry = &entries[id % CHANGED_CLASS_LIMIT];
    return id && entry->id == id ? entry : NULL;
}

static bool matches(const char *pattern, const char *text)
{
    for (const char *after_star = NULL, *resume = NULL; *text || *pattern == '*';) {
        if (*pattern == '*') {
            resume = text;
            after_star = ++pattern;
        } else if (*pattern == *text) {
            pattern++, text++;
        } else if (!after_star) {
            return false;
        } else {
            text = ++resume;
            pattern = after_star;
        }
    }
    return !*pattern;
}

/* Returns the signature, to be deallocated, if the class is watched. */
static char *signature_if_watched(jclass class)
{
    char *signature = NULL;
    bool found = false;
    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return NULL;
    pthread_mutex_lock(&mutex);
    for (size_t at = 0; at < watched_bytes && !found; at += strlen(watched + at) + 1)
        found = matches(watched + at, signature);
    pthread_mutex_unlock(&mutex);
    /* JDK 8 calls the classes of lambdas modifiable, and crashes when they are. */
    if (found && !strstr(signature, "$$Lambda"))
        return signature;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return NULL;
}

/* While no class is announced, the sidecar is told this often that there may be new ones. */
#define DEAF_PERIOD (5 * SECOND)

static pthread_mutex_t event_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool watches_classes, hears_classes;

static void JNICALL on_class_prepare(jvmtiEnv *own, JNIEnv *jni, jthread thread, jclass class)
{
    (void)jni, (void)thread;
    char *signature = signature_if_watched(class);
    if (signature) {
        probe_calls_announce_classes();
        (*own)->Deallocate(own, (unsigned char *)signature);
    }
}

static uint64_t hash_file(const unsigned char *file, size_t bytes)
{
    uint64_t hash = bytes;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ file[i]) * 0x100000001b3;
    return hash;
}

/* Returns the file that the class is to get, or NULL for the one that was offered. Needs the mutex. */
static const char *choose_file(JNIEnv *jni, Entry *entry, const unsigned char *offered, size_t *bytes)
{
    /* A class of another name makes the JVM give up before it has changed anything. */
    static const char other_class[] = "\xca\xfe\xba\xbe\0\0\0\x34\0\x05"
                                      "\x01\0\x11sidelight/Nothing\x07\0\x01\x01\0\x10java/lang/Object\x07\0\x03"
                                      "\0\x30\0\x02\0\x04\0\0\0\0\0\0\0\0";
    uint64_t hash = hash_file(offered, *bytes);
    if (jni == fetcher && entry->id == fetched_id) {
        reply_append(fetched, offered, *bytes);
        entry->original_hash = hash;
        entry->stale = false;
        *bytes = sizeof other_class - 1;
        return other_class;
    }
    if (hash != entry->original_hash) {
        entry->stale = true;
        probe_calls_announce_classes();
        return NULL;
    }
    entry->changed = entry->changed || entry->file;
    *bytes = entry->file_bytes;
    return entry->file;
}

/* The first change in a module makes the JVM run Java code, and a class that this loads is offered as if it were the
 * one being changed. Another file in its place would break that code for good. */
static bool has_name(jclass class, const char *name)
{
    char *signature = NULL;
    if (!name || (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return false;
    bool same = strlen(signature) == strlen(name) + strlen("L;") && memcmp(signature + 1, name, strlen(name)) == 0;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return same;
}

static void JNICALL on_class_file(jvmtiEnv *own, JNIEnv *jni, jclass class, jobject loader, const char *name,
                                  jobject domain, jint length, const unsigned char *offered, jint *new_length,
                                  unsigned char **new_file)
{
    (void)loader, (void)domain;
    jlong id = 0;
    if (!class || (*own)->GetTag(own, class, &id) != JVMTI_ERROR_NONE || id == 0 || !has_name(class, name))
        return;
    size_t bytes = (size_t)length;
    pthread_mutex_lock(&mutex);
    Entry *entry = entry_of((uint64_t)id);
    const char *chosen = entry ? choose_file(jni, entry, offered, &bytes) : NULL;
    char *copy = chosen ? malloc(bytes) : NULL;
    if (copy)
        memcpy(copy, chosen, bytes);
    pthread_mutex_unlock(&mutex);
    if (copy && (*own)->Allocate(own, (jlong)bytes, new_file) == JVMTI_ERROR_NONE) {
        memcpy(*new_file, copy, bytes);
        *new_length = (jint)bytes;
    }
    free(copy);
}

static void hear_classes(void)
{
    bool is_wanted = watches_classes && !agent.spares_virtual_threads;
    if (is_wanted != hears_classes)
        (*jvmti)->SetEventNotificationMode(jvmti, is_wanted ? JVMTI_ENABLE : JVMTI_DISABLE, JVMTI_EVENT_CLASS_PREPARE,
                                           NULL);
    hears_classes = is_wanted;
}

static void switch_events(bool on)
{
    pthread_mutex_lock(&event_mutex);
    watches_classes = on;
    hear_classes();
    pthread_mutex_unlock(&event_mutex);
    (*jvmti)->SetEventNotificationMode(jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK,
                                       NULL);
}

void changed_classes_spare_virtual_threads(uint64_t now)
{
    static uint64_t announce_at;
    pthread_mutex_lock(&event_mutex);
    bool has_been_deaf = watches_classes && !hears_classes;
    hear_classes();
    if (has_been_deaf && (now >= announce_at || hears_classes)) {
        probe_calls_announce_classes();
        announce_at = now + DEAF_PERIOD;
    }
    pthread_mutex_unlock(&event_mutex);
}

jvmtiEnv *changed_classes_environment(void)
{
    return jvmti;
}

jvmtiError changed_classes_start(void)
{
    static const jvmtiCapabilities to_change_classes = { .can_retransform_classes = 1, .can_tag_objects = 1 };
    if (!jvmti && (*agent.vm)->GetEnv(agent.vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JVMTI_ERROR_NOT_AVAILABLE;
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &to_change_classes);
    jvmtiEventCallbacks callbacks = { .ClassPrepare = on_class_prepare, .ClassFileLoadHook = on_class_file };
    started = !error && (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) == JVMTI_ERROR_NONE;
    return error;
}

static void replace_bytes(char **held, size_t *held_bytes, char *bytes, size_t length)
{
    pthread_mutex_lock(&mutex);
    free(*held);
    *held = bytes;
    *held_bytes = length;
    pthread_mutex_unlock(&mutex);
}

/* With the zero that follows them. NULL for none. */
static char *copy_of(const char *bytes, size_t length)
{
    char *copy = length ? malloc(length + 1) : NULL;
    return copy ? memcpy(copy, bytes, length + 1) : NULL;
}

static void forget(JNIEnv *jni, Entry *entry)
{
    replace_bytes(&entry->file, &entry->file_bytes, NULL, 0);
    jclass class = (*jni)->NewLocalRef(jni, entry->class);
    if (class && entry->changed)
        (*jvmti)->RetransformClasses(jvmti, 1, &class);
    if (class) {
        (*jvmti)->SetTag(jvmti, class, 0);
        (*jni)->DeleteLocalRef(jni, class);
    }
    (*jni)->DeleteWeakGlobalRef(jni, entry->class);
    pthread_mutex_lock(&mutex);
    *entry = (Entry){ 0 };
    pthread_mutex_unlock(&mutex);
}

static Entry *find_or_add(JNIEnv *jni, jclass class)
{
    static uint64_t serial;
    jlong tag = 0;
    (*jvmti)->GetTag(jvmti, class, &tag);
    Entry *entry = entry_of((uint64_t)tag);
    for (uint64_t index = 0; !entry && index < CHANGED_CLASS_LIMIT; index++) {
        if (entries[index].id)
            continue;
        Entry fresh = { .id = ++serial * CHANGED_CLASS_LIMIT + index, .class = (*jni)->NewWeakGlobalRef(jni, class) };
        if (!fresh.class)
            return NULL;
        pthread_mutex_lock(&mutex);
        *(entry = &entries[index]) = fresh;
        pthread_mutex_unlock(&mutex);
        (*jvmti)->SetTag(jvmti, class, (jlong)fresh.id);
    }
    return entry;
}

jclass changed_classes_find(JNIEnv *jni, uint64_t id)
{
    return entry_of(id) ? (*jni)->NewLocalRef(jni, entry_of(id)->class) : NULL;
}

uint64_t changed_classes_add(JNIEnv *jni, jclass class)
{
    const Entry *entry = find_or_add(jni, class);
    return entry ? entry->id : 0;
}

/* Returns false if there is no room for it. */
static bool list_class(JNIEnv *jni, jclass class, Reply *reply)
{
    char *signature = signature_if_watched(class);
    if (!signature)
        return true;
    jint status = 0;
    jboolean modifiable = JNI_FALSE;
    (*jvmti)->GetClassStatus(jvmti, class, &status);
    (*jvmti)->IsModifiableClass(jvmti, class, &modifiable);
    bool usable = modifiable && (status & JVMTI_CLASS_STATUS_PREPARED) && !(status & JVMTI_CLASS_STATUS_ERROR);
    Entry *entry = usable ? find_or_add(jni, class) : NULL;
    if (entry) {
        entry->listed = true;
        reply_append(reply, &(ListedClass){ entry->id, entry->stale, (uint32_t)strlen(signature) },
                     sizeof(ListedClass));
        reply_append(reply, signature, strlen(signature));
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    return entry || !usable;
}

/* The reply's argument is the number of classes that found no room. */
jvmtiError changed_classes_list(JNIEnv *jni, const char *patterns, size_t bytes, Reply *reply)
{
    char *copy = copy_of(patterns, bytes);
    if (!started || (bytes && !copy)) {
        free(copy);
        return JVMTI_ERROR_NOT_AVAILABLE;
    }
    replace_bytes(&watched, &watched_bytes, copy, bytes);
    if (bytes)
        switch_events(true);
    jint count = 0;
    jclass *classes = NULL;
    jvmtiError error = bytes ? (*jvmti)->GetLoadedClasses(jvmti, &count, &classes) : JVMTI_ERROR_NONE;
    if (error)
        return error;
    (void)(*jni)->EnsureLocalCapacity(jni, count + 16); /* -Xcheck:jni would warn otherwise */
    for (jint i = 0; i < count; i++) {
        reply->argument += !list_class(jni, classes[i], reply);
        (*jni)->DeleteLocalRef(jni, classes[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    for (Entry *entry = entries; entry < entries + CHANGED_CLASS_LIMIT; entry++) {
        if (entry->id && !entry->listed)
            forget(jni, entry);
        entry->listed = false;
    }
    if (!bytes)
        switch_events(false);
    return JVMTI_ERROR_NONE;
}

static void set_fetcher(JNIEnv *jni, uint64_t id, Reply *reply)
{
    pthread_mutex_lock(&mutex);
    fetcher = jni;
    fetched_id = id;
    fetched = reply;
    pthread_mutex_unlock(&mutex);
}

jvmtiError changed_classes_fetch(JNIEnv *jni, uint64_t id, Reply *reply)
{
    jclass class = changed_classes_find(jni, id);
    if (!class)
        return JVMTI_ERROR_INVALID_CLASS;
    replace_bytes(&entry_of(id)->file, &entry_of(id)->file_bytes, NULL, 0);
    set_fetcher(jni, id, reply);
    jvmtiError error = (*jvmti)->RetransformClasses(jvmti, 1, &class);
    set_fetcher(NULL, 0, NULL);
    return reply->length > 0 ? JVMTI_ERROR_NONE : error ? error : JVMTI_ERROR_INTERNAL;
}

jvmtiError changed_classes_stage(uint64_t id, const char *file, size_t bytes)
{
    Entry *entry = entry_of(id);
    if (!entry)
        return JVMTI_ERROR_INVALID_CLASS;
    char *copy = copy_of(file, bytes);
    replace_bytes(&entry->file, &entry->file_bytes, copy, copy ? bytes : 0);
    return copy || !bytes ? JVMTI_ERROR_NONE : JVMTI_ERROR_OUT_OF_MEMORY;
}

jvmtiError changed_classes_change(JNIEnv *jni, const uint64_t *ids, size_t count)
{
    static jclass classes[CHANGED_CLASS_LIMIT];
    jint found = 0;
    (void)(*jni)->EnsureLocalCapacity(jni, CHANGED_CLASS_LIMIT);
    for (size_t i = 0; i < smaller(count, CHANGED_CLASS_LIMIT); i++)
        if ((classes[found] = changed_classes_find(jni, ids[i])))
            found++;
    jvmtiError error = found ? (*jvmti)->RetransformClasses(jvmti, found, classes) : JVMTI_ERROR_NONE;
    for (size_t i = 0; i < smaller(count, CHANGED_CLASS_LIMIT) && !error; i++)
        if (entry_of(ids[i]))
            entry_of(ids[i])->changed = entry_of(ids[i])->file != NULL;
    return error;
}

void changed_classes_stop(JNIEnv *jni)
{
    if (!started || (*jni)->PushLocalFrame(jni, 32) != JNI_OK)
        return;
    /* One pause restores them all. */
    static uint64_t ids[CHANGED_CLASS_LIMIT];
    size_t count = 0;
    for (Entry *entry = entries; entry < entries + CHANGED_CLASS_LIMIT; entry++)
        if (entry->changed && changed_classes_stage(entry->id, NULL, 0) == JVMTI_ERROR_NONE)
            ids[count++] = entry->id;
    changed_classes_change(jni, ids, count);
    changed_classes_list(jni, NULL, 0, NULL);
    (*jni)->PopLocalFrame(jni, NULL);
    started = false;
}
