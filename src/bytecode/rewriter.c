#include "bytecode/rewriter.h"

#include "bytecode/instructions.h"
#include "bytecode/rewriting.h"

#define TOO_LARGE "it is too large"

enum { LARGEST = 0xffff, ADDED_STACK = 6, INVOKE_BYTES = 3, FIRST_WITH_STACK_MAPS = 50, CONSTANT_COUNT_PLACE = 8 };
/* Room for what one more method can add: its parameters' classes and what our steps name. */
enum { CONSTANT_RESERVE = 600 };
/* HotSpot compiles no longer method, and a probe must not push one into the interpreter. */
enum { LONGEST_COMPILED = 8000 };

typedef struct {
    Rewriting rewriting;
    ByteReader code;
    const Insertion *insertion;
    uint32_t super_call; /* its old place in a constructor, or NO_PLACE */
} CodeEdit;

static void put_local(GByteArray *out, uint8_t opcode, uint32_t local)
{
    put_number(out, local > UINT8_MAX, OP_WIDE);
    put_number(out, 1, opcode);
    put_number(out, local > UINT8_MAX ? 2 : 1, local);
}

static void put_with_constant(GByteArray *out, uint8_t opcode, uint32_t constant)
{
    put_number(out, 1, opcode);
    put_number(out, 2, constant);
}

static void put_field(Rewriting *rewriting, GByteArray *out, const char *name)
{
    const ClassMethod *field = class_file_find_field(rewriting->constants->file, name);
    if (!field || *field->descriptor != 'L' || (field->access & ACCESS_STATIC)) {
        refuse(rewriting, "its class lacks a field that is needed");
        return;
    }
    put_local(out, OP_ALOAD, 0);
    put_with_constant(out, OP_GETFIELD, constants_own_field(rewriting->constants, field));
}

static void put_step(Rewriting *rewriting, GByteArray *out, const Step *step)
{
    Constants *constants = rewriting->constants;
    switch (step->kind) {
    case STEP_CALL:
        put_with_constant(out, OP_INVOKESTATIC, constants_method(constants, step->owner, step->text, step->descriptor));
        break;
    case STEP_INTEGER:
        put_with_constant(out, OP_LDC_W, constants_integer(constants, step->number));
        break;
    case STEP_STRING:
        if (strlen(step->text) <= LARGEST || refuse(rewriting, TOO_LARGE))
            put_with_constant(out, OP_LDC_W, constants_string(constants, step->text));
        break;
    case STEP_PARAMETER:
        put_local(out, OP_ALOAD, step->number);
        break;
    case STEP_FIELD:
        put_field(rewriting, out, step->text);
        break;
    case STEP_RESULT:
        put_number(out, 1, OP_DUP);
        break;
    case STEP_KEEP:
    case STEP_KEPT:
        put_local(out, step->kind == STEP_KEEP ? OP_LSTORE : OP_LLOAD, rewriting->locals + 2 * step->number);
        break;
    case STEP_NONE:
        break;
    }
}

static GByteArray *put_steps(CodeEdit *edit, GByteArray *out, const Step steps[STEP_LIMIT])
{
    for (int i = 0; i < STEP_LIMIT; i++)
        put_step(&edit->rewriting, out, &steps[i]);
    return out;
}

static uint32_t count_kept(const Insertion *insertion)
{
    uint32_t kept = 0;
    for (int i = 0; i < STEP_LIMIT; i++)
        kept += insertion->entry[i].kind == STEP_KEEP;
    return kept;
}

static bool calls_constructor(const CodeEdit *edit, const uint8_t *instruction)
{
    const ClassFile *file = edit->rewriting.constants->file;
    if (*instruction != OP_INVOKESPECIAL)
        return false;
    ByteReader method = class_file_constant(file, (uint32_t)(instruction[1] << 8 | instruction[2]), CONSTANT_METHOD);
    ByteReader typed = class_file_constant(file, take_number(&method, 4) & LARGEST, CONSTANT_NAME_AND_TYPE);
    return class_file_text_is(file, take_number(&typed, 2), "<init>");
}

/* The verifier lets no handler cover the call of the other constructor, nor one cover both sides of it. */
static bool find_super_call(CodeEdit *edit)
{
    Rewriting *rewriting = &edit->rewriting;
    int64_t unfinished = 0;
    for (uint32_t place = 0; place < rewriting->code_length; place += instruction_length(edit->code, place)) {
        const uint8_t *at = edit->code.at + place;
        unfinished += *at == OP_NEW;
        if (edit->super_call == NO_PLACE && (is_return(*at) || *at == OP_ASTORE_0 || (*at == OP_ASTORE && at[1] == 0)))
            break;
        if (!calls_constructor(edit, at) || --unfinished >= 0)
            continue;
        if (edit->super_call != NO_PLACE)
            return refuse(rewriting, "it calls another constructor in more than one place");
        edit->super_call = place;
        unfinished = 0;
    }
    return (edit->super_call != NO_PLACE && unfinished == 0) ||
           refuse(rewriting, "it does not call another constructor in the usual way");
}

static bool plan_places(CodeEdit *edit, uint32_t next, uint32_t exit_bytes)
{
    Rewriting *rewriting = &edit->rewriting;
    memset(rewriting->places, 0xff, (rewriting->code_length + 1) * sizeof(uint32_t));
    for (uint32_t place = 0, length; place < rewriting->code_length; place += length) {
        uint8_t opcode = edit->code.at[place];
        if ((length = instruction_length(edit->code, place)) == 0)
            return refuse(rewriting, DAMAGED);
        rewriting->places[place] = next;
        next += length + (is_return(opcode) ? exit_bytes : 0) +
                (is_switch(opcode) ? switch_padding(next) - switch_padding(place) : 0);
    }
    rewriting->places[rewriting->code_length] = next;
    return true;
}

static void put_distance(CodeEdit *edit, GByteArray *out, uint32_t place, ByteReader *operands, size_t length)
{
    uint32_t old = take_number(operands, length);
    int64_t distance = (int64_t)moved(&edit->rewriting, (int64_t)place + (length == 2 ? (int16_t)old : (int32_t)old)) -
                       edit->rewriting.places[place];
    if (length == 2 && distance != (int16_t)distance)
        refuse(&edit->rewriting, TOO_LARGE);
    put_number(out, length, (uint64_t)distance);
}

static void put_instruction(CodeEdit *edit, GByteArray *out, uint32_t place, uint32_t length)
{
    uint8_t opcode = edit->code.at[place];
    ByteReader operands = { edit->code.at + place + 1, edit->code.at + place + length, false };
    put_number(out, 1, opcode);
    if (is_jump(opcode))
        put_distance(edit, out, place, &operands, length - 1);
    if (is_switch(opcode)) {
        take_bytes(&operands, switch_padding(place));
        put_number(out, switch_padding(edit->rewriting.places[place]), 0);
        put_distance(edit, out, place, &operands, 4);
        put_bytes(out, take_bytes(&operands, opcode == OP_TABLESWITCH ? 8 : 4));
        while (bytes_left(operands) > 0) {
            put_bytes(out, take_bytes(&operands, opcode == OP_TABLESWITCH ? 0 : 4));
            put_distance(edit, out, place, &operands, 4);
        }
    }
    put_bytes(out, operands);
}

static uint32_t put_handler(CodeEdit *edit, GByteArray *out)
{
    uint32_t place = out->len;
    put_number(put_steps(edit, out, edit->insertion->thrown), 1, OP_ATHROW);
    return place;
}

static bool put_code(CodeEdit *edit, GByteArray *out)
{
    Rewriting *rewriting = &edit->rewriting;
    g_autoptr(GByteArray) exit = put_steps(edit, g_byte_array_new(), edit->insertion->exit);
    bool catches = edit->insertion->thrown->kind != STEP_NONE;
    put_steps(edit, out, edit->insertion->entry);
    if (!plan_places(edit, out->len, exit->len) ||
        (catches && strcmp(rewriting->method->name, "<init>") == 0 && !find_super_call(edit)))
        return false;
    for (uint32_t place = 0, length; place < rewriting->code_length; place += length) {
        if (is_return(edit->code.at[place]))
            g_byte_array_append(out, exit->data, exit->len);
        put_instruction(edit, out, place, length = instruction_length(edit->code, place));
    }
    rewriting->handler = catches ? put_handler(edit, out) : NO_PLACE;
    /* The old verifier allows no handler while the object is not initialised. */
    if (edit->super_call != NO_PLACE && edit->super_call > 0 &&
        rewriting->constants->file->version > FIRST_WITH_STACK_MAPS)
        rewriting->early_handler = put_handler(edit, out);
    if (rewriting->code_length <= LONGEST_COMPILED && out->len > LONGEST_COMPILED)
        return refuse(rewriting, "with a probe it would be too large to be compiled");
    return out->len <= LARGEST || refuse(rewriting, TOO_LARGE);
}

static uint32_t put_catch_all(GByteArray *out, uint32_t start, uint32_t end, uint32_t handler)
{
    if (start >= end || handler == NO_PLACE)
        return 0;
    put_number(out, 4, start << 16 | end);
    put_number(out, 4, handler << 16);
    return 1;
}

/* Ours come last, so the method's own go first. */
static void put_handlers(CodeEdit *edit, ByteReader *old, GByteArray *out)
{
    Rewriting *rewriting = &edit->rewriting;
    uint32_t count = take_number(old, 2);
    size_t count_place = put_number(out, 2, 0);
    for (uint32_t i = 0; i < count && !old->failed; i++) {
        for (int field = 0; field < 3; field++)
            put_number(out, 2, moved(rewriting, take_number(old, 2)));
        put_bytes(out, take_bytes(old, 2));
    }
    uint32_t body = rewriting->places[0];
    if (edit->super_call != NO_PLACE) {
        count += put_catch_all(out, body, rewriting->places[edit->super_call], rewriting->early_handler);
        body = rewriting->places[edit->super_call] + INVOKE_BYTES;
    }
    count += put_catch_all(out, body, rewriting->handler, rewriting->handler);
    if (count > LARGEST)
        refuse(rewriting, TOO_LARGE);
    set_number(out, count_place, 2, count);
}

/* What begins at the start still does, so that the entry has a line and the parameters have names. */
static void put_debug_table(Rewriting *rewriting, ByteReader old, bool has_ranges, GByteArray *out)
{
    uint32_t count = take_number(&old, 2), kept = 0;
    size_t count_place = put_number(out, 2, 0);
    for (; count > 0 && !old.failed; count--) {
        uint32_t start = take_number(&old, 2), end = has_ranges ? start + take_number(&old, 2) : start;
        ByteReader rest = take_bytes(&old, has_ranges ? 6 : 2);
        if (old.failed || end > rewriting->code_length || rewriting->places[start] == NO_PLACE ||
            rewriting->places[end] == NO_PLACE)
            continue;
        uint32_t new_start = start ? rewriting->places[start] : 0;
        put_number(out, 2, new_start);
        put_number(out, has_ranges ? 2 : 0, rewriting->places[end] - new_start);
        put_bytes(out, rest);
        kept++;
    }
    set_number(out, count_place, 2, kept);
}

/* The JVM uses no other attribute of code, and their places would be wrong. */
static void put_attributes(Rewriting *rewriting, ByteReader *old, GByteArray *out)
{
    const ClassFile *file = rewriting->constants->file;
    ByteReader stack_map = { 0 };
    uint32_t kept = 0;
    size_t count_place = put_number(out, 2, 0);
    for (uint32_t count = take_number(old, 2); count > 0 && !old->failed; count--) {
        uint32_t name = take_number(old, 2);
        ByteReader content = take_bytes(old, take_number(old, 4));
        bool of_locals = class_file_text_is(file, name, "LocalVariableTable") ||
                         class_file_text_is(file, name, "LocalVariableTypeTable");
        if (class_file_text_is(file, name, "StackMapTable"))
            stack_map = content;
        if (!of_locals && !class_file_text_is(file, name, "LineNumberTable"))
            continue;
        put_number(out, 2, name);
        size_t length = put_number(out, 4, 0);
        put_debug_table(rewriting, content, of_locals, out);
        end_length(out, length);
        kept++;
    }
    if (file->version >= FIRST_WITH_STACK_MAPS) {
        put_number(out, 2, constants_text(rewriting->constants, "StackMapTable"));
        size_t length = put_number(out, 4, 0);
        stack_map_rewrite(rewriting, stack_map, out);
        end_length(out, length);
        kept++;
    }
    set_number(out, count_place, 2, kept);
}

static const char *refusal_in_advance(const ClassMethod *method, const Constants *constants)
{
    if (!method->code.at)
        return method->access & ACCESS_NATIVE ? "it is native" : "it is abstract";
    if (method->intrinsic)
        return "the compilers replace it, so calls would be missed";
    return constants->count + CONSTANT_RESERVE > LARGEST ? "its class has too many constants" : NULL;
}

/* Writes the Code attribute, from its length on. Returns NULL, or why that cannot be used. */
static const char *rewrite_method(const ClassMethod *method, const Insertion *insertion, Constants *constants,
                                  GByteArray *out)
{
    const char *refusal = refusal_in_advance(method, constants);
    if (refusal)
        return refusal;
    ByteReader old = method->code;
    uint32_t stack = take_number(&old, 2) + ADDED_STACK, locals = take_number(&old, 2), kept = count_kept(insertion);
    CodeEdit edit = { .code = take_bytes(&old, take_number(&old, 4)), .insertion = insertion, .super_call = NO_PLACE };
    if (bytes_left(edit.code) == 0 || bytes_left(edit.code) > LARGEST)
        return DAMAGED;
    if (stack > LARGEST || locals + 2 * kept > LARGEST)
        return TOO_LARGE;
    g_autofree uint32_t *places = g_new(uint32_t, bytes_left(edit.code) + 1);
    edit.rewriting = (Rewriting){ constants, method,   locals,   kept, (uint32_t)bytes_left(edit.code),
                                  places,    NO_PLACE, NO_PLACE, NULL };
    g_autoptr(GByteArray) code = g_byte_array_new();
    if (!put_code(&edit, code))
        return edit.rewriting.refusal;
    size_t length = put_number(out, 4, 0);
    put_number(out, 4, stack << 16 | (locals + 2 * kept));
    put_number(out, 4, code->len);
    put_handlers(&edit, &old, g_byte_array_append(out, code->data, code->len));
    put_attributes(&edit.rewriting, &old, out);
    end_length(out, length);
    return old.failed || constants->count > LARGEST ? DAMAGED : edit.rewriting.refusal;
}

GBytes *rewriter_insert(const ClassFile *file, InsertionChooser *choose, void *context, const char **refusals)
{
    g_autoptr(GByteArray) added = g_byte_array_new();
    g_autoptr(GHashTable) indices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Constants constants = { file, added, file->constant_count, indices };
    g_autoptr(GByteArray) rest = g_byte_array_new();
    const uint8_t *copied = file->data + file->constants_end;
    for (guint i = 0; i < file->methods->len; i++) {
        const ClassMethod *method = class_file_method(file, i);
        g_autoptr(GByteArray) code = g_byte_array_new();
        Insertion insertion = { 0 };
        choose(i, &insertion, context);
        refusals[i] = insertion_is_empty(&insertion) ? NULL : rewrite_method(method, &insertion, &constants, code);
        if (insertion_is_empty(&insertion) || refusals[i])
            continue;
        put_bytes(rest, (ByteReader){ copied, method->code.at - sizeof(uint32_t), false });
        g_byte_array_append(rest, code->data, code->len);
        copied = method->code.end;
    }
    put_bytes(rest, (ByteReader){ copied, file->data + file->length, false });
    GByteArray *out = g_byte_array_append(g_byte_array_new(), file->data, (guint)file->constants_end);
    set_number(out, CONSTANT_COUNT_PLACE, 2, constants.count);
    g_byte_array_append(out, added->data, added->len);
    return g_byte_array_free_to_bytes(g_byte_array_append(out, rest->data, rest->len));
}
