#include "unwind/native.h"

#include "unwind/architecture.h"
#include "unwind/modules.h"
#include "unwind/signing.h"
#include "unwind/symbols.h"

#include <libunwind.h>

/* libunwind exports this for remote unwinders, but declares it in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);

enum { NATIVE_DEPTH_LIMIT = 4096, RULE_LIMIT = 1024, CACHED_BLOCKS = 128 };

/* How to find the caller from a range of a function. unw_step() would take a lock and mask signals for each frame. */
typedef struct {
    Range code;
    bool is_signal_frame;
    _Alignas(uint64_t) uint8_t state[]; /* libunwind's own */
} Rule;

struct Native {
    Memory *memory;
    Memory *tables; /* for the modules' own bytes, which hold until a module goes */
    GTree *rules;
    Modules *modules;
    int root_fd;
    unw_addr_space_t space;
    const Capture *capture;
    uint64_t registers[REGISTER_LIMIT];
    Module *module;        /* of the frame that is being left */
    GArray *signing_marks; /* in the unwind rules of that frame */
    bool ran_out;
};

/* The one form of .eh_frame_hdr that linkers write: 4-byte fields, and a table sorted by address. */
typedef struct {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
} EhFrameHeader;

/* What unw_proc_info_t.unwind_info begins with, in every release of libunwind. */
typedef struct {
    Range common_rules, own_rules;
} ProcedureRules;

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_unwind_info,
                          void *context)
{
    Native *native = context;
    const Module *module = native->module;
    EhFrameHeader header;
    if (!memory_read(native->tables, module->eh_frame_header, &header, sizeof header) || header.version != 1 ||
        header.count_encoding != 0x03 || header.table_encoding != 0x3b)
        return -UNW_EINVAL;
    unw_dyn_info_t table = { .start_ip = module->code.begin,
                             .end_ip = module->code.end,
                             .format = UNW_INFO_FORMAT_REMOTE_TABLE };
    table.u.rti.segbase = module->eh_frame_header;
    table.u.rti.table_data = module->eh_frame_header + sizeof header;
    table.u.rti.table_len = header.count;
    /* On UNW_ENOINFO libunwind would guess from the frame pointer, and so invent frames. */
    if (!range_holds(module->code, pc) || search_unwind_table(space, pc, &table, info, need_unwind_info, context) != 0)
        return -UNW_EINVAL;
    if (HAS_LINK_REGISTER && need_unwind_info)
        signing_find_marks(native->tables, ((const ProcedureRules *)info->unwind_info)->own_rules,
                           native->signing_marks);
    return 0;
}

static void put_procedure(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_proc_info_t *info,
                          G_GNUC_UNUSED void *context)
{
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind's signature
static int no_dynamic_info(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_word_t *list,
                           G_GNUC_UNUSED void *context)
{
    return -UNW_ENOINFO;
}

static int access_memory(G_GNUC_UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *context)
{
    Native *native = context;
    if (write)
        return -UNW_EINVAL;
    if (capture_word(native->capture, address, value)) {
        *value = code_address(*value);
        return 0;
    }
    /* The live stack has moved on. Only the module's own tables are read from the process. */
    const Module *module = native->module;
    if (module && range_holds((Range){ module->base, module->end }, address)) {
        if (!memory_read(native->tables, address, value, sizeof *value))
            return -UNW_EINVAL;
        *value = signing_hide_marks(native->signing_marks, address, *value);
        return 0;
    }
    native->ran_out = capture_ends_before(native->capture, address);
    return -UNW_EINVAL;
}

static int access_register(G_GNUC_UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                           void *context)
{
    const Native *native = context;
    if (write || number < 0 || number >= REGISTER_LIMIT)
        return -UNW_EBADREG;
    *value = code_address(native->registers[number]);
    return 0;
}

Native *native_create(Memory *memory, int maps_fd, int root_fd)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = put_procedure,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    Native *native = g_new0(Native, 1);
    native->memory = memory;
    native->tables = memory_create_view(memory, CACHED_BLOCKS);
    native->rules = g_tree_new_full(range_compare, NULL, g_free, NULL);
    native->modules = modules_create(memory, maps_fd);
    native->root_fd = root_fd;
    native->signing_marks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    native->space = unw_create_addr_space(&accessors, 0);
    return native;
}

void native_destroy(Native *native)
{
    if (!native)
        return;
    unw_destroy_addr_space(native->space);
    modules_destroy(native->modules);
    g_tree_unref(native->rules);
    memory_destroy(native->tables);
    g_array_unref(native->signing_marks);
    g_free(native);
}

static void forget_rules(Native *native)
{
    g_tree_remove_all(native->rules);
    memory_start_epoch(native->tables);
}

void native_start_batch(Native *native)
{
    if (modules_trim(native->modules) || g_tree_nnodes(native->rules) > RULE_LIMIT)
        forget_rules(native);
}

static Cursor read_cursor(unw_cursor_t *unwinder)
{
    Cursor cursor = { 0 };
    unw_get_reg(unwinder, UNW_REG_IP, &cursor.pc);
    unw_get_reg(unwinder, REGISTER_SP, &cursor.sp);
    unw_get_reg(unwinder, REGISTER_FP, &cursor.fp);
    return cursor;
}

static bool return_from_leaf(Native *native)
{
    Cursor caller = frameless_caller(native->capture);
    native->registers[REGISTER_PC] = caller.pc;
    native->registers[REGISTER_SP] = caller.sp;
    return follows_call(native->memory, caller.pc);
}

typedef struct {
    uint64_t pc;
    Rule *found;
} RuleSearch;

static int take_rule(void *context, void *state, size_t bytes, unw_word_t begin, unw_word_t end)
{
    RuleSearch *search = context;
    if (!range_holds((Range){ begin, end }, search->pc))
        return 0;
    search->found = g_malloc0(sizeof(Rule) + bytes);
    search->found->code = (Range){ begin, end };
    memcpy(search->found->state, state, bytes);
    return -UNW_ESTOPUNWIND;
}

static Rule *find_rule(Native *native, uint64_t pc)
{
    RuleSearch search = { pc, g_tree_lookup(native->rules, &(Range){ pc, pc + 1 }) };
    if (search.found)
        return search.found;
    uint64_t own_pc = native->registers[REGISTER_PC];
    native->registers[REGISTER_PC] = pc;
    unw_cursor_t probe;
    if (unw_init_remote(&probe, native->space, native) == 0)
        unw_reg_states_iterate(&probe, take_rule, &search);
    native->registers[REGISTER_PC] = own_pc;
    g_array_set_size(native->signing_marks, 0);
    if (search.found) {
        search.found->is_signal_frame = !HAS_LINK_REGISTER && unw_is_signal_frame(&probe) > 0;
        while (g_tree_remove(native->rules, search.found)) /* only damaged tables overlap */
            continue;
        g_tree_insert(native->rules, search.found, search.found);
    }
    return search.found;
}

/* As unw_step(), which also guesses where it finds no rule. Tells whether the next frame was stopped by a signal. */
static int step(Native *native, unw_cursor_t *unwinder, uint64_t pc, bool *was_stopped)
{
    /* Where there is a link register, the kernel's way back from a handler has no rules. */
    *was_stopped = HAS_LINK_REGISTER && unw_is_signal_frame(unwinder) > 0;
    if (*was_stopped)
        return unw_step(unwinder);
    Rule *rule = find_rule(native, pc);
    if (!rule || unw_apply_reg_state(unwinder, rule->state) < 0)
        return -UNW_EINVAL;
    *was_stopped = rule->is_signal_frame;
    unw_word_t caller = 0;
    unw_get_reg(unwinder, UNW_REG_IP, &caller);
    return caller != 0;
}

/* Starts from native->registers. preserved may be NULL. */
static NativeEnd unwind(Native *native, Walk *walk, bool from_caller, Cursor *reached, uint64_t *preserved)
{
    native->module = NULL;
    native->ran_out = false;
    unw_cursor_t unwinder;
    if (unw_init_remote(&unwinder, native->space, native) != 0)
        return NATIVE_LOST;
    bool was_stopped = !from_caller;
    for (uint32_t depth = 0; depth < NATIVE_DEPTH_LIMIT && walk->depth < walk->capacity; depth++) {
        *reached = read_cursor(&unwinder);
        if (code_heaps_hold(&walk->vm->heaps, reached->pc)) {
            for (int i = 0; preserved && i < PRESERVED_COUNT; i++)
                unw_get_reg(&unwinder, REGISTER_PRESERVED + i, &preserved[i]);
            return NATIVE_REACHED_JAVA;
        }
        /* A return address may be the first byte of the next function. */
        uint64_t pc = reached->pc - !was_stopped;
        Frame *frame = native_function_at(native, pc);
        if (!frame)
            return NATIVE_LOST;
        walk_push(walk, frame);
        int stepped = step(native, &unwinder, pc, &was_stopped);
        if (stepped == 0)
            return NATIVE_REACHED_BOTTOM;
        if (stepped < 0)
            return native->ran_out ? NATIVE_RAN_OUT : NATIVE_LOST;
    }
    return NATIVE_RAN_OUT;
}

NativeEnd native_walk(Native *native, Walk *walk, bool from_caller, Cursor *reached)
{
    native->capture = walk->capture;
    memcpy(native->registers, walk->capture->registers, sizeof native->registers);
    if (from_caller && !return_from_leaf(native))
        return NATIVE_LOST;
    return unwind(native, walk, from_caller, reached, walk->preserved_registers);
}

NativeEnd native_walk_from(Native *native, Walk *walk, Cursor frame, Cursor *reached)
{
    native->capture = walk->capture;
    memset(native->registers, 0, sizeof native->registers);
    native->registers[REGISTER_PC] = frame.pc;
    native->registers[REGISTER_SP] = frame.sp;
    native->registers[REGISTER_FP] = frame.fp;
    return follows_call(native->memory, frame.pc) ? unwind(native, walk, true, reached, NULL) : NATIVE_LOST;
}

Frame *native_function_at(Native *native, uint64_t pc)
{
    Module *module = native->module = modules_find(native->modules, pc);
    if (module && !module->symbols) {
        /* It may be in the place of one that went in this very batch. */
        if (modules_have_gone(native->modules))
            forget_rules(native);
        module->symbols = symbols_create(native->memory, module, native->root_fd);
    }
    return module ? symbols_frame(module->symbols, pc) : NULL;
}
