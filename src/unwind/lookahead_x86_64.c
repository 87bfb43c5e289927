#include "unwind/lookahead_x86_64.h"

#include "unwind/top_frame.h"

#include <Zydis/Zydis.h>

enum { INSTRUCTION_LIMIT = 4000, BRANCH_LIMIT = 256, LARGEST_PUSH = 1 << 16, OPERANDS_LOOKED_AT = 2 };

typedef struct {
    uint64_t pc;
    int64_t popped;
} Path;

typedef struct {
    Hotspot *vm;
    const Blob *blob;
    ZydisDecoder decoder;
    Path branches[BRANCH_LIMIT];
    int branch_count, followed;
} Search;

typedef enum { PATH_GOES_ON, PATH_ENDS, PATH_AT_FRAME } PathState;

/* Each target is followed once, so loops end. */
static void add_branch(Search *search, Path path)
{
    for (int i = 0; i < search->branch_count; i++)
        if (search->branches[i].pc == path.pc)
            return;
    if (search->branch_count < BRANCH_LIMIT && range_holds(search->blob->code, path.pc))
        search->branches[search->branch_count++] = path;
}

static PathState follow_stack_pointer(Path *path, const ZydisDecodedInstruction *instruction,
                                      const ZydisDecodedOperand *operands)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
        path->popped += (int64_t)WORD;
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        path->popped -= (int64_t)WORD;
    } else if (instruction->operand_count_visible > 0 && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
               operands[0].reg.value == ZYDIS_REGISTER_RSP && (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
        if ((mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SUB) ||
            operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return PATH_ENDS;
        path->popped += mnemonic == ZYDIS_MNEMONIC_ADD ? operands[1].imm.value.s : -operands[1].imm.value.s;
    }
    return mnemonic == ZYDIS_MNEMONIC_LEAVE || mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3
               ? PATH_ENDS
               : PATH_GOES_ON;
}

static PathState step(Search *search, Path *path)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDecodedInstruction instruction;
    ZydisDecoderContext context;
    ZydisDecodedOperand operands[OPERANDS_LOOKED_AT] = { 0 };
    if (!range_holds(search->blob->code, path->pc) || !memory_read(search->vm->memory, path->pc, bytes, sizeof bytes) ||
        ZYAN_FAILED(ZydisDecoderDecodeInstruction(&search->decoder, &context, bytes, sizeof bytes, &instruction)) ||
        ZYAN_FAILED(ZydisDecoderDecodeOperands(&search->decoder, &context, &instruction, operands,
                                               MIN(instruction.operand_count_visible, OPERANDS_LOOKED_AT))))
        return PATH_ENDS;
    path->pc += instruction.length;
    bool direct = instruction.operand_count_visible > 0 && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    uint64_t target = direct ? path->pc + operands[0].imm.value.u : 0;
    switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_RET:
        path->popped += (int64_t)WORD - (int64_t)search->blob->frame_bytes;
        return PATH_AT_FRAME;
    case ZYDIS_CATEGORY_CALL:
        return call_needs_whole_frame(search->vm, target) ? PATH_AT_FRAME : PATH_GOES_ON;
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
        add_branch(search, (Path){ target, path->popped });
        return instruction.meta.category == ZYDIS_CATEGORY_COND_BR ? PATH_GOES_ON : PATH_ENDS;
    default:
        return follow_stack_pointer(path, &instruction, operands);
    }
}

uint32_t bytes_below_frame(Hotspot *vm, const Blob *blob, uint64_t pc)
{
    Search search = { .vm = vm, .blob = blob };
    ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    add_branch(&search, (Path){ pc, 0 });
    for (int next = 0; next < search.branch_count; next++) {
        Path path = search.branches[next];
        PathState state = PATH_GOES_ON;
        while (state == PATH_GOES_ON && search.followed++ < INSTRUCTION_LIMIT)
            state = step(&search, &path);
        if (state == PATH_AT_FRAME)
            return path.popped > 0 && path.popped < LARGEST_PUSH ? (uint32_t)path.popped : 0;
    }
    return 0;
}
