#include "cli/lacking_options.h"

#include <glib.h>
#include <string.h>

#define BETWEEN_FUNCTIONS "`sidelight start` and `stop` choose a time, and -I the stacks that have a function"
#define CHUNKS "a file has one chunk for each event; --loop makes a file for each stretch of time"

/* clang-format off */
const LackingOption lacking_options[] = {
    { "norm", 'n', false, LACK_NEEDLESS },
    { "dot", 0, false, LACK_NEEDLESS },

    { "lib", 'l', false, LACK_HARMLESS, "a native frame's library is its file in -o pprof" },
    { "log", 'L', true, LACK_HARMLESS, "the agent logs nothing, and `sidelight serve` has --log-level" },
    { "features", 'F', true, LACK_HARMLESS, "there is one way to walk stacks; -a marks the kind of each frame" },
    { "inverted", 0, false, LACK_HARMLESS, "each format has its own direction; --reverse starts stacks at the leaf" },
    { "sched", 0, false, LACK_HARMLESS, "-t shows each thread apart, and `ps -Lo comm,cls PID` its policy" },
    { "record-cpu", 0, false, LACK_HARMLESS, "samples do not know their processor; `perf record --sample-cpu` does" },
    { "proc", 0, true, LACK_HARMLESS,
      "other processes are not watched; `sidelight memory` shows this one, and pidstat all" },
    { "tlab", 0, false, LACK_HARMLESS, "-e alloc chooses its own way to sample, on JDK 8 too" },
    { "nobatch", 0, false, LACK_HARMLESS, "each wall sample is a profiler.WallClockSample of its own" },
    { "signal", 0, true, LACK_HARMLESS, "the agent takes only a signal that nothing else handles" },
    { "clock", 0, true, LACK_HARMLESS, "times are always from the monotonic clock" },
    { "memlimit", 0, true, LACK_HARMLESS,
      "stacks are kept outside the JVM; -b sets the memory that is shared with it" },
    { "ratelimit", 0, true, LACK_HARMLESS,
      "-i, --alloc and --lock sample less, and the setting budget bounds the cost" },
    { "chunksize", 0, true, LACK_HARMLESS, CHUNKS },
    { "chunktime", 0, true, LACK_HARMLESS, CHUNKS },
    { "jfropts", 0, true, LACK_HARMLESS,
      "a recording is always kept outside the JVM until it is written; -o jfr asks for one" },
    { "libpath", 0, true, LACK_HARMLESS,
      "the agent is put into the JVM's container by itself; `sidelight agent DIR` writes it out" },
    { "fdtransfer", 0, false, LACK_HARMLESS,
      "-e cpu needs no perf events; for kernel frames, give the JVM CAP_PERFMON" },

    { "ttsp", 0, false, LACK_REFUSED,
      "`sidelight pauses` lists the long safepoints, and -Xlog:safepoint the time to reach each" },
    { "begin", 0, true, LACK_REFUSED, BETWEEN_FUNCTIONS },
    { "end", 0, true, LACK_REFUSED, BETWEEN_FUNCTIONS },
    { "nostop", 0, false, LACK_REFUSED, BETWEEN_FUNCTIONS },
    { "filter", 0, true, LACK_REFUSED, "--thread chooses threads by their names, not by their ids" },
    { "target-cpu", 0, true, LACK_REFUSED, "--thread chooses threads, and `perf record -C` a processor" },
    { "jfrsync", 0, true, LACK_REFUSED, "run `jcmd PID JFR.start` beside it, and join the two files with cat" },
    { 0 },
};

static const struct {
    const char *name, *advice;
} actions[] = {
    { "metrics", "a sidecar serves its own at /metrics" },
    { "load", "`jcmd PID JVMTI.agent_load` loads an agent" },
    { "jcmd", "the JDK's jcmd does that" },
    { "threaddump", "`jcmd PID Thread.print` does that, and so does a sidecar's /debug/pprof/threads?debug=2" },
    { "dumpheap", "`jcmd PID GC.heap_dump` does that, and `sidelight heap --paths` shows what keeps objects alive" },
    { "inspectheap", "`sidelight heap --exact` counts the objects of each class" },
};
/* clang-format on */

const char *lacking_action_advice(const char *action)
{
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (strcmp(action, actions[i].name) == 0)
            return actions[i].advice;
    return NULL;
}
