/* kernel.h: names for kernel addresses, from /proc/kallsyms, which is read on first use.
 * Ownership: it keeps the symbols and their frames for the life of the process.
 * Threads: any. Its mutex is taken before that of the frames.
 * Memory: the kernel's functions, and a frame for each that has been sampled. */
#pragma once
#include "model/frame.h"

/* Lives for ever. It is [kernel] if the kernel hides its addresses from this process. */
Frame *kernel_frame(uint64_t address);
