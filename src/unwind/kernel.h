/* kernel.h: names for kernel addresses, from /proc/kallsyms, which is read on first use. Threads: any. */
#pragma once
#include "model/frame.h"

/* Lives for ever. It is [kernel] if the kernel hides its addresses from this process. */
Frame *kernel_frame(uint64_t address);
