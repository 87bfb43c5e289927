#include "unwind/lookahead_aarch64.h"

enum { INSTRUCTION_LIMIT = 4000, INTERPRETER_INSTRUCTION_LIMIT = 12, BRANCH_LIMIT = 96, STORE_LIMIT = 12 };
enum { X_ZERO = 31, CLOBBERED_BY_CALLS = 1 << X_LINK | ((1 << 19) - 1) };

typedef struct {
    uint64_t number;
    bool known, from_stack;
} Value;

#define UNKNOWN ((Value){ 0 })

typedef struct {
    uint64_t address;
    Value value;
} Store;

typedef struct {
    uint64_t pc;
    Value registers[X_COUNT];
    Store stores[STORE_LIMIT]; /* of fp and the link register */
    unsigned store_count;
} Path;

typedef struct {
    const Top *top;
    const Blob *blob;
    Range code;
    int branch_count;
    Path branches[BRANCH_LIMIT];
} Search;

typedef enum { PATH_GOES_ON, PATH_ENDS, PATH_LEAVES } PathState;

static Value known(uint64_t number)
{
    return (Value){ .number = number, .known = true };
}

static Value plus(Value value, uint64_t distance)
{
    return value.known ? known(value.number + distance) : UNKNOWN;
}

/* Register 31 is sp to some instructions, and zero to the others. These two are for the others. */
static Value get(const Path *path, unsigned number)
{
    return number == X_ZERO ? known(0) : path->registers[number];
}

static void set(Path *path, unsigned number, Value value)
{
    if (number != X_ZERO)
        path->registers[number] = value;
}

static Value load(const Search *search, const Path *path, Value address)
{
    if (!address.known)
        return UNKNOWN;
    for (unsigned i = 0; i < path->store_count; i++)
        if (path->stores[i].address == address.number)
            return path->stores[i].value;
    Value value = { .from_stack = true };
    value.known = capture_word(search->top->walk->capture, address.number, &value.number);
    return value;
}

static void store(Path *path, uint64_t address, Value value)
{
    unsigned place = 0;
    while (place < path->store_count && path->stores[place].address != address)
        place++;
    if (place == STORE_LIMIT) {
        path->registers[X_SP] = UNKNOWN;
        return;
    }
    path->stores[place] = (Store){ address, value };
    path->store_count = MAX(path->store_count, place + 1);
}

static void transfer(const Search *search, Path *path, unsigned number, Value address, bool loads)
{
    bool links_frames = number == X_FP || number == X_LINK;
    if (loads)
        set(path, number, links_frames ? load(search, path, address) : UNKNOWN);
    else if (links_frames && address.known)
        store(path, address.number, path->registers[number]);
}

/* ldp and stp */
static void follow_pair(const Search *search, Path *path, uint32_t instruction)
{
    enum { AFTERWARDS = 1, BEFOREHAND = 3 };
    unsigned size = bits(instruction, 30, 2), indexing = bits(instruction, 23, 2);
    bool vector = bits(instruction, 26, 1), loads = bits(instruction, 22, 1);
    uint64_t width = UINT64_C(4) << (vector ? size : size / 2);
    Value *base = &path->registers[bits(instruction, 5, 5)];
    Value moved = plus(*base, signed_bits(instruction, 15, 7) * width);
    Value address = width != WORD ? UNKNOWN : indexing == AFTERWARDS ? *base : moved;
    if (indexing == AFTERWARDS || indexing == BEFOREHAND)
        *base = moved;
    if (vector)
        return;
    transfer(search, path, bits(instruction, 0, 5), address, loads);
    transfer(search, path, bits(instruction, 10, 5), plus(address, WORD), loads);
    /* What lies above a saved fp is the return address, also where an exception's stub takes it for other ends. */
    if (loads && bits(instruction, 0, 5) == X_FP && bits(instruction, 10, 5) != X_ZERO)
        transfer(search, path, X_LINK, plus(address, WORD), loads);
}

/* ldr, str and the atomic operations */
static void follow_single(const Search *search, Path *path, uint32_t instruction)
{
    Value *base = &path->registers[bits(instruction, 5, 5)], address = UNKNOWN;
    bool loads = bits(instruction, 22, 2) != 0;
    if (bits(instruction, 24, 1)) {
        address = plus(*base, bits(instruction, 10, 12) * WORD);
    } else if (!bits(instruction, 21, 1)) {
        Value moved = plus(*base, signed_bits(instruction, 12, 9));
        address = bits(instruction, 10, 2) == 1 ? *base : moved;
        if (bits(instruction, 10, 1))
            *base = moved;
    } else {
        loads = loads || bits(instruction, 10, 2) == 0;
    }
    bool whole_word = bits(instruction, 30, 2) == 3;
    if (!bits(instruction, 26, 1))
        transfer(search, path, bits(instruction, 0, 5), whole_word ? address : UNKNOWN, loads);
}

/* ld1 to ld4 and st1 to st4 that move their base, as where the vector registers are saved */
static void follow_vector_list(Path *path, uint32_t instruction)
{
    static const uint8_t list_lengths[16] = { [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2 };
    Value *base = &path->registers[bits(instruction, 5, 5)], step = path->registers[bits(instruction, 16, 5)];
    if (bits(instruction, 16, 5) == X_ZERO)
        step = known(list_lengths[bits(instruction, 12, 4)] * (WORD << bits(instruction, 30, 1)));
    *base = step.known ? plus(*base, step.number) : UNKNOWN;
}

static void follow_memory_access(const Search *search, Path *path, uint32_t instruction)
{
    if ((instruction & 0x3a000000) == 0x28000000)
        follow_pair(search, path, instruction);
    else if ((instruction & 0x3a000000) == 0x38000000)
        follow_single(search, path, instruction);
    else if ((instruction & 0xbfa00000) == 0x0c800000)
        follow_vector_list(path, instruction);
    else if (!bits(instruction, 26, 1))
        set(path, bits(instruction, 0, 5), UNKNOWN);
}

/* The constant of a logical instruction, if it is one run of ones in 64 bits. */
static Value logical_constant(uint32_t instruction)
{
    uint64_t ones = UINT64_MAX >> (63 - bits(instruction, 10, 6));
    unsigned rotation = bits(instruction, 16, 6);
    return bits(instruction, 22, 1) ? known(ones >> rotation | ones << (-rotation & 63)) : UNKNOWN;
}

static Value result_of_logic(const Path *path, uint32_t instruction)
{
    enum { AND, OR };
    Value source = get(path, bits(instruction, 5, 5)), constant = logical_constant(instruction);
    unsigned operation = bits(instruction, 29, 2);
    if (!source.known || !constant.known || operation > OR)
        return UNKNOWN;
    return known(operation == AND ? source.number & constant.number : source.number | constant.number);
}

/* movn, movz and movk */
static Value result_of_wide_move(const Path *path, uint32_t instruction)
{
    enum { INVERTED = 0, ZEROING = 2 };
    unsigned shift = 16 * bits(instruction, 21, 2), operation = bits(instruction, 29, 2);
    uint64_t part = (uint64_t)bits(instruction, 5, 16) << shift;
    if (operation == INVERTED || operation == ZEROING)
        return known(operation == ZEROING ? part : ~part);
    Value old = get(path, bits(instruction, 0, 5));
    return old.known ? known((old.number & ~(UINT64_C(0xffff) << shift)) | part) : UNKNOWN;
}

/* add and sub, with a constant or with a whole register */
static Value result_of_sum(const Path *path, uint32_t instruction, Value amount)
{
    Value source = path->registers[bits(instruction, 5, 5)];
    return amount.known ? plus(source, bits(instruction, 30, 1) ? -amount.number : amount.number) : UNKNOWN;
}

static void follow_arithmetic(Path *path, uint64_t pc, uint32_t instruction)
{
    Value result = UNKNOWN, other = get(path, bits(instruction, 16, 5));
    bool may_set_sp = false;
    if ((instruction & 0x1f800000) == 0x11000000) {
        result = result_of_sum(path, instruction, known(bits(instruction, 10, 12) << 12 * bits(instruction, 22, 1)));
        may_set_sp = !bits(instruction, 29, 1);
    } else if ((instruction & 0x1fe00000) == 0x0b200000) {
        result = result_of_sum(path, instruction, bits(instruction, 10, 5) == 0x18 ? other : UNKNOWN);
        may_set_sp = !bits(instruction, 29, 1);
    } else if ((instruction & 0x1f800000) == 0x12000000) {
        result = result_of_logic(path, instruction);
        may_set_sp = bits(instruction, 29, 2) != 3;
    } else if ((instruction & 0x1f800000) == 0x12800000) {
        result = result_of_wide_move(path, instruction);
    } else if ((instruction & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        result = other;
    } else if ((instruction & 0x1f000000) == 0x10000000) { /* adr and adrp */
        uint64_t distance = signed_bits(instruction, 5, 19) << 2 | bits(instruction, 29, 2);
        set(path, bits(instruction, 0, 5),
            known(bits(instruction, 31, 1) ? ((pc >> 12) + distance) << 12 : pc + distance));
        return;
    }
    if (may_set_sp || bits(instruction, 0, 5) != X_ZERO)
        path->registers[bits(instruction, 0, 5)] = bits(instruction, 31, 1) ? result : UNKNOWN;
}

/* Each target is followed once, so loops end. */
static void add_branch(Search *search, const Path *path, uint64_t target)
{
    for (int i = 0; i < search->branch_count; i++)
        if (search->branches[i].pc == target)
            return;
    if (search->branch_count == BRANCH_LIMIT || !range_holds(search->code, target))
        return;
    Path *branch = &search->branches[search->branch_count++];
    *branch = *path;
    branch->pc = target;
}

/* Some methods never return. But a call that needs the frame whole tells as well where that is. */
static PathState follow_call(const Search *search, Path *path, Value target)
{
    const Blob *blob = search->blob;
    if (!blob)
        return PATH_ENDS;
    if (blob_is_java(blob) && target.known && call_needs_whole_frame(search->top->walk->vm, target.number)) {
        Value caller_sp = path->registers[X_SP] = plus(path->registers[X_SP], blob->frame_bytes);
        path->registers[X_LINK] = load(search, path, plus(caller_sp, -WORD));
        path->registers[X_FP] = load(search, path, plus(caller_sp, -(2 * WORD)));
        return PATH_LEAVES;
    }
    for (unsigned number = 0; number < X_SP; number++)
        if (CLOBBERED_BY_CALLS >> number & 1)
            path->registers[number] = UNKNOWN;
    return PATH_GOES_ON;
}

/* Where the target is not known. Routines jump into unrolled loops, which follow, and methods to a switch's cases. */
static PathState follow_computed_jump(const Blob *blob)
{
    if (g_str_has_prefix(blob->name, "StubRoutines"))
        return PATH_GOES_ON;
    return blob->kind == BLOB_METHOD ? PATH_ENDS : PATH_LEAVES;
}

/* C1 calls some stubs with a jump, after it has chosen where they return to. */
static bool has_chosen_return(const Search *search, const Path *path)
{
    uint64_t link = path->registers[X_LINK].number;
    return range_holds(search->code, link) && !follows_call(search->top->walk->vm->memory, link);
}

static PathState follow_jump(Search *search, Path *path, Value target)
{
    const Blob *blob = search->blob;
    /* The interpreter passes an exception on with a jump, once it has taken the return address off the stack. */
    if (!blob)
        return path->registers[X_LINK].from_stack ? PATH_LEAVES : PATH_ENDS;
    if (!target.known)
        return follow_computed_jump(blob);
    if (range_holds(search->code, target.number)) {
        add_branch(search, path, target.number);
        return PATH_ENDS;
    }
    /* The jumps at a method's end take its frame along, to handle an exception or to deoptimise. */
    if (blob->kind == BLOB_METHOD && path->pc > blob->call_stubs)
        return PATH_ENDS;
    if (blob->kind == BLOB_METHOD && has_chosen_return(search, path)) {
        path->pc = path->registers[X_LINK].number;
        return follow_call(search, path, target);
    }
    const Hotspot *vm = search->top->walk->vm;
    if (!range_holds(vm->interpreter, target.number))
        path->registers[sender_sp_register(vm)] = UNKNOWN;
    return PATH_LEAVES;
}

static PathState follow_control(Search *search, Path *path, uint64_t pc, uint32_t instruction)
{
    Value operand = get(path, bits(instruction, 5, 5));
    if ((instruction & 0x7c000000) == 0x14000000) { /* b and bl */
        Value target = known(pc + signed_bits(instruction, 0, 26) * INSTRUCTION_BYTES);
        return bits(instruction, 31, 1) ? follow_call(search, path, target) : follow_jump(search, path, target);
    }
    if (is_jump_to_register(instruction))
        return bits(instruction, 5, 5) == X_LINK ? PATH_LEAVES : follow_jump(search, path, operand);
    if ((instruction & 0xfffffc1f) == 0xd63f0000) /* blr */
        return follow_call(search, path, operand);
    if ((instruction & 0xfffffc1f) == 0xd65f0000) { /* ret */
        path->registers[X_LINK] = operand;
        return PATH_LEAVES;
    }
    if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000) /* b.cond and cbz */
        add_branch(search, path, pc + signed_bits(instruction, 5, 19) * INSTRUCTION_BYTES);
    else if ((instruction & 0x7e000000) == 0x36000000) /* tbz */
        add_branch(search, path, pc + signed_bits(instruction, 5, 14) * INSTRUCTION_BYTES);
    else if ((instruction & 0xffc00000) != 0xd5000000) /* anything but a hint, a barrier or a system register */
        return PATH_ENDS;
    return PATH_GOES_ON;
}

static PathState step(Search *search, Path *path)
{
    uint64_t pc = path->pc;
    uint32_t instruction = range_holds(search->code, pc) ? instruction_at(search->top->walk->vm, pc) : 0;
    path->pc += INSTRUCTION_BYTES;
    if ((instruction & 0x1e000000) == 0) /* data, or nothing */
        return PATH_ENDS;
    if ((instruction & 0x1c000000) == 0x14000000)
        return follow_control(search, path, pc, instruction);
    if ((instruction & 0x0a000000) == 0x08000000)
        follow_memory_access(search, path, instruction);
    else if ((instruction & 0x1c000000) == 0x10000000 || (instruction & 0x0e000000) == 0x0a000000)
        follow_arithmetic(path, pc, instruction);
    else if ((instruction & 0xffa0fc1f) == 0x0420501f) /* addvl and addpl, whose step depends on the CPU */
        path->registers[X_SP] = UNKNOWN;
    return PATH_GOES_ON;
}

/* The call stub moves its sp there, just before it calls the interpreter. */
unsigned sender_sp_register(const Hotspot *vm)
{
    return bits(instruction_at(vm, vm->call_stub_return - 2 * INSTRUCTION_BYTES), 0, 5);
}

static Exit describe_exit(const Hotspot *vm, const Path *path)
{
    Value link = path->registers[X_LINK], fp = path->registers[X_FP];
    return (Exit){ .caller = { code_address(link.number), path->registers[X_SP].number, fp.number },
                   .in_frame = link.from_stack && fp.from_stack,
                   .sender_sp = path->registers[sender_sp_register(vm)].number };
}

bool lookahead_find_exit(const Top *top, const Blob *blob, Exit *found)
{
    const Hotspot *vm = top->walk->vm;
    g_autofree Search *search = g_new(Search, 1);
    search->top = top;
    search->blob = blob;
    search->code = blob ? blob->code : vm->interpreter;
    search->branch_count = 0;
    Path path = { .registers = { [X_FP] = known(top->at.fp), [X_SP] = known(top->at.sp) } };
    for (unsigned number = 0; top->registers && number < X_COUNT; number++)
        path.registers[number] = known(top->registers[number]);
    for (unsigned i = 0; !top->registers && top->nesting == 0 && i < PRESERVED_COUNT; i++)
        path.registers[X_PRESERVED + i] = known(top->walk->preserved_registers[i]);
    add_branch(search, &path, top->at.pc);

    int budget = blob ? INSTRUCTION_LIMIT : INTERPRETER_INSTRUCTION_LIMIT;
    bool any = false;
    for (int next = 0; next < search->branch_count; next++) {
        path = search->branches[next];
        PathState state = PATH_GOES_ON;
        while (state == PATH_GOES_ON && budget-- > 0)
            state = step(search, &path);
        if (state != PATH_LEAVES || !path.registers[X_LINK].known || !path.registers[X_SP].known)
            continue;
        *found = describe_exit(vm, &path);
        any = true;
        /* The link register may be left over from a stub's own call. Then another path may tell more. */
        if (!blob || blob_is_java(blob) || blob->frame_bytes == 0 || !range_holds(blob->code, found->caller.pc))
            break;
    }
    return any;
}
