/* Times the waits of libraries for pthread mutexes and read-write locks. A lock that is free costs only a try. */
#include "agent/core/frame_buffer.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/native/call_counts.h"
#include "agent/native/hook_capture.h"
#include "agent/native/imports.h"

#include <errno.h>
#include <unistd.h>

static _Atomic pid_t own_pid; /* 0 while it is off */

static void note_wait(uint64_t began)
{
    uint64_t ended = now_sigsafe(), waited = larger(ended - began, 1), interval = agent.intervals[SOURCE_NATIVELOCK];
    if (!caller_draws(waited, interval) || getpid() != own_pid || !state_enter_sigsafe())
        return;
    int error_number = errno;
    uint64_t weight = larger(waited, interval);
    hook_capture(&(SampleFacts){ SOURCE_NATIVELOCK, .weight = weight,
                                 .count = random_round_sigsafe(&(uint64_t){ ended }, (double)weight / (double)waited) },
                 NULL);
    frame_buffer_count_time_sigsafe(SOURCE_NATIVELOCK, ended);
    errno = error_number;
    state_leave_sigsafe();
}

/* Any other result of the try is what the real function would have given. */
#define DEFINE_HOOK(name, try_it, Type) \
    static int hooked_##name(Type *lock) /* NOLINT(bugprone-macro-parentheses) */ \
    { \
        call_counts_add(HOOKED_##name); \
        int result = try_it(lock); \
        if (result != EBUSY && result != EAGAIN) \
            return result; \
        uint64_t began = now_sigsafe(); \
        result = ((__typeof__(name) *)real_functions[HOOKED_##name])(lock); \
        note_wait(began); \
        return result; \
    }

DEFINE_HOOK(pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_t)
DEFINE_HOOK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_t)
DEFINE_HOOK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_t)

static uint32_t switch_to(JNIEnv *jni, bool on)
{
#define HOOK(name) [HOOKED_##name] = (AnyFunction *)hooked_##name,
    static AnyFunction *const hooks[HOOKED_FUNCTIONS] = { LOCK_FUNCTIONS(HOOK) };
    (void)jni;
    own_pid = on ? getpid() : 0;
    return imports_switch(FIRST_HOOKED_LOCK, HOOKED_FUNCTIONS, on ? hooks : NULL);
}

const SourceType nativelock_source = { .switch_to = switch_to };
