/* aarch64.h: this architecture's part of architecture.h. */
#pragma once

enum { REGISTER_PRESERVED = 19, PRESERVED_COUNT = 10, REGISTER_FP = 29, REGISTER_LINK, REGISTER_SP, REGISTER_PC };
/* The interpreter keeps sp below all the operands that a method may have, and builds a callee's frame
 * right below those that it does have. */
enum { HAS_LINK_REGISTER = true, INTERPRETER_OVERLAPS_CALLER = true };
enum { ENTRY_CALL_WRAPPER = -8 }; /* in words from an entry frame's fp */

/* Removes the signature. The kernel decides which bits hold it, and the JVM runs on the same kernel.
 * The instruction is xpaclri, which a CPU with no pointer authentication skips. */
static inline uint64_t code_address(uint64_t return_address)
{
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* Whether the instruction before an address is bl, or blr with or without authentication. */
static inline bool follows_call(Memory *memory, uint64_t address)
{
    uint64_t instruction = address % 4 == 0 ? memory_number(memory, address - 4, 4) : 0;
    return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}

/* The caller of the interrupted code, if that has no frame. */
static inline Cursor frameless_caller(const Capture *capture)
{
    const uint64_t *registers = capture->registers;
    return (Cursor){ code_address(registers[REGISTER_LINK]), registers[REGISTER_SP], registers[REGISTER_FP] };
}

/* No slot is exported. Two were added, for the class's mirror, in the release that split the code heap. */
static inline unsigned interpreter_bytecode_pointer(const Layout *layout)
{
    return present(layout->code_heaps) ? 9 : 7;
}
