#include "agent/core/system.h"

#include "agent/core/state.h"

#include <sys/syscall.h>
#include <unistd.h>

bool clock_read_sigsafe(clockid_t clock, uint64_t *nanoseconds)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        return false;
    *nanoseconds = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    return true;
}

uint64_t now_sigsafe(void)
{
    uint64_t now = 0;
    clock_read_sigsafe(CLOCK_MONOTONIC, &now);
    return now;
}

/* SplitMix64: any seed is a good one. */
uint64_t random_next_sigsafe(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint64_t random_round_sigsafe(uint64_t *state, double value)
{
    return (uint64_t)(value + (double)(random_next_sigsafe(state) >> 40) * 0x1p-24);
}

OUT_OF_LINE size_t kernel_copy_sigsafe(void *to, uintptr_t from, size_t bytes)
{
    /* Not pread(), which is a cancellation point. */
    long copied = syscall(SYS_pread64, agent.memory_fd, to, bytes, from);
    return copied > 0 ? (size_t)copied : 0;
}

OUT_OF_LINE uint64_t kernel_word_sigsafe(uintptr_t address)
{
    uint64_t word = 0;
    kernel_copy_sigsafe(&word, address, sizeof word);
    return word;
}
