/* registers.h: an interrupted thread's registers, on each architecture. Safe in a signal handler. */
#pragma once
#include "agent/protocol.h"

#include <stdbool.h>
#include <ucontext.h>

#if defined(__x86_64__)

/* Code may keep data this far below its stack pointer. */
enum { RED_ZONE_BYTES = 128, STACK_POINTER = 7, PROGRAM_COUNTER = 16 };

static inline uint64_t interrupted_register(const ucontext_t *context, int dwarf_number)
{
    static const uint8_t dwarf_order[REGISTER_LIMIT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    return (uint64_t)context->uc_mcontext.gregs[dwarf_order[dwarf_number]];
}

/* Those that it takes to unwind from here. */
__attribute__((always_inline)) static inline void registers_save(mcontext_t *machine)
{
    greg_t *to = machine->gregs;
    __asm__ volatile("mov %%rbx, %0; mov %%rbp, %1; mov %%r12, %2; mov %%r13, %3; mov %%r14, %4; mov %%r15, %5;"
                     "mov %%rsp, %6; lea 0(%%rip), %%rax; mov %%rax, %7"
                     : "=m"(to[REG_RBX]), "=m"(to[REG_RBP]), "=m"(to[REG_R12]), "=m"(to[REG_R13]), "=m"(to[REG_R14]),
                       "=m"(to[REG_R15]), "=m"(to[REG_RSP]), "=m"(to[REG_RIP])
                     :
                     : "rax");
}

enum { KNOWS_SYSTEM_CALLS = 1 };

/* The instruction leaves its return address in rcx. A call that is to be restarted has gone back over it. */
static inline bool interrupted_in_system_call(const ucontext_t *context)
{
    greg_t behind = context->uc_mcontext.gregs[REG_RCX] - context->uc_mcontext.gregs[REG_RIP];
    return behind == 0 || behind == 2;
}

#elif defined(__aarch64__)

/* The signal's own frame lies right below the stack pointer. */
enum { RED_ZONE_BYTES = 0, STACK_POINTER = 31, PROGRAM_COUNTER };

static inline uint64_t interrupted_register(const ucontext_t *context, int dwarf_number)
{
    const mcontext_t *machine = &context->uc_mcontext;
    if (dwarf_number < STACK_POINTER)
        return machine->regs[dwarf_number];
    return dwarf_number == STACK_POINTER ? machine->sp : machine->pc;
}

/* Those that it takes to unwind from here. */
__attribute__((always_inline)) static inline void registers_save(mcontext_t *machine)
{
    __asm__ volatile("mov %0, x29; mov %1, x30; mov %2, sp; adr %3, ."
                     : "=&r"(machine->regs[29]), "=&r"(machine->regs[30]), "=&r"(machine->sp), "=&r"(machine->pc));
}

/* A system call leaves no trace in the registers. */
enum { KNOWS_SYSTEM_CALLS = 0 };

static inline bool interrupted_in_system_call(const ucontext_t *context)
{
    (void)context;
    return false;
}

#else
#error "Sidelight runs on x86-64 and aarch64 only"
#endif
