/* x86_64.h: HotSpot's frames on this architecture. */
#pragma once
#include "hotspot/layout.h"

#ifndef __x86_64__
#error "Sidelight walks x86-64 frames only"
#endif

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
enum { REGISTER_PC = RIP, REGISTER_SP = RSP, REGISTER_FP = RBP };

#define WORD UINT64_C(8)

/* A call pushes the return address, and the callee saves the frame pointer below it. */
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

/* The slot for the class's mirror came with the export of the other slots. */
static inline unsigned interpreter_bytecode_pointer(const Layout *layout)
{
    return present(layout->interpreter_last_sp_slot) ? 8 : 7;
}
