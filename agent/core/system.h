/* system.h: clocks, random numbers and reads that cannot fault. All of it is signal-safe. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/* Keeps what a handler reads on one page, away from the large arrays of zeros. */
#define HANDLER_DATA __attribute__((section(".data")))
/* A signal finds the caches cold, and pays for each page and each jump. So a handler that runs often is one straight
 * piece of code, which leaves out what the usual sample does not need. */
#define WHOLE_HANDLER __attribute__((flatten, aligned(SMALLEST_PAGE)))
#define OUT_OF_LINE __attribute__((cold, noinline))

enum { SMALLEST_PAGE = 4096, CACHE_LINE_BYTES = 64 };

#define MILLISECOND ((uint64_t)1000000)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* A hash of so many bits. */
static inline uint32_t spread_bits(uint64_t word, int bits)
{
    return (uint32_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

static inline struct timespec to_timespec(uint64_t nanoseconds)
{
    return (struct timespec){ (time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND) };
}

/* The kernel's name for the scheduler clock of one thread of this process. */
static inline clockid_t thread_cpu_clock(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

bool clock_read_sigsafe(clockid_t clock, uint64_t *nanoseconds);
uint64_t now_sigsafe(void);
uint64_t random_next_sigsafe(uint64_t *state);
/* Rounds up or down at random, so that sums stay true. */
uint64_t random_round_sigsafe(uint64_t *state, double value);
/* Lets the kernel read this process's memory. Returns how many bytes were there. */
size_t kernel_copy_sigsafe(void *to, uintptr_t from, size_t bytes);
uint64_t kernel_word_sigsafe(uintptr_t address); /* 0 if it is not there */
