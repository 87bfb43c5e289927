/* A JNI library that leaks through each function of malloc's family, waits for mutexes, forks, and loads a plugin. */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK_BYTES = 48 << 10, WAYS = 5, ALIGNMENT = 256, HOLDING_MICROSECONDS = 5000, CHILDS_BLOCKS = 64 };
enum { USED_OF_RESERVED = 100 << 20 };

static void **kept;
static void *volatile escape;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;

static jlong now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Each caller has a frame of its own. */
__attribute__((always_inline)) static inline void *allocate(int way)
{
    void *block = NULL;
    switch (way) {
    case 0:
        return malloc(BLOCK_BYTES);
    case 1:
        return calloc(BLOCK_BYTES / ALIGNMENT, ALIGNMENT);
    case 2:
        escape = malloc(BLOCK_BYTES / 2);
        return realloc(escape, BLOCK_BYTES); // NOLINT(clang-analyzer-unix.Malloc): it is meant to leak
    case 3:
        return aligned_alloc(ALIGNMENT, BLOCK_BYTES);
    default:
        return posix_memalign(&block, ALIGNMENT, BLOCK_BYTES) == 0 ? block : NULL;
    }
}

__attribute__((noinline)) static void leaky_keep(int way)
{
    void **block = allocate(way);
    *block = (void *)kept;
    kept = block;
}

__attribute__((noinline)) static void leaky_drop(int way)
{
    escape = allocate(way);
    free(escape);
    escape = NULL;
}

JNIEXPORT jlong JNICALL Java_Leaks_leak(JNIEnv *jni, jclass class, jlong bytes)
{
    (void)jni, (void)class;
    for (jlong i = 0; i < bytes / BLOCK_BYTES; i++) {
        leaky_keep((int)(i % WAYS));
        leaky_drop((int)(i % WAYS));
    }
    return bytes / BLOCK_BYTES * BLOCK_BYTES;
}

JNIEXPORT void JNICALL Java_Leaks_freeAll(JNIEnv *jni, jclass class)
{
    (void)jni, (void)class;
    for (void **block; (block = kept); free((void *)block))
        kept = (void **)*block;
}

/* Returns the picoseconds of one. */
JNIEXPORT jlong JNICALL Java_Leaks_pairs(JNIEnv *jni, jclass class, jint count)
{
    (void)jni, (void)class;
    jlong began = now();
    for (jint i = 0; i < count; i++) {
        escape = malloc(16 + (size_t)i % 8 * 16);
        free(escape);
    }
    return (now() - began) * 1000 / (count + !count);
}

static void *hold(void *rounds)
{
    for (jint i = 0; i < *(jint *)rounds; i++) {
        (void)(i % 2 ? pthread_rwlock_wrlock(&shared) : pthread_mutex_lock(&mutex));
        pthread_barrier_wait(&both);
        usleep(HOLDING_MICROSECONDS);
        (void)(i % 2 ? pthread_rwlock_unlock(&shared) : pthread_mutex_unlock(&mutex));
        pthread_barrier_wait(&both);
    }
    return NULL;
}

__attribute__((noinline)) static jlong leaky_wait(jint round)
{
    jlong began = now();
    (void)(round % 2 ? pthread_rwlock_rdlock(&shared) : pthread_mutex_lock(&mutex));
    jlong waited = now() - began;
    (void)(round % 2 ? pthread_rwlock_unlock(&shared) : pthread_mutex_unlock(&mutex));
    return waited;
}

JNIEXPORT jlong JNICALL Java_Leaks_contend(JNIEnv *jni, jclass class, jint rounds)
{
    (void)jni, (void)class;
    pthread_t holder;
    jlong waited = 0;
    if (pthread_barrier_init(&both, NULL, 2) != 0 || pthread_create(&holder, NULL, hold, &rounds) != 0)
        return 0;
    for (jint i = 0; i < rounds; i++) {
        pthread_barrier_wait(&both);
        waited += leaky_wait(i);
        pthread_barrier_wait(&both);
    }
    pthread_join(holder, NULL);
    pthread_barrier_destroy(&both);
    return waited;
}

/* Returns how many children have ended well. */
JNIEXPORT jint JNICALL Java_Leaks_forks(JNIEnv *jni, jclass class, jint count)
{
    jint fine = 0;
    for (jint i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            Java_Leaks_leak(jni, class, (jlong)CHILDS_BLOCKS * BLOCK_BYTES);
            Java_Leaks_freeAll(jni, class);
            _exit(0);
        }
        int status = -1;
        fine += child > 0 && waitpid(child, &status, 0) == child && status == 0;
    }
    return fine;
}

/* The plugin is a copy of this library. */
JNIEXPORT jint JNICALL Java_Leaks_usePlugin(JNIEnv *jni, jclass class, jstring path)
{
    const char *text = (*jni)->GetStringUTFChars(jni, path, NULL);
    void *plugin = dlopen(text, RTLD_LAZY);
    (*jni)->ReleaseStringUTFChars(jni, path, text);
    if (!plugin)
        return 0;
    jlong (*pairs)(JNIEnv *, jclass, jint) = NULL;
    *(void **)&pairs = dlsym(plugin, "Java_Leaks_pairs");
    pairs(jni, class, CHILDS_BLOCKS * ALIGNMENT);
    return dlclose(plugin) == 0;
}

/* Returns the bytes of it that are resident. */
JNIEXPORT jlong JNICALL Java_Leaks_reserve(JNIEnv *jni, jclass class, jlong bytes)
{
    (void)jni, (void)class;
    void *room = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return 0;
    memset(room, 1, USED_OF_RESERVED);
    return USED_OF_RESERVED;
}
