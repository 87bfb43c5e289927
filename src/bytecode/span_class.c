#include "bytecode/span_class.h"

#include "base/embedded.h"
#include "bytecode/probe_class.h"

EMBEDDED(spans_class);

GBytes *span_class_file(bool modular)
{
    return boot_class_file(spans_class, EMBEDDED_BYTES(spans_class), modular);
}

Insertion span_class_insertion(const char *endpoint)
{
    Step called = { STEP_CALL, 0, "called", SPAN_CLASS, "(Ljava/lang/String;)J" };
    Step returned = { STEP_CALL, 0, "returned", SPAN_CLASS, "(J)V" };
    return (Insertion){
        { { STEP_STRING, 0, endpoint }, called, { STEP_KEEP, 0 } },
        { { STEP_KEPT, 0 }, returned },
        { { STEP_KEPT, 0 }, returned },
    };
}
