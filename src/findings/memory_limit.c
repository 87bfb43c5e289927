/* The check for a JVM that its container's memory limit is about to kill, or has. */
#include "findings/wording.h"

#define NEAR_SHARE 0.9

static double share_of_limit(const MemoryAccount *account)
{
    return account->limit ? (double)memory_account_resident(account) / (double)account->limit : 0;
}

static Region fastest_growing(const MemoryAccount *first, const MemoryAccount *peak)
{
    Region leader = 0;
    for (Region region = 0; region < REGION_COUNT; region++)
        if (peak->regions[region] - first->regions[region] > peak->regions[leader] - first->regions[leader])
            leader = region;
    return leader;
}

static const Sample *largest_holder(const Examination *examination, Region region)
{
    const char *key = region == REGION_JAVA_HEAP        ? "live"
                      : region == REGION_DIRECT_BUFFERS ? "offheap"
                      : region == REGION_MALLOC         ? "nativemem"
                                                        : NULL;
    const SampleSet *set = NULL;
    for (guint i = examination->windows->len; key && !set && i-- > 0;)
        set = examined_window(examination, i)->snapshots[event_find(key)];
    const Sample *largest = NULL;
    for (size_t i = 0; set && i < set->length; i++)
        largest = !largest || set->samples[i].weight > largest->weight ? &set->samples[i] : largest;
    return largest;
}

static const char *append_growth(GString *out, const Examination *examination, const MemoryAccount *first,
                                 const MemoryAccount *peak)
{
    Region region = fastest_growing(first, peak);
    if (peak->regions[region] <= first->regions[region])
        return NULL;
    g_string_append_printf(out, "; %s grew most, by ", region_names[region]);
    append_amount(out, "bytes", (double)(peak->regions[region] - first->regions[region]));
    const Sample *holder = largest_holder(examination, region);
    return holder ? append_code(g_string_append(out, ", and its largest part was allocated in "), holder->stack) : NULL;
}

void check_memory_limit(const Examination *examination)
{
    const MemoryAccount *first = NULL, *peak = NULL;
    for (guint w = 0; w < examination->windows->len; w++) {
        const GArray *course = examined_window(examination, w)->memory;
        for (guint i = 0; i < memory_course_length(course); i++) {
            const MemoryAccount *account = memory_course_at(course, i);
            first = first ? first : account;
            peak = !peak || memory_account_resident(account) >= memory_account_resident(peak) ? account : peak;
        }
    }
    bool was_killed = examination->exit_cause == EXIT_OOM_KILLED;
    if (!peak || (!was_killed && share_of_limit(peak) < NEAR_SHARE))
        return;
    GString *out = g_string_new(was_killed ? "The JVM was killed for lack of memory. It was last seen to reach "
                                           : "The JVM has reached ");
    append_amount(out, "bytes", (double)memory_account_resident(peak));
    if (peak->limit) {
        g_string_append_printf(out, ", %.0f%% of its container's limit of ", 100 * share_of_limit(peak));
        append_amount(out, "bytes", (double)peak->limit);
    }
    const char *code = append_growth(out, examination, first, peak);
    examination_report(examination,
                       (Finding){ FINDING_NEAR_MEMORY_LIMIT,
                                  sentence_end(out),
                                  "Stop what grows. If nothing should be smaller, raise the limit, or lower -Xmx.",
                                  { NULL, "memory" },
                                  examined_window(examination, 0)->start,
                                  examined_window(examination, examination->windows->len - 1)->end,
                                  share_of_limit(peak) / NEAR_SHARE,
                                  true,
                                  code });
}
