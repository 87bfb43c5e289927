/* rewriting.h: the state of one method's rewriting, shared by the rewriter's parts. It lives for one call of
 * rewriter_insert(), on the calling thread. */
#pragma once

#include "bytecode/class_file.h"

/* The constants that are added to a class. */
typedef struct {
    const ClassFile *file;
    GByteArray *bytes;
    uint32_t count; /* with the file's own */
    GHashTable *indices;
} Constants;

uint32_t constants_text(Constants *constants, const char *text);
uint32_t constants_class(Constants *constants, const char *name);
uint32_t constants_method(Constants *constants, const char *class_name, const char *name, const char *descriptor);
uint32_t constants_own_field(Constants *constants, const ClassMethod *field);
uint32_t constants_string(Constants *constants, const char *text);
uint32_t constants_integer(Constants *constants, uint32_t value);

#define NO_PLACE UINT32_MAX

typedef struct {
    Constants *constants;
    const ClassMethod *method;
    uint32_t locals;                 /* the method's own; ours follow */
    uint32_t kept;                   /* how many longs those are */
    uint32_t code_length;            /* the old */
    uint32_t *places;                /* for each old place, the new one; NO_PLACE inside an instruction */
    uint32_t handler, early_handler; /* or NO_PLACE. The second is for a constructor before it has called another */
    const char *refusal;
} Rewriting;

static inline bool refuse(Rewriting *rewriting, const char *why)
{
    rewriting->refusal = rewriting->refusal ? rewriting->refusal : why;
    return false;
}

#define DAMAGED "its code is damaged"

static inline uint32_t moved(Rewriting *rewriting, int64_t place)
{
    uint32_t new_place = place >= 0 && place <= rewriting->code_length ? rewriting->places[place] : NO_PLACE;
    if (new_place == NO_PLACE)
        refuse(rewriting, DAMAGED);
    return new_place;
}

/* Writes the content of a StackMapTable: the old frames, with our locals, and those of our handlers. */
void stack_map_rewrite(Rewriting *rewriting, ByteReader old, GByteArray *out);
