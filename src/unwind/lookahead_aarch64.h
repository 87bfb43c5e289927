/* lookahead_aarch64.h: where generated code will return to, found by following it from the pc. The return address
 * may be in the link register or on the stack, and nothing records how much has been pushed. But all paths from one
 * place agree on that, so any path will do: only what it does to addresses is worked out. It keeps no state, and
 * runs on the JVM's thread. */
#pragma once
#include "unwind/top_frame.h"

enum { INSTRUCTION_BYTES = 4 };
enum { X_THROWING_PC = 3, X_PRESERVED = 19, X_BYTECODE_POINTER = 22, X_FP = 29, X_LINK, X_SP, X_COUNT };

typedef struct {
    Cursor caller;
    bool in_frame;      /* the caller's pc and fp are both on the stack already */
    uint64_t sender_sp; /* what the code would tell the interpreter of its caller's sp, or 0 */
} Exit;

/* With no blob, follows the interpreter to a return that it is about to make. */
bool lookahead_find_exit(const Top *top, const Blob *blob, Exit *found);

/* The register in which the interpreter gets its caller's sp. */
unsigned sender_sp_register(const Hotspot *vm);

static inline uint32_t instruction_at(const Hotspot *vm, uint64_t address)
{
    return (uint32_t)memory_number(vm->memory, address, INSTRUCTION_BYTES);
}

static inline bool is_jump_to_register(uint32_t instruction)
{
    return (instruction & 0xfffffc1f) == 0xd61f0000;
}

static inline uint32_t bits(uint32_t instruction, unsigned lowest, unsigned count)
{
    return instruction >> lowest & ((1U << count) - 1);
}

/* In two's complement, to be added to an address. */
static inline uint64_t signed_bits(uint32_t instruction, unsigned lowest, unsigned count)
{
    uint64_t sign = UINT64_C(1) << (count - 1);
    return (bits(instruction, lowest, count) ^ sign) - sign;
}
