#include "unwind/signing.h"

enum { SIGNING_MARK = 0x2d, SHORT_OFFSET = 2, LONGEST_RULES = 1 << 16, MARK_LIMIT = 1024, LONGEST_NUMBER = 10 };

/* A digit is that many bytes, n a number of variable length, and b such a number and then that many bytes. */
static const char *operands_of(uint8_t opcode)
{
    static const char *const by_opcode[64] = {
        [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",  [0x07] = "n",  [0x08] = "n",
        [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",  [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn",
        [0x12] = "nn", [0x13] = "n",  [0x14] = "nn", [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn",
    };
    if (opcode < G_N_ELEMENTS(by_opcode))
        return by_opcode[opcode] ? by_opcode[opcode] : "";
    return opcode >> 6 == SHORT_OFFSET ? "n" : "";
}

static uint64_t read_number(Memory *memory, uint64_t *at)
{
    uint64_t number = 0, byte = 0x80;
    for (unsigned i = 0; i < LONGEST_NUMBER && (byte & 0x80); i++) {
        byte = memory_number(memory, (*at)++, 1);
        number |= (byte & 0x7f) << (7 * i);
    }
    return number;
}

void signing_find_marks(Memory *memory, Range rules, GArray *marks)
{
    uint64_t length = MIN(rules.end - rules.begin, LONGEST_RULES);
    for (uint64_t at = rules.begin; at - rules.begin < length && marks->len < MARK_LIMIT;) {
        uint8_t opcode = (uint8_t)memory_number(memory, at, 1);
        if (opcode == SIGNING_MARK)
            g_array_append_val(marks, at);
        at++;
        for (const char *operand = operands_of(opcode); *operand; operand++) {
            uint64_t bytes = g_ascii_isdigit(*operand) ? (uint64_t)(*operand - '0') : read_number(memory, &at);
            at += *operand == 'n' ? 0 : MIN(bytes, LONGEST_RULES);
        }
    }
}

uint64_t signing_hide_marks(const GArray *marks, uint64_t address, uint64_t word)
{
    for (guint i = 0; i < marks->len; i++) {
        uint64_t offset = g_array_index(marks, uint64_t, i) - address;
        if (offset < sizeof word)
            word &= ~(UINT64_C(0xff) << (8 * offset));
    }
    return word;
}
