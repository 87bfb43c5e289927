/* architecture.h: HotSpot's frames, as far as they are alike on all architectures. Each one's header adds:
 *   REGISTER_PC, _SP and _FP, and REGISTER_PRESERVED, the first of PRESERVED_COUNT that native code keeps
 *   HAS_LINK_REGISTER, INTERPRETER_OVERLAPS_CALLER and ENTRY_CALL_WRAPPER
 *   code_address(), follows_call(), frameless_caller() and interpreter_bytecode_pointer() */
#pragma once
#include "unwind/walk.h"

#define WORD UINT64_C(8)
#define STACK_ALIGNMENT (2 * WORD)

#if defined(__x86_64__)
#include "unwind/x86_64.h"
#elif defined(__aarch64__)
#include "unwind/aarch64.h"
#else
#error "Sidelight walks x86-64 and aarch64 frames only"
#endif

/* A finished frame begins with the return address, and has its caller's frame pointer below that. */
static inline uint64_t return_slot(uint64_t caller_sp)
{
    return caller_sp - WORD;
}

static inline uint64_t saved_fp_slot(uint64_t caller_sp)
{
    return caller_sp - 2 * WORD;
}

static inline uint64_t sp_above_fp(uint64_t fp)
{
    return fp + 2 * WORD;
}

/* Words below an interpreted frame's fp. */
enum { INTERPRETER_CALLER_SP = 1, INTERPRETER_LAST_SP, INTERPRETER_METHOD };

static inline uint64_t interpreter_slot(uint64_t fp, unsigned words)
{
    return fp - words * WORD;
}
