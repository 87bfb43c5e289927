/* instructions.h: what the rewriter must know of the JVM's instructions. Pure functions. */
#pragma once

#include "bytecode/bytes.h"

enum {
    OP_LDC_W = 0x13,
    OP_LLOAD = 0x16,
    OP_ALOAD = 0x19,
    OP_LSTORE = 0x37,
    OP_ASTORE = 0x3a,
    OP_ASTORE_0 = 0x4b,
    OP_DUP = 0x59,
    OP_IINC = 0x84,
    OP_IFEQ = 0x99,
    OP_JSR = 0xa8,
    OP_TABLESWITCH = 0xaa,
    OP_LOOKUPSWITCH,
    OP_IRETURN,
    OP_RETURN = 0xb1,
    OP_GETFIELD = 0xb4,
    OP_INVOKESPECIAL = 0xb7,
    OP_INVOKESTATIC,
    OP_NEW = 0xbb,
    OP_ATHROW = 0xbf,
    OP_WIDE = 0xc4,
    OP_IFNULL = 0xc6,
    OP_IFNONNULL,
    OP_GOTO_W,
    OP_JSR_W,
};

/* Of the instruction at that place of the code, or 0 if it is not whole. */
uint32_t instruction_length(ByteReader code, uint32_t place);

/* A switch's numbers start at a multiple of four. */
static inline uint32_t switch_padding(uint32_t place)
{
    return 3 - place % 4;
}

static inline bool is_switch(uint8_t opcode)
{
    return opcode == OP_TABLESWITCH || opcode == OP_LOOKUPSWITCH;
}

static inline bool is_return(uint8_t opcode)
{
    return opcode >= OP_IRETURN && opcode <= OP_RETURN;
}

/* Whether all that follows the opcode is a distance to jump. */
static inline bool is_jump(uint8_t opcode)
{
    return (opcode >= OP_IFEQ && opcode <= OP_JSR) || (opcode >= OP_IFNULL && opcode <= OP_JSR_W);
}
