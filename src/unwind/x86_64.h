/* x86_64.h: HotSpot's frames on this architecture. */
#pragma once
#include "hotspot/layout.h"

#ifndef __x86_64__
#error "Sidelight walks x86-64 frames only"
#endif

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
enum { REGISTER_PC = RIP, REGISTER_SP = RSP, REGISTER_FP = RBP, REGISTER_PRESERVED = R13 };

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

/* Whether the bytes before an address can be a call: direct, through a register, or through memory. */
static inline bool follows_call(Memory *memory, uint64_t address)
{
    uint8_t code[7];
    if (!memory_read(memory, address - sizeof code, code, sizeof code))
        return false;
    bool indirect = false;
    for (size_t i = 0; i + 1 < sizeof code; i++)
        indirect = indirect || (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10);
    return indirect || code[sizeof code - 5] == 0xe8;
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
