/* A library that calls back into Java, through JNI or through a function pointer. */
#include <jni.h>
#include <pthread.h>
#include <unistd.h>

typedef int Callback(int);

static volatile int sink;

__attribute__((noinline)) static int caller_inner(Callback *callback, int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink += callback(i);
    return sink;
}

int caller_outer(Callback *callback, int rounds)
{
    return caller_inner(callback, rounds) + sink;
}

/* As caller_outer(), but with no unwind table. */
__asm__(".text\n.globl caller_opaque\n.type caller_opaque, %function\ncaller_opaque:\n"
#ifdef __aarch64__
        "stp x29, x30, [sp, -16]!\nbl caller_outer\nldp x29, x30, [sp], 16\n"
#else
        "push %rbx\ncall caller_outer@PLT\npop %rbx\n"
#endif
        "ret\n.size caller_opaque, . - caller_opaque\n");

typedef struct {
    Callback *callback;
    int rounds;
} Order;

static void *caller_thread(void *data)
{
    const Order *order = data;
    sink += caller_outer(order->callback, order->rounds);
    return NULL;
}

int caller_in_thread(Callback *callback, int rounds)
{
    pthread_t thread;
    Order order = { callback, rounds };
    return pthread_create(&thread, NULL, caller_thread, &order) || pthread_join(thread, NULL);
}

__attribute__((noinline)) static void caller_by_jni(JNIEnv *jni, jclass class, jint rounds)
{
    jmethodID method = (*jni)->GetStaticMethodID(jni, class, "called", "(I)I");
    for (jint i = 0; i < rounds; i++)
        sink += (*jni)->CallStaticIntMethod(jni, class, method, i);
}

JNIEXPORT jint JNICALL Java_Callbacks_callByJni(JNIEnv *jni, jclass class, jint rounds)
{
    caller_by_jni(jni, class, rounds);
    return sink;
}

static void *attach_late(void *data)
{
    JavaVM *vm = data;
    JNIEnv *jni;
    usleep(250000);
    if ((*vm)->AttachCurrentThread(vm, (void **)&jni, NULL) != JNI_OK)
        return NULL;
    jclass class = (*jni)->FindClass(jni, "Callbacks");
    (*jni)->CallStaticVoidMethod(jni, class, (*jni)->GetStaticMethodID(jni, class, "rest", "()V"));
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

JNIEXPORT jint JNICALL Java_Callbacks_callFromLateThread(JNIEnv *jni, jclass class)
{
    (void)class;
    JavaVM *vm;
    pthread_t thread;
    return (*jni)->GetJavaVM(jni, &vm) || pthread_create(&thread, NULL, attach_late, vm) || pthread_join(thread, NULL);
}
