/* x86_64.h: this architecture's part of architecture.h. */
#pragma once

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
enum { REGISTER_PC = RIP, REGISTER_SP = RSP, REGISTER_FP = RBP, REGISTER_PRESERVED = R13, PRESERVED_COUNT = 1 };
enum { HAS_LINK_REGISTER = false, INTERPRETER_OVERLAPS_CALLER = false };
enum { ENTRY_CALL_WRAPPER = -6 }; /* in words from an entry frame's fp */

static inline uint64_t code_address(uint64_t return_address)
{
    return return_address;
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

/* The caller of the interrupted code, if that has no frame. */
static inline Cursor frameless_caller(const Capture *capture)
{
    uint64_t sp = capture->registers[RSP];
    return (Cursor){ capture_word_or_zero(capture, sp), sp + WORD, capture->registers[RBP] };
}

/* The slot for the class's mirror came with the export of the other slots. */
static inline unsigned interpreter_bytecode_pointer(const Layout *layout)
{
    return present(layout->interpreter_last_sp_slot) ? 8 : 7;
}
