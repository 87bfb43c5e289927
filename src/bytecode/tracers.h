/* tracers.h: the tracers that can be followed, and the hooks that each needs. Names of classes have slashes.
 * Threads: any; it never changes. */
#pragma once

#include "bytecode/rewriter.h"

#define OTEL_ANCHOR "io/opentelemetry/sdk/trace/SdkTracer"
#define BRAVE_ANCHOR "brave/Tracer"

typedef struct {
    const char *method, *parameters; /* the second is a pattern for its descriptor, up to the result */
    const char *call;                /* in the hooks' class, with an Object for each argument */
    Step arguments[STEP_LIMIT - 1];
    bool at_exit;
} Hook;

enum { HOOK_LIMIT = 7 };

typedef struct {
    const char *name;
    bool is_shaded; /* it has the tracer's prefix */
    Hook hooks[HOOK_LIMIT];
} HookedClass;

typedef struct {
    const char *name;   /* for users */
    const char *anchor; /* a class that is loaded once the tracer is set up */
    const char *prefix; /* of the names of its interfaces, as the anchor mentions them */
    const char *hooks_class;
    /* The hooks' class goes into the loader of the first. They end with one that has no name. */
    const HookedClass *classes;
    GBytes *(*file)(void);
} Tracer;

/* Where several are loaded, the first one sees the spans of the others too, or has the outermost. */
enum { TRACER_COUNT = 3 };
extern const Tracer tracers[TRACER_COUNT];

char *tracer_class_name(const Tracer *tracer, const HookedClass *class);
bool hook_fits(const Hook *hook, const ClassMethod *method);
Insertion hook_insertion(const Tracer *tracer, const Hook *hook);
