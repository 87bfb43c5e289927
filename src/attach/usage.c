#include "attach/usage.h"

#include "attach/process.h"
#include "base/clock.h"

double usage_in_cores(Usage *usage, int proc)
{
    int64_t now = clock_now(), cpu_time = process_cpu_time(proc);
    if (usage->read_at && now > usage->read_at)
        usage->cores = (double)(cpu_time - usage->cpu_time) / (double)(now - usage->read_at);
    usage->read_at = now;
    usage->cpu_time = cpu_time;
    return MAX(usage->cores, 1);
}
