#include "config/lacking_events.h"

#include "base/error.h"
#include "base/text.h"
#include "config/events.h"

#define ANY_FUNCTION "the CPU and wall profiles show the time in it, as with -I NAME; `perf probe` counts its calls"

/* The first whose regular expression matches the whole name applies. */
static const struct {
    const char *pattern, *advice;
} lacking[] = {
    { "malloc|calloc|realloc|free|posix_memalign|aligned_alloc", "nativemem samples malloc and its kin" },
    { "mmap|mmap64|munmap|mprotect|brk|sbrk",
      "`sidelight memory` shows the mappings, and page-faults what touches them" },
    { "pthread_(mutex|rwlock)_\\w+", "nativelock samples the waits for those locks" },
    { "Java_java_lang_Throwable_fillInStackTrace", "exceptions samples where they are made" },
    { "JVM_StartThread", "java.lang.Thread.start as the event counts what starts threads" },
    { "VMThread::execute|SafepointSynchronize::\\w+", "`sidelight pauses` lists the safepoints" },
    { "G1CollectedHeap::humongous_obj_allocate", "alloc samples every large object" },
    { "(L1|LLC|[di]TLB)-[\\w-]+", "cache-misses and cache-references are the nearest; `perf record` has it" },
    { "branch-instructions|branches", "branch-misses and instructions are the nearest; `perf record` has it" },
    { "(bus|ref|cpu)-cycles", "cycles is the nearest" },
    { "r[0-9a-f]{2,}|\\w+/.*(/|=.*)", "it has no raw counters of the processor; `perf record` has them" },
    { "\\w+::.*|(JVM|Java)_\\w+|mem(cpy|move|set|cmp)|str(cmp|len|cpy)", ANY_FUNCTION },
    { "\\w+:.*", "it sets no tracepoints, probes or breakpoints in the kernel; `perf record` and bpftrace do" },
};

const char *lacking_event_advice(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lacking); i++) {
        g_autofree char *whole = g_strconcat("^(", lacking[i].pattern, ")$", NULL);
        if (g_regex_match_simple(whole, name, G_REGEX_RAW, 0))
            return lacking[i].advice;
    }
    return NULL;
}

bool lacking_event_fail(const char *name, GError **error)
{
    const char *advice = lacking_event_advice(name), *meant = text_meant(name, event_names());
    if (advice)
        return fail(error, "Sidelight has no event \"%s\": %s", name, advice);
    if (meant)
        return fail(error, "unknown event \"%s\"; did you mean \"%s\"? `sidelight list` shows them", name, meant);
    return fail(error, "unknown event \"%s\"; `sidelight list` shows them. A native function is none: " ANY_FUNCTION,
                name);
}
