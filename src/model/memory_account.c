#include "model/memory_account.h"

#include "model/tally.h"

enum { COURSE_LIMIT = 32 };

const char *const region_names[REGION_COUNT + 1] = {
    "java_heap",      "metaspace", "code_cache",   "gc_tables", "thread_stacks",
    "direct_buffers", "malloc",    "mapped_files", "other",
};

int64_t memory_account_resident(const MemoryAccount *account)
{
    int64_t sum = 0;
    for (Region region = 0; region < REGION_COUNT; region++)
        sum = add_saturating(sum, account->regions[region]);
    return sum;
}

/* Of the two that are closest in time, the smaller goes. The ends stay. */
static void drop_one(GArray *course)
{
    guint closest = 1;
    for (guint i = 2; i + 2 < course->len; i++)
        if (memory_course_at(course, i + 1)->time - memory_course_at(course, i)->time <
            memory_course_at(course, closest + 1)->time - memory_course_at(course, closest)->time)
            closest = i;
    g_array_remove_index(course, closest + (memory_account_resident(memory_course_at(course, closest + 1)) <
                                            memory_account_resident(memory_course_at(course, closest))));
}

void memory_course_extend(GArray **course, const MemoryAccount *accounts, size_t count)
{
    g_autoptr(GArray) earlier = *course;
    GArray *all = *course = earlier ? g_array_copy(earlier) : g_array_new(FALSE, FALSE, sizeof(MemoryAccount));
    for (const MemoryAccount *account = accounts; count > 0; count--, account++) {
        if (all->len == 0 || account->time > memory_course_at(all, all->len - 1)->time)
            g_array_append_vals(all, account, 1);
        if (all->len > COURSE_LIMIT)
            drop_one(all);
    }
}
