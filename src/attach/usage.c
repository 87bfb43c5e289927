#include "attach/usage.h"

#include "attach/process.h"
#include "base/clock.h"

/* The kernel adds up all threads for it, which takes milliseconds when there are thousands. */
enum { SPACING_OVER_COST = 2000 };

double usage_in_cores(Usage *usage, int proc)
{
    int64_t now = clock_now();
    if (now < usage->fresh_until)
        return MAX(usage->cores, 1);
    int64_t before = clock_thread_cpu();
    g_auto(GStrv) fields = process_read_stat(proc);
    int64_t cpu_time = process_cpu_time(fields);
    usage->fresh_until = now + (clock_thread_cpu() - before) * SPACING_OVER_COST;
    if (usage->read_at && now > usage->read_at)
        usage->cores = (double)(cpu_time - usage->cpu_time) / (double)(now - usage->read_at);
    usage->read_at = now;
    usage->cpu_time = cpu_time;
    return MAX(usage->cores, 1);
}
