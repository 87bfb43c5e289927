#include "agent/core/threads.h"

#include "agent/core/state.h"
#include "agent/core/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUCKETS = 2048, LONGEST_SEARCH = 256, THOROUGH_REFRESH = 10, NO_SLOT = THREAD_SLOT_LIMIT };
#define TABLE_BYTES (THREAD_SLOT_LIMIT * sizeof(ThreadSlot))

HANDLER_DATA ThreadTable threads;
static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static uint32_t buckets[BUCKETS], first_free;
static _Atomic uint32_t population;
static uint16_t serial;
static uint64_t seed;
static int task_fd = -1;
static ThreadVisitor *on_added, *on_removed;

void threads_lock(void)
{
    pthread_mutex_lock(&table_mutex);
}

void threads_unlock(void)
{
    pthread_mutex_unlock(&table_mutex);
}

bool threads_create(ThreadVisitor *added, ThreadVisitor *removed)
{
    on_added = added;
    on_removed = removed;
    void *slots = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED)
        return false;
    madvise(slots, TABLE_BYTES, MADV_NOHUGEPAGE);
    threads.slots = slots;
    for (int i = 0; i < BUCKETS; i++)
        buckets[i] = NO_SLOT;
    first_free = NO_SLOT;
    seed = now_sigsafe();
    task_fd = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return task_fd >= 0;
}

void threads_destroy(void)
{
    threads_for_each(threads_remove);
    threads.used = 0;
    if (threads.slots)
        munmap(threads.slots, TABLE_BYTES);
    threads.slots = NULL;
    if (task_fd >= 0)
        close(task_fd);
    task_fd = -1;
}

void threads_for_each(ThreadVisitor *visit)
{
    for (uint32_t index = 0; index < threads.used; index++) {
        threads_lock();
        if (threads.slots[index].key)
            visit(&threads.slots[index]);
        threads_unlock();
    }
}

ThreadSlot *threads_find(pid_t tid)
{
    for (uint32_t index = buckets[(uint32_t)tid % BUCKETS]; index != NO_SLOT; index = threads.slots[index].next)
        if (threads.slots[index].tid == tid)
            return &threads.slots[index];
    return NULL;
}

/* A running thread's slot stays. Others come and go meanwhile, and can lead the search astray. */
ThreadSlot *threads_find_own(pid_t tid)
{
    const volatile ThreadSlot *slots = threads.slots;
    uint32_t index = *(volatile uint32_t *)&buckets[(uint32_t)tid % BUCKETS];
    for (int step = 0; step < LONGEST_SEARCH && index < NO_SLOT; step++, index = slots[index].next)
        if (slots[index].key && slots[index].tid == tid)
            return &threads.slots[index];
    return NULL;
}

ThreadSlot *threads_find_or_add(pid_t tid)
{
    ThreadSlot *known = threads_find(tid);
    if (known)
        return known;

    uint32_t *bucket = &buckets[(uint32_t)tid % BUCKETS];
    uint32_t index = first_free;
    if (index != NO_SLOT)
        first_free = threads.slots[index].next;
    else if (threads.used < THREAD_SLOT_LIMIT)
        index = threads.used++;
    else
        return NULL;

    ThreadSlot *slot = &threads.slots[index];
    memset(slot, 0, sizeof *slot);
    slot->tid = tid;
    slot->timer = NO_TIMER;
    slot->random = random_next_sigsafe(&seed);
    slot->short_waits = random_next_sigsafe(&seed) >> 1;
    slot->next = *bucket;
    *bucket = index;
    if (++serial == 0)
        serial = 1;
    slot->key = (uint32_t)serial << 16 | index;
    population++;
    if (!agent.jvmti)
        agent.threads_have_changed = true;
    on_added(slot);
    return slot;
}

void threads_remove(ThreadSlot *slot)
{
    uint32_t index = thread_key_slot(atomic_exchange(&slot->key, 0));
    on_removed(slot);
    uint32_t *link = &buckets[(uint32_t)slot->tid % BUCKETS];
    while (*link != index)
        link = &threads.slots[*link].next;
    *link = slot->next;
    slot->next = first_free;
    slot->java_thread = 0;
    first_free = index;
    population--;
}

static bool is_announced_to_end(const ThreadSlot *slot)
{
    return slot->java_thread && agent.hears_thread_ends;
}

static void forget_exited(void)
{
    for (uint32_t index = 0; index < threads.used; index++) {
        ThreadSlot *slot = &threads.slots[index];
        if (!slot->key || is_announced_to_end(slot))
            continue;
        uint64_t cpu_time;
        threads_lock();
        if (slot->key && !is_announced_to_end(slot) && !clock_read_sigsafe(thread_cpu_clock(slot->tid), &cpu_time)) {
            threads_unlink_sigsafe(slot);
            /* Only the worker can let go of its Thread. */
            if (slot->object)
                agent.threads_have_changed = true;
            else
                threads_remove(slot);
        }
        threads_unlock();
    }
}

typedef struct {
    uint64_t inode, next_offset;
    uint16_t length;
    uint8_t type;
    char name[];
} DirectoryEntry;

static void add_listed(void)
{
    _Alignas(DirectoryEntry) char listing[4096];
    lseek(task_fd, 0, SEEK_SET);
    for (long filled; (filled = syscall(SYS_getdents64, task_fd, listing, sizeof listing)) > 0;) {
        for (long offset = 0; offset < filled;) {
            const DirectoryEntry *entry = (const DirectoryEntry *)(listing + offset);
            offset += entry->length;
            pid_t tid = 0;
            for (const char *digit = entry->name; *digit >= '0' && *digit <= '9'; digit++)
                tid = tid * 10 + (*digit - '0');
            if (tid == 0)
                continue;
            threads_lock();
            threads_find_or_add(tid);
            threads_unlock();
        }
    }
}

/* The directory's link count gives the number of threads without listing them. */
static bool knows_as_many_as_there_are(void)
{
    struct stat status;
    return syscall(SYS_fstat, task_fd, &status) == 0 && status.st_nlink == population + 2;
}

void threads_refresh(void)
{
    /* One thread may have come as another went, so the count alone is not trusted for long. */
    static unsigned calls;
    if (knows_as_many_as_there_are() && ++calls % THOROUGH_REFRESH != 0)
        return;
    forget_exited();
    if (!knows_as_many_as_there_are())
        add_listed();
}

static uintptr_t hexadecimal(const char *text)
{
    static const char digits[] = "0123456789abcdef";
    uintptr_t number = 0;
    for (text += strlen("0x"); *text && strchr(digits, *text); text++)
        number = number * 16 + (uintptr_t)(strchr(digits, *text) - digits);
    return number;
}

/* The file ends with those two, or says "running". Reading it wakes nobody. */
bool threads_find_waiting(pid_t tid, uintptr_t *sp, uintptr_t *pc)
{
    char text[256];
    (void)snprintf(text, sizeof text, "%d/syscall", (int)tid);
    int fd = openat(task_fd, text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t bytes = read(fd, text, sizeof text - 1);
    close(fd);
    text[bytes > 0 ? bytes : 0] = '\0';
    const char *words[2] = { NULL, NULL };
    for (const char *at = text; (at = strstr(at, "0x")); at++) {
        words[0] = words[1];
        words[1] = at;
    }
    if (!words[0])
        return false;
    *sp = hexadecimal(words[0]);
    *pc = hexadecimal(words[1]);
    return true;
}

void threads_stop_hearing_ends(void)
{
    threads_lock();
    agent.hears_thread_ends = false;
    threads_unlock();
}
