/* Frames are given as changes of the frame before. Ours may have more locals at a fixed place, so one whose locals
 * change is written in full. */
#include "bytecode/rewriting.h"

enum {
    TYPE_TOP,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_LONG,
    TYPE_NULL,
    TYPE_UNINITIALIZED_THIS,
    TYPE_OBJECT,
    TYPE_UNINITIALIZED
};
enum { SAME_WITH_ITEM = 64, FIRST_RESERVED = 128, LONG_SAME_WITH_ITEM = 247, LONG_SAME = 251, FULL = 255 };
enum { TABLE_LIMIT = 1 << 20 };

typedef struct {
    uint32_t tag, operand;
} VerificationType;

typedef struct {
    Rewriting *rewriting;
    GByteArray *out;
    GArray *locals, *stack;
    int64_t last_place;
    uint32_t count;
} Mapper;

static void push_type(GArray *types, uint32_t tag, uint32_t operand)
{
    g_array_append_vals(types, &(VerificationType){ tag, operand }, 1);
}

static void read_types(Mapper *mapper, ByteReader *old, uint32_t count, GArray *types)
{
    for (; count > 0 && !old->failed; count--) {
        uint32_t tag = take_number(old, 1), operand = tag >= TYPE_OBJECT ? take_number(old, 2) : 0;
        old->failed |= tag > TYPE_UNINITIALIZED;
        push_type(types, tag, tag == TYPE_UNINITIALIZED ? moved(mapper->rewriting, operand) : operand);
    }
}

/* Returns the slots that they take. */
static uint32_t put_types(GByteArray *out, const GArray *types)
{
    uint32_t slots = 0;
    for (guint i = 0; i < types->len; i++) {
        VerificationType type = g_array_index(types, VerificationType, i);
        put_number(out, 1, type.tag);
        put_number(out, type.tag >= TYPE_OBJECT ? 2 : 0, type.operand);
        slots += type.tag == TYPE_LONG || type.tag == TYPE_DOUBLE ? 2 : 1;
    }
    return slots;
}

static void put_frame(Mapper *mapper, uint32_t place, bool same_locals)
{
    GByteArray *out = mapper->out;
    bool brief = same_locals && mapper->count > 0;
    put_number(out, 1, !brief ? FULL : mapper->stack->len ? LONG_SAME_WITH_ITEM : LONG_SAME);
    put_number(out, 2, (uint64_t)(place - mapper->last_place - 1));
    mapper->last_place = place;
    mapper->count++;
    if (!brief) {
        size_t count_place = put_number(out, 2, 0);
        uint32_t slots = put_types(out, mapper->locals), count = mapper->locals->len;
        if (slots > mapper->rewriting->locals)
            refuse(mapper->rewriting, DAMAGED);
        for (; slots < mapper->rewriting->locals; slots++, count++)
            put_number(out, 1, TYPE_TOP);
        for (uint32_t i = 0; i < mapper->rewriting->kept; i++, count++)
            put_number(out, 1, TYPE_LONG);
        set_number(out, count_place, 2, count);
        put_number(out, 2, mapper->stack->len);
    }
    put_types(out, mapper->stack);
    if (out->len > TABLE_LIMIT)
        refuse(mapper->rewriting, "it is too large");
}

static void push_parameters(Mapper *mapper)
{
    const ClassMethod *method = mapper->rewriting->method;
    Constants *constants = mapper->rewriting->constants;
    if (!(method->access & ACCESS_STATIC))
        push_type(mapper->locals, strcmp(method->name, "<init>") == 0 ? TYPE_UNINITIALIZED_THIS : TYPE_OBJECT,
                  constants->file->this_class);
    for (const char *at = method->descriptor + (*method->descriptor != '\0'); *at && *at != ')';) {
        size_t brackets = strspn(at, "["), length = brackets + (at[brackets] == 'L' ? strcspn(at + brackets, ";") : 0);
        if (!at[length]) {
            refuse(mapper->rewriting, DAMAGED);
            return;
        }
        g_autofree char *name = brackets     ? g_strndup(at, length + 1)
                                : *at == 'L' ? g_strndup(at + 1, length - 1)
                                             : NULL;
        if (name)
            push_type(mapper->locals, TYPE_OBJECT, constants_class(constants, name));
        else
            push_type(mapper->locals,
                      *at == 'J'   ? TYPE_LONG
                      : *at == 'D' ? TYPE_DOUBLE
                      : *at == 'F' ? TYPE_FLOAT
                                   : TYPE_INTEGER,
                      0);
        at += length + 1;
    }
}

/* Returns its distance from the frame before. */
static uint32_t read_frame(Mapper *mapper, ByteReader *old, uint32_t kind)
{
    uint32_t distance = kind < FIRST_RESERVED ? kind % SAME_WITH_ITEM : take_number(old, 2);
    g_array_set_size(mapper->stack, 0);
    if (kind == FULL) {
        read_types(mapper, old, take_number(old, 2), g_array_set_size(mapper->locals, 0));
        read_types(mapper, old, take_number(old, 2), mapper->stack);
    } else if (kind > LONG_SAME) {
        read_types(mapper, old, kind - LONG_SAME, mapper->locals);
    } else if (kind > LONG_SAME_WITH_ITEM) {
        old->failed |= LONG_SAME - kind > mapper->locals->len;
        g_array_set_size(mapper->locals, old->failed ? 0 : mapper->locals->len - (LONG_SAME - kind));
    } else if (kind >= SAME_WITH_ITEM) {
        old->failed |= kind >= FIRST_RESERVED && kind < LONG_SAME_WITH_ITEM;
        read_types(mapper, old, 1, mapper->stack);
    }
    return distance;
}

static void put_handler_frame(Mapper *mapper, uint32_t place, bool before_super)
{
    g_array_set_size(mapper->locals, 0);
    if (before_super)
        push_type(mapper->locals, TYPE_UNINITIALIZED_THIS, 0);
    push_type(g_array_set_size(mapper->stack, 0), TYPE_OBJECT,
              constants_class(mapper->rewriting->constants, "java/lang/Throwable"));
    put_frame(mapper, place, false);
}

void stack_map_rewrite(Rewriting *rewriting, ByteReader old, GByteArray *out)
{
    g_autoptr(GArray) locals = g_array_new(FALSE, FALSE, sizeof(VerificationType));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(VerificationType));
    Mapper mapper = { rewriting, out, locals, stack, -1, 0 };
    size_t count_place = put_number(out, 2, 0);
    uint32_t frames = old.at ? take_number(&old, 2) : 0;
    if (frames > 0)
        push_parameters(&mapper);
    for (int64_t place = -1; frames > 0 && !old.failed && !rewriting->refusal; frames--) {
        uint32_t kind = take_number(&old, 1);
        place += read_frame(&mapper, &old, kind) + 1;
        put_frame(&mapper, moved(rewriting, place), kind <= LONG_SAME_WITH_ITEM || kind == LONG_SAME);
    }
    if (old.failed)
        refuse(rewriting, DAMAGED);
    if (rewriting->handler != NO_PLACE)
        put_handler_frame(&mapper, rewriting->handler, false);
    if (rewriting->early_handler != NO_PLACE)
        put_handler_frame(&mapper, rewriting->early_handler, true);
    set_number(out, count_place, 2, mapper.count);
}
