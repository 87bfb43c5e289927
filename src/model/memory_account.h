/* memory_account.h: where a JVM's resident memory was at one moment, and the course of that over a window.
 * Ownership: a course is a reference-counted array of accounts, oldest first, or NULL.
 * Threads: any; a course never changes.
 * Memory: 32 accounts in a course. Of more, it keeps the peaks and the last. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef enum {
    REGION_JAVA_HEAP,
    REGION_METASPACE,
    REGION_CODE_CACHE,
    REGION_GC_TABLES,
    REGION_THREAD_STACKS,
    REGION_DIRECT_BUFFERS,
    REGION_MALLOC,
    REGION_MAPPED_FILES,
    REGION_OTHER,
    REGION_COUNT,
} Region;

extern const char *const region_names[REGION_COUNT + 1]; /* stored windows have them too; ends with NULL */

typedef struct {
    int64_t time;
    int64_t regions[REGION_COUNT]; /* they add up to the resident bytes */
    int64_t charged, limit;        /* of its cgroup; 0 if there is none */
    int64_t heap_limit;            /* or 0 */
} MemoryAccount;

int64_t memory_account_resident(const MemoryAccount *account);
/* Replaces the course with one that also has those of the accounts that are later than its last. */
void memory_course_extend(GArray **course, const MemoryAccount *accounts, size_t count);

static inline guint memory_course_length(const GArray *course)
{
    return course ? course->len : 0;
}

static inline const MemoryAccount *memory_course_at(const GArray *course, guint index)
{
    return &g_array_index(course, MemoryAccount, index);
}
