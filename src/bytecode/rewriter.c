#include "bytecode/rewriter.h"

#include "bytecode/instructions.h"
#include "bytecode/probe_class.h"
#include "bytecode/rewriting.h"

#define TOO_LARGE "it is too large"

enum { LARGEST = 0xffff, PROBE_STACK = 6, INVOKE_BYTES = 3, FIRST_WITH_STACK_MAPS = 50, CONSTANT_COUNT_PLACE = 8 };
/* Room for what one more method can add: its parameters' classes and its key. */
enum { CONSTANT_RESERVE = 600 };
/* HotSpot compiles no longer method, and a probe must not push one into the interpreter. */
enum { LONGEST_COMPILED = 8000 };

typedef struct {
    Rewriting rewriting;
    ByteReader code;
    uint32_t key;
    uint32_t super_call; /* its old place in a constructor, or NO_PLACE */
} Job;

static void put_local(GByteArray *out, uint8_t opcode, uint32_t local)
{
    put_number(out, local > UINT8_MAX, OP_WIDE);
    put_number(out, 1, opcode);
    put_number(out, local > UINT8_MAX ? 2 : 1, local);
}

static void put_call(Job *job, GByteArray *out, const char *class_name, const char *name, const char *descriptor)
{
    put_number(out, 1, OP_INVOKESTATIC);
    put_number(out, 2, constants_method(job->rewriting.constants, class_name, name, descriptor));
}

static void put_entry(Job *job, GByteArray *out)
{
    put_call(job, out, PROBE_CLASS, "spent", "()J");
    put_local(out, OP_LSTORE, job->rewriting.locals);
    put_call(job, out, "java/lang/System", "nanoTime", "()J");
    put_local(out, OP_LSTORE, job->rewriting.locals + 2);
}

static GByteArray *make_exit(Job *job, const char *name)
{
    GByteArray *out = g_byte_array_new();
    put_local(out, OP_LLOAD, job->rewriting.locals);
    put_local(out, OP_LLOAD, job->rewriting.locals + 2);
    put_number(out, 1, OP_LDC_W);
    put_number(out, 2, constants_integer(job->rewriting.constants, job->key));
    put_call(job, out, PROBE_CLASS, name, "(JJI)V");
    return out;
}

static bool calls_constructor(const Job *job, const uint8_t *instruction)
{
    const ClassFile *file = job->rewriting.constants->file;
    if (*instruction != OP_INVOKESPECIAL)
        return false;
    ByteReader method = class_file_constant(file, (uint32_t)(instruction[1] << 8 | instruction[2]), CONSTANT_METHOD);
    ByteReader typed = class_file_constant(file, take_number(&method, 4) & LARGEST, CONSTANT_NAME_AND_TYPE);
    return class_file_text_is(file, take_number(&typed, 2), "<init>");
}

/* The verifier lets no handler cover the call of the other constructor, nor one cover both sides of it. */
static bool find_super_call(Job *job)
{
    Rewriting *rewriting = &job->rewriting;
    int64_t unfinished = 0;
    for (uint32_t place = 0; place < rewriting->code_length; place += instruction_length(job->code, place)) {
        const uint8_t *at = job->code.at + place;
        unfinished += *at == OP_NEW;
        if (job->super_call == NO_PLACE && (is_return(*at) || *at == OP_ASTORE_0 || (*at == OP_ASTORE && at[1] == 0)))
            break;
        if (!calls_constructor(job, at) || --unfinished >= 0)
            continue;
        if (job->super_call != NO_PLACE)
            return refuse(rewriting, "it calls another constructor in more than one place");
        job->super_call = place;
        unfinished = 0;
    }
    return (job->super_call != NO_PLACE && unfinished == 0) ||
           refuse(rewriting, "it does not call another constructor in the usual way");
}

static bool plan_places(Job *job, uint32_t next, uint32_t exit_bytes)
{
    Rewriting *rewriting = &job->rewriting;
    memset(rewriting->places, 0xff, (rewriting->code_length + 1) * sizeof(uint32_t));
    for (uint32_t place = 0, length; place < rewriting->code_length; place += length) {
        uint8_t opcode = job->code.at[place];
        if ((length = instruction_length(job->code, place)) == 0)
            return refuse(rewriting, DAMAGED);
        rewriting->places[place] = next;
        next += length + (is_return(opcode) ? exit_bytes : 0) +
                (is_switch(opcode) ? switch_padding(next) - switch_padding(place) : 0);
    }
    rewriting->places[rewriting->code_length] = next;
    return true;
}

static void put_distance(Job *job, GByteArray *out, uint32_t place, ByteReader *operands, size_t length)
{
    uint32_t old = take_number(operands, length);
    int64_t distance = (int64_t)moved(&job->rewriting, (int64_t)place + (length == 2 ? (int16_t)old : (int32_t)old)) -
                       job->rewriting.places[place];
    if (length == 2 && distance != (int16_t)distance)
        refuse(&job->rewriting, TOO_LARGE);
    put_number(out, length, (uint64_t)distance);
}

static void put_instruction(Job *job, GByteArray *out, uint32_t place, uint32_t length)
{
    uint8_t opcode = job->code.at[place];
    ByteReader operands = { job->code.at + place + 1, job->code.at + place + length, false };
    put_number(out, 1, opcode);
    if (is_jump(opcode))
        put_distance(job, out, place, &operands, length - 1);
    if (is_switch(opcode)) {
        take_bytes(&operands, switch_padding(place));
        put_number(out, switch_padding(job->rewriting.places[place]), 0);
        put_distance(job, out, place, &operands, 4);
        put_bytes(out, take_bytes(&operands, opcode == OP_TABLESWITCH ? 8 : 4));
        while (bytes_left(operands) > 0) {
            put_bytes(out, take_bytes(&operands, opcode == OP_TABLESWITCH ? 0 : 4));
            put_distance(job, out, place, &operands, 4);
        }
    }
    put_bytes(out, operands);
}

static uint32_t put_handler(Job *job, GByteArray *out)
{
    uint32_t place = out->len;
    g_autoptr(GByteArray) exit = make_exit(job, "threw");
    put_number(g_byte_array_append(out, exit->data, exit->len), 1, OP_ATHROW);
    return place;
}

static bool put_code(Job *job, GByteArray *out)
{
    Rewriting *rewriting = &job->rewriting;
    g_autoptr(GByteArray) exit = make_exit(job, "returned");
    put_entry(job, out);
    if (!plan_places(job, out->len, exit->len) ||
        (strcmp(rewriting->method->name, "<init>") == 0 && !find_super_call(job)))
        return false;
    for (uint32_t place = 0, length; place < rewriting->code_length; place += length) {
        if (is_return(job->code.at[place]))
            g_byte_array_append(out, exit->data, exit->len);
        put_instruction(job, out, place, length = instruction_length(job->code, place));
    }
    rewriting->handler = put_handler(job, out);
    /* The old verifier allows no handler while the object is not initialised. */
    if (job->super_call != NO_PLACE && job->super_call > 0 &&
        rewriting->constants->file->version > FIRST_WITH_STACK_MAPS)
        rewriting->early_handler = put_handler(job, out);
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
static void put_handlers(Job *job, ByteReader *old, GByteArray *out)
{
    Rewriting *rewriting = &job->rewriting;
    uint32_t count = take_number(old, 2);
    size_t count_place = put_number(out, 2, 0);
    for (uint32_t i = 0; i < count && !old->failed; i++) {
        for (int field = 0; field < 3; field++)
            put_number(out, 2, moved(rewriting, take_number(old, 2)));
        put_bytes(out, take_bytes(old, 2));
    }
    uint32_t body = rewriting->places[0];
    if (job->super_call != NO_PLACE) {
        count += put_catch_all(out, body, rewriting->places[job->super_call], rewriting->early_handler);
        body = rewriting->places[job->super_call] + INVOKE_BYTES;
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
static const char *rewrite_method(const ClassMethod *method, uint32_t key, Constants *constants, GByteArray *out)
{
    const char *refusal = refusal_in_advance(method, constants);
    if (refusal)
        return refusal;
    ByteReader old = method->code;
    uint32_t stack = take_number(&old, 2) + PROBE_STACK, locals = take_number(&old, 2);
    Job job = { .code = take_bytes(&old, take_number(&old, 4)), .key = key, .super_call = NO_PLACE };
    if (bytes_left(job.code) == 0 || bytes_left(job.code) > LARGEST)
        return DAMAGED;
    if (stack > LARGEST || locals + PROBE_LOCALS > LARGEST)
        return TOO_LARGE;
    g_autofree uint32_t *places = g_new(uint32_t, bytes_left(job.code) + 1);
    job.rewriting =
        (Rewriting){ constants, method, locals, (uint32_t)bytes_left(job.code), places, NO_PLACE, NO_PLACE, NULL };
    g_autoptr(GByteArray) code = g_byte_array_new();
    if (!put_code(&job, code))
        return job.rewriting.refusal;
    size_t length = put_number(out, 4, 0);
    put_number(out, 4, stack << 16 | (locals + PROBE_LOCALS));
    put_number(out, 4, code->len);
    put_handlers(&job, &old, g_byte_array_append(out, code->data, code->len));
    put_attributes(&job.rewriting, &old, out);
    end_length(out, length);
    return old.failed || constants->count > LARGEST ? DAMAGED : job.rewriting.refusal;
}

GBytes *rewriter_add_probes(const ClassFile *file, const uint32_t *keys, const char **refusals)
{
    g_autoptr(GByteArray) added = g_byte_array_new();
    g_autoptr(GHashTable) indices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Constants constants = { file, added, file->constant_count, indices };
    g_autoptr(GByteArray) rest = g_byte_array_new();
    const uint8_t *copied = file->data + file->constants_end;
    for (guint i = 0; i < file->methods->len; i++) {
        const ClassMethod *method = class_file_method(file, i);
        g_autoptr(GByteArray) code = g_byte_array_new();
        refusals[i] = keys[i] ? rewrite_method(method, keys[i], &constants, code) : NULL;
        if (!keys[i] || refusals[i])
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
