#include "bytecode/instructions.h"

/* Sixteen opcodes a piece. Those of no fixed length have 0. */
static const char lengths[] = "1111111111111111"
                              "2323322222111111"
                              "1111111111111111"
                              "1111112222211111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111311111111111"
                              "1111111113333333"
                              "3333333332001111"
                              "1133333335532311"
                              "3311043355";

uint32_t instruction_length(ByteReader code, uint32_t place)
{
    take_bytes(&code, place);
    size_t room = bytes_left(code);
    uint32_t opcode = take_number(&code, 1);
    int64_t length = opcode < sizeof lengths - 1 ? lengths[opcode] - '0' : 0;
    if (opcode == OP_WIDE) {
        length = take_number(&code, 1) == OP_IINC ? 6 : 4;
    } else if (is_switch((uint8_t)opcode)) {
        take_bytes(&code, switch_padding(place) + 4);
        int64_t first = (int32_t)take_number(&code, 4);
        int64_t cases = opcode == OP_LOOKUPSWITCH ? first : (int32_t)take_number(&code, 4) - first + 1;
        length =
            cases < 0 ? 0 : 1 + switch_padding(place) + (opcode == OP_LOOKUPSWITCH ? 8 + 8 * cases : 12 + 4 * cases);
    }
    return code.failed || length > (int64_t)room ? 0 : (uint32_t)length;
}
