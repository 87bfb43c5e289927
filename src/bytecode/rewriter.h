/* rewriter.h: puts calls into the methods of a class file. It is a pure function of its input.
 * A method may keep more locals, set at its entry, and pass them on before each return and from a handler around its
 * whole body. So a call that is running when the code changes is not affected. */
#pragma once

#include "bytecode/class_file.h"

typedef enum {
    STEP_NONE,
    STEP_CALL,      /* a static method: owner, text and descriptor */
    STEP_INTEGER,   /* push the number */
    STEP_STRING,    /* push the text, which is encoded as in a class file */
    STEP_PARAMETER, /* push the object in that local; 0 is this */
    STEP_FIELD,     /* push the object in the field of this that the text names */
    STEP_RESULT,    /* push the object that is about to be returned; only as the first step */
    STEP_KEEP,      /* pop a long into our local of that number; only at the entry */
    STEP_KEPT,      /* push it again */
} StepKind;

typedef struct {
    StepKind kind;
    uint32_t number;
    const char *text, *owner, *descriptor;
} Step;

enum { STEP_LIMIT = 4 };

/* Each list ends at its limit or at STEP_NONE, leaves the stack as it was, and needs at most six slots of it. */
typedef struct {
    Step entry[STEP_LIMIT], exit[STEP_LIMIT], thrown[STEP_LIMIT];
} Insertion;

static inline bool insertion_is_empty(const Insertion *insertion)
{
    return insertion->entry->kind == STEP_NONE && insertion->exit->kind == STEP_NONE;
}

/* Fills in the insertion for the method at that position, or leaves it empty. Its texts are used before the next call.
 */
typedef void InsertionChooser(guint method, Insertion *insertion, void *context);

/* refusals has one entry for each method. It gets a fixed text for each that had to be left as it was, and NULL for the
 * others. */
GBytes *rewriter_insert(const ClassFile *file, InsertionChooser *choose, void *context, const char **refusals);
