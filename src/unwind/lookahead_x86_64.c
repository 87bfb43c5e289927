#include "unwind/lookahead_x86_64.h"

#include <Zydis/Zydis.h>

enum { INSTRUCTION_LIMIT = 4000, BRANCH_LIMIT = 256, LARGEST_PUSH = 1 << 16, OPERANDS_LOOKED_AT = 2 };
enum { PUSHED_FP_LIMIT = 2 };

/* Where the frame pointer has been pushed on the way, as a distance from the starting sp. */
typedef struct {
    int64_t place;
    uint64_t fp;
} PushedFp;

typedef struct {
    uint64_t pc;
    int64_t popped;
    /* Only through a stub: */
    uint64_t fp, first_change;
    PushedFp pushed[PUSHED_FP_LIMIT];
    int pushed_count;
} Path;

/* The instructions that were reached with the starting sp. */
typedef struct {
    uint64_t pcs[INSTRUCTION_LIMIT];
    int count;
} Passed;

typedef struct {
    Hotspot *vm;
    const Blob *blob;
    const Top *top; /* of a stub, whose code is followed with the thread's own values */
    ZydisDecoder decoder;
    Path branches[BRANCH_LIMIT];
    int branch_count, followed;
    Passed *passed; /* or NULL */
} Search;

typedef enum { PATH_GOES_ON, PATH_ENDS, PATH_AT_FRAME } PathState;

/* Each target is followed once, so loops end. */
static void add_branch(Search *search, const Path *from, uint64_t target)
{
    for (int i = 0; i < search->branch_count; i++)
        if (search->branches[i].pc == target)
            return;
    if (search->branch_count == BRANCH_LIMIT || !range_holds(search->blob->code, target))
        return;
    search->branches[search->branch_count] = *from;
    search->branches[search->branch_count++].pc = target;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == wanted;
}

static PathState follow_stack_pointer(Path *path, const ZydisDecodedInstruction *instruction,
                                      const ZydisDecodedOperand *operands)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
        path->popped += (int64_t)WORD;
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        path->popped -= (int64_t)WORD;
    } else if (is_register(&operands[0], ZYDIS_REGISTER_RSP) &&
               (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
        if ((mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SUB) ||
            operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return PATH_ENDS;
        path->popped += mnemonic == ZYDIS_MNEMONIC_ADD ? operands[1].imm.value.s : -operands[1].imm.value.s;
    }
    return mnemonic == ZYDIS_MNEMONIC_LEAVE || mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3
               ? PATH_ENDS
               : PATH_GOES_ON;
}

/* Below the starting sp the copy holds only what earlier calls have left there. 0 is for unknown. */
static uint64_t word_ahead(const Top *top, const Path *path, int64_t place)
{
    for (int i = path->pushed_count; i-- > 0;)
        if (path->pushed[i].place == place)
            return path->pushed[i].fp;
    return place >= 0 ? stack_word(top, top->at.sp + (uint64_t)place) : 0;
}

/* What a mov or a lea takes from sp, fp or the stack. */
static uint64_t moved_value(const Top *top, const Path *path, ZydisMnemonic mnemonic, const ZydisDecodedOperand *from)
{
    bool in_memory = from->type == ZYDIS_OPERAND_TYPE_MEMORY && from->mem.index == ZYDIS_REGISTER_NONE;
    ZydisRegister base = in_memory                                   ? from->mem.base
                         : from->type == ZYDIS_OPERAND_TYPE_REGISTER ? from->reg.value
                                                                     : ZYDIS_REGISTER_NONE;
    uint64_t value = base == ZYDIS_REGISTER_RSP   ? top->at.sp + (uint64_t)path->popped
                     : base == ZYDIS_REGISTER_RBP ? path->fp
                                                  : 0;
    if (!value || !in_memory)
        return value;
    value += (uint64_t)from->mem.disp.value;
    return mnemonic == ZYDIS_MNEMONIC_LEA ? value : word_ahead(top, path, (int64_t)(value - top->at.sp));
}

static PathState set_stack_pointer(const Top *top, Path *path, uint64_t sp)
{
    if (sp - top->at.sp + LARGEST_PUSH >= 2 * LARGEST_PUSH)
        return PATH_ENDS;
    path->popped = (int64_t)(sp - top->at.sp);
    return PATH_GOES_ON;
}

/* A stub that uses fp for its own ends loads it again before it leaves, so what else writes to it does not matter. */
static PathState follow_both_pointers(const Top *top, Path *path, const ZydisDecodedInstruction *instruction,
                                      const ZydisDecodedOperand *operands)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    bool moves = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA;
    bool of_fp = is_register(&operands[0], ZYDIS_REGISTER_RBP);
    if (moves && is_register(&operands[0], ZYDIS_REGISTER_RSP))
        return set_stack_pointer(top, path, moved_value(top, path, mnemonic, &operands[1]));
    if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        if (set_stack_pointer(top, path, path->fp) == PATH_ENDS)
            return PATH_ENDS;
        path->fp = word_ahead(top, path, path->popped);
        path->popped += (int64_t)WORD;
        return PATH_GOES_ON;
    }
    if (of_fp && moves)
        path->fp = moved_value(top, path, mnemonic, &operands[1]);
    else if (of_fp && mnemonic == ZYDIS_MNEMONIC_POP)
        path->fp = word_ahead(top, path, path->popped);
    else if (of_fp && mnemonic == ZYDIS_MNEMONIC_PUSH && path->pushed_count < PUSHED_FP_LIMIT)
        path->pushed[path->pushed_count++] = (PushedFp){ path->popped - (int64_t)WORD, path->fp };
    return follow_stack_pointer(path, instruction, operands);
}

/* Notes the first instruction that may depend on the thread's values. */
static PathState follow_stub(const Top *top, Path *path, const ZydisDecodedInstruction *instruction,
                             const ZydisDecodedOperand *operands)
{
    int64_t popped = path->popped;
    uint64_t fp = path->fp;
    PathState state = follow_both_pointers(top, path, instruction, operands);
    bool moves = instruction->mnemonic == ZYDIS_MNEMONIC_MOV || instruction->mnemonic == ZYDIS_MNEMONIC_LEA;
    bool sets =
        moves && (is_register(&operands[0], ZYDIS_REGISTER_RSP) || is_register(&operands[0], ZYDIS_REGISTER_RBP));
    if (!path->first_change && (sets || popped != path->popped || fp != path->fp))
        path->first_change = path->pc - instruction->length;
    return state;
}

static PathState step(Search *search, Path *path)
{
    if (search->passed && blob_is_known_at_frame(search->blob, path->pc))
        return PATH_AT_FRAME;
    if (search->passed && path->popped == 0)
        search->passed->pcs[search->passed->count++] = path->pc;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDecodedInstruction instruction;
    ZydisDecoderContext context;
    ZydisDecodedOperand operands[OPERANDS_LOOKED_AT] = { 0 };
    if (!range_holds(search->blob->code, path->pc) ||
        !memory_read(blobs_memory_of(search->vm->blobs, search->blob), path->pc, bytes, sizeof bytes) ||
        ZYAN_FAILED(ZydisDecoderDecodeInstruction(&search->decoder, &context, bytes, sizeof bytes, &instruction)) ||
        ZYAN_FAILED(ZydisDecoderDecodeOperands(&search->decoder, &context, &instruction, operands,
                                               MIN(instruction.operand_count_visible, OPERANDS_LOOKED_AT))))
        return PATH_ENDS;
    path->pc += instruction.length;
    bool direct = instruction.operand_count_visible > 0 && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    uint64_t target = direct ? path->pc + operands[0].imm.value.u : 0;
    switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_RET:
        path->popped += (int64_t)WORD - (search->top ? 0 : (int64_t)search->blob->frame_bytes);
        return PATH_AT_FRAME;
    case ZYDIS_CATEGORY_CALL:
        return !search->top && call_needs_whole_frame(search->vm, target) ? PATH_AT_FRAME : PATH_GOES_ON;
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
        add_branch(search, path, target);
        return instruction.meta.category == ZYDIS_CATEGORY_COND_BR ? PATH_GOES_ON : PATH_ENDS;
    default:
        return search->top ? follow_stub(search->top, path, &instruction, operands)
                           : follow_stack_pointer(path, &instruction, operands);
    }
}

static bool find_frame(Hotspot *vm, const Blob *blob, const Top *top, Passed *passed, Path *path)
{
    Search search;
    search.passed = passed;
    search.vm = vm;
    search.blob = blob;
    search.top = top;
    search.branch_count = search.followed = 0; /* the branches are too large to clear */
    ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    add_branch(&search, path, path->pc);
    for (int next = 0; next < search.branch_count; next++) {
        *path = search.branches[next];
        PathState state = PATH_GOES_ON;
        while (state == PATH_GOES_ON && search.followed++ < INSTRUCTION_LIMIT)
            state = step(&search, path);
        if (state == PATH_AT_FRAME)
            return true;
    }
    return false;
}

/* All that lies on the way is noted too, so that a hot loop is decoded only once. */
uint32_t bytes_below_frame(Hotspot *vm, Blob *blob, uint64_t pc)
{
    Path path = { .pc = pc };
    Passed passed;
    passed.count = 0;
    if (!find_frame(vm, blob, NULL, &passed, &path))
        return 0;
    for (int i = 0; path.popped == 0 && i < passed.count; i++)
        blobs_note_at_frame(vm->blobs, blob, passed.pcs[i]);
    return path.popped > 0 && path.popped < LARGEST_PUSH ? (uint32_t)path.popped : 0;
}

bool lookahead_find_stubs_caller(const Top *top, Blob *blob, Cursor *caller)
{
    Hotspot *vm = top->walk->vm;
    /* The loops of ciphers and digests are thousands of instructions long, so they are decoded once for each pc. */
    const Site *known = blobs_known_site(vm->blobs, blob, top->at.pc);
    Path path = { .pc = known ? blob->code.begin + known->first_change : top->at.pc, .fp = top->at.fp };
    if (!find_frame(vm, blob, top, NULL, &path))
        return false;
    if (!known && path.first_change) {
        Site *site = g_new0(Site, 1);
        site->first_change = (uint32_t)(path.first_change - blob->code.begin);
        blobs_keep_site(vm->blobs, blob, top->at.pc, site);
    }
    *caller =
        (Cursor){ word_ahead(top, &path, path.popped - (int64_t)WORD), top->at.sp + (uint64_t)path.popped, path.fp };
    return true;
}
