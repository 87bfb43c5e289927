/* The caller is where the code ahead will return to. The stack is never searched. */
#include "unwind/lookahead_aarch64.h"

enum { LARGEST_PUSH = 1 << 16, FRAME_SETUP_INSTRUCTIONS = 12 };

static uint64_t link_register(const Top *top)
{
    return top->registers ? code_address(top->registers[X_LINK]) : 0;
}

/* A method calls what is far or interpreted through a few instructions at its own end, with its frame whole. */
static bool from_call_stub(Top *top, const Blob *blob)
{
    Cursor frame = { link_register(top), top->at.sp, top->at.fp };
    if (!range_holds(blob->code, frame.pc))
        frame.pc = top->at.pc;
    return try_caller(top, frame, CALLED_LEAF);
}

static bool from_finished_frame(Top *top, const Site *site)
{
    return try_caller(top, (Cursor){ top->at.pc, top->at.sp + site->bytes_below_frame, top->at.fp }, CALLED_LEAF);
}

bool from_compiled(Top *top, const Blob *blob, Site *site)
{
    if (top->at.pc >= blob->call_stubs)
        return from_call_stub(top, blob);
    if (site->measured)
        return from_finished_frame(top, site);

    Exit ahead;
    /* Such as a loop that has neither an end nor a call. */
    if (!lookahead_find_exit(top, blob, &ahead))
        return top->at.pc >= blob->frame_complete && from_finished_frame(top, site);
    uint64_t pushed = ahead.caller.sp - blob->frame_bytes - top->at.sp;
    if (ahead.in_frame && pushed < LARGEST_PUSH) {
        site->bytes_below_frame = (uint32_t)pushed;
        site->measured = from_finished_frame(top, site);
        return site->measured;
    }
    walk_push(top->walk, site->frames[site->depth - 1]);
    return try_caller(top, ahead.caller, CALLED_JAVA);
}

/* The interpreter sets fp a few instructions before it stores the caller's sp, with `stp xzr, xN, [sp, #offset]`. */
static bool is_setting_up_frame(const Top *top)
{
    const Hotspot *vm = top->walk->vm;
    uint64_t words = (interpreter_slot(top->at.fp, INTERPRETER_LAST_SP) - top->at.sp) / WORD;
    uint64_t store = 0xa90003ff | sender_sp_register(vm) << 10 | words << 15;
    for (uint64_t i = 0; words < 64 && i < FRAME_SETUP_INSTRUCTIONS; i++)
        if (instruction_at(vm, top->at.pc + i * INSTRUCTION_BYTES) == store)
            return true;
    return false;
}

/* Between two frames, only a compiled caller needs its sp: any other is found by the frame pointer. */
static bool from_transit(Top *top, Cursor caller)
{
    return caller.sp - top->at.sp + LARGEST_ARGUMENTS * WORD <= 2 * LARGEST_ARGUMENTS * WORD &&
           try_caller(top, caller, CALLED_JAVA);
}

/* An interpreted frame notes its sp while it calls Java code. If it has not, nothing is above it. */
static bool is_running(const Top *top)
{
    uint64_t noted;
    return top->at.fp > top->at.sp &&
           capture_word(top->walk->capture, interpreter_slot(top->at.fp, INTERPRETER_LAST_SP), &noted) && noted == 0;
}

/* The entries of mathematical functions have no frame, and fp may be of one far below their caller. They keep the
 * return address in a register during their one call, and then jump there. */
static bool from_frameless_entry(Top *top, Cursor entry)
{
    uint32_t instruction = instruction_at(top->walk->vm, entry.pc);
    unsigned kept_in = bits(instruction, 5, 5), preserved = kept_in - X_PRESERVED;
    if (!is_jump_to_register(instruction) || preserved >= PRESERVED_COUNT)
        return false;
    entry.pc = code_address(top->registers ? top->registers[kept_in] : top->walk->preserved_registers[preserved]);
    return try_caller(top, entry, CALLED_JAVA);
}

/* Java code returns to the interpreter at places that follow no call. */
static bool is_leaf_call_of_interpreter(const Hotspot *vm, uint64_t return_address)
{
    return range_holds(vm->interpreter, return_address) && follows_call(vm->memory, return_address);
}

bool from_interpreter(Top *top)
{
    const Hotspot *vm = top->walk->vm;
    const uint64_t *registers = top->registers;
    uint64_t fp = top->at.fp, sender_sp = registers ? registers[sender_sp_register(vm)] : 0;
    if (registers && is_setting_up_frame(top)) {
        Cursor caller = caller_of_frame(top, sp_above_fp(fp));
        caller.sp = sender_sp;
        return from_transit(top, caller);
    }
    if (is_running(top) && from_running_interpreted(top, registers ? registers[X_BYTECODE_POINTER] : 0))
        return true;
    Exit ahead;
    if (lookahead_find_exit(top, NULL, &ahead))
        return from_transit(top, ahead.caller);
    uint64_t link = registers ? link_register(top) : top->at.pc;
    if (is_leaf_call_of_interpreter(vm, link))
        return from_frameless_entry(top, top->at);
    return from_transit(top, (Cursor){ link, range_holds(vm->interpreter, link) ? top->at.sp : sender_sp, fp });
}

/* An adapter leaves with the arguments pushed. On the way to the interpreter, it tells where they end. */
static bool from_adapter(Top *top, Exit ahead)
{
    const Hotspot *vm = top->walk->vm;
    Cursor caller = ahead.caller;
    if (range_holds(vm->interpreter, caller.pc) || caller.pc == vm->call_stub_return)
        caller.sp = top->at.sp;
    else if (ahead.sender_sp - caller.sp <= LARGEST_ARGUMENTS * WORD)
        caller.sp = ahead.sender_sp;
    return from_transit(top, caller);
}

Cursor caller_of_entry_stub(const Top *top)
{
    const uint32_t push_fp = 0xa9bf7bfd, set_fp = 0x910003fd, ret = 0xd65f03c0;
    const Hotspot *vm = top->walk->vm;
    uint32_t now = instruction_at(vm, top->at.pc), next = instruction_at(vm, top->at.pc + INSTRUCTION_BYTES);
    bool signs = (now & 0xfffff01f) == 0xd503201f && (next == push_fp || next == ret);
    if (top->registers && (now == push_fp || now == ret || signs))
        return (Cursor){ link_register(top), top->at.sp, top->at.fp };
    return caller_of_frame(top, sp_above_fp(top->registers && now == set_fp ? top->at.sp : top->at.fp));
}

bool from_stub(Top *top, Blob *blob, Range routine)
{
    Exit ahead;
    /* A poll's trap is no call, so it leaves a stale address in the link register. */
    if (strstr(blob->name, "Safepoint") || !lookahead_find_exit(top, blob, &ahead))
        return false;
    if (blob->kind == BLOB_ADAPTER)
        return from_adapter(top, ahead);
    if (blob->kind == BLOB_DISPATCH)
        return try_caller(top, ahead.caller, CALLED_JAVA);
    /* The link register is left over from the stub's own call. It is about to jump to an exception's handler. */
    if (range_holds(routine, ahead.caller.pc)) {
        ahead.caller.pc = top->registers ? code_address(top->registers[X_THROWING_PC]) : 0;
        return strstr(blob->name, "Exception") && try_caller(top, ahead.caller, CALLED_JAVA);
    }
    Top caller = { .walk = top->walk, .at = ahead.caller };
    if (is_leaf_call_of_interpreter(top->walk->vm, caller.at.pc) && !is_running(&caller))
        return from_frameless_entry(top, caller.at);
    return try_stub_caller(top, caller.at);
}
