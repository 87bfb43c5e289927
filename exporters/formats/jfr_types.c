#include "exporters/formats/jfr_types.h"

#include <stdbool.h>
#include <string.h>

enum { FIELD_LIMIT = 9, SIZE_BYTES = 4, UTF8_STRING = 3, LONGEST_NUMBER = 9 };

typedef enum { INLINE, POOLED, ARRAY } Storage;

typedef struct {
    const char *name;
    JfrType type;
    Storage storage;
    JfrType annotation;
    const char *annotation_value;
} Field;

typedef struct {
    JfrType id;
    bool simple;
    const char *name, *label;
    Field fields[FIELD_LIMIT];
} TypeDescription;

#define START_TIME \
    { \
        "startTime", JFR_LONG, INLINE, JFR_TIMESTAMP, "TICKS" \
    }
#define DURATION \
    { \
        "duration", JFR_LONG, INLINE, JFR_TIMESPAN, "TICKS" \
    }
#define PLACE(thread) \
    { thread, JFR_THREAD, POOLED }, \
    { \
        "stackTrace", JFR_STACK_TRACE, POOLED \
    }
#define ONE_STRING(name) .simple = true, .fields = { { name, JFR_STRING } }

/* The standard events have the fields of the JDK or of async-profiler in their order, which some readers count on. */
static const TypeDescription types[] = {
    { JFR_BOOLEAN, .name = "boolean" },
    { JFR_INT, .name = "int" },
    { JFR_LONG, .name = "long" },
    { JFR_STRING, .name = "java.lang.String" },
    { JFR_CLASS, .name = "java.lang.Class",
      .fields = { { "classLoader", JFR_CLASS_LOADER, POOLED },
                  { "name", JFR_SYMBOL, POOLED },
                  { "package", JFR_PACKAGE, POOLED },
                  { "modifiers", JFR_INT } } },
    { JFR_THREAD, .name = "java.lang.Thread",
      .fields = { { "osName", JFR_STRING },
                  { "osThreadId", JFR_LONG },
                  { "javaName", JFR_STRING },
                  { "javaThreadId", JFR_LONG } } },
    { JFR_CLASS_LOADER, .name = "jdk.types.ClassLoader",
      .fields = { { "type", JFR_CLASS, POOLED }, { "name", JFR_SYMBOL, POOLED } } },
    { JFR_FRAME_TYPE, .name = "jdk.types.FrameType", ONE_STRING("description") },
    { JFR_THREAD_STATE, .name = "jdk.types.ThreadState", ONE_STRING("name") },
    { JFR_STACK_TRACE, .name = "jdk.types.StackTrace",
      .fields = { { "truncated", JFR_BOOLEAN }, { "frames", JFR_STACK_FRAME, ARRAY } } },
    { JFR_STACK_FRAME, .name = "jdk.types.StackFrame",
      .fields = { { "method", JFR_METHOD, POOLED },
                  { "lineNumber", JFR_INT },
                  { "bytecodeIndex", JFR_INT },
                  { "type", JFR_FRAME_TYPE, POOLED } } },
    { JFR_METHOD, .name = "jdk.types.Method",
      .fields = { { "type", JFR_CLASS, POOLED },
                  { "name", JFR_SYMBOL, POOLED },
                  { "descriptor", JFR_SYMBOL, POOLED },
                  { "modifiers", JFR_INT },
                  { "hidden", JFR_BOOLEAN } } },
    { JFR_PACKAGE, .name = "jdk.types.Package", .fields = { { "name", JFR_SYMBOL, POOLED } } },
    { JFR_SYMBOL, .name = "jdk.types.Symbol", ONE_STRING("string") },
    { JFR_GC_NAME, .name = "jdk.types.GCName", ONE_STRING("name") },
    { JFR_GC_CAUSE, .name = "jdk.types.GCCause", ONE_STRING("cause") },
    { JFR_EXECUTION_SAMPLE, .name = "jdk.ExecutionSample", "Method Profiling Sample",
      .fields = { START_TIME, PLACE("sampledThread"), { "state", JFR_THREAD_STATE, POOLED } } },
    { JFR_ALLOCATION_SAMPLE, .name = "jdk.ObjectAllocationSample", "Object Allocation Sample",
      .fields = { START_TIME,
                  PLACE("eventThread"),
                  { "objectClass", JFR_CLASS, POOLED },
                  { "weight", JFR_LONG, INLINE, JFR_DATA_AMOUNT, "BYTES" } } },
    { JFR_MONITOR_ENTER, .name = "jdk.JavaMonitorEnter", "Java Monitor Blocked",
      .fields = { START_TIME,
                  DURATION,
                  PLACE("eventThread"),
                  { "monitorClass", JFR_CLASS, POOLED },
                  { "previousOwner", JFR_THREAD, POOLED },
                  { "address", JFR_LONG } } },
    { JFR_THREAD_PARK, .name = "jdk.ThreadPark", "Java Thread Park",
      .fields = { START_TIME,
                  DURATION,
                  PLACE("eventThread"),
                  { "parkedClass", JFR_CLASS, POOLED },
                  { "timeout", JFR_LONG, INLINE, JFR_TIMESPAN, "NANOSECONDS" },
                  { "until", JFR_LONG, INLINE, JFR_TIMESTAMP, "MILLISECONDS_SINCE_EPOCH" },
                  { "address", JFR_LONG } } },
    { JFR_OTHER_SAMPLE, .name = "sidelight.Sample", "Sidelight Sample",
      .fields = { START_TIME,
                  PLACE("eventThread"),
                  { "objectClass", JFR_CLASS, POOLED },
                  { "valueType", JFR_SYMBOL, POOLED },
                  { "value", JFR_LONG } } },
    { JFR_GARBAGE_COLLECTION, .name = "jdk.GarbageCollection", "Garbage Collection",
      .fields = { START_TIME,
                  DURATION,
                  { "gcId", JFR_INT },
                  { "name", JFR_GC_NAME, POOLED },
                  { "cause", JFR_GC_CAUSE, POOLED },
                  { "sumOfPauses", JFR_LONG, INLINE, JFR_TIMESPAN, "TICKS" },
                  { "longestPause", JFR_LONG, INLINE, JFR_TIMESPAN, "TICKS" } } },
    { JFR_OTHER_PAUSE, .name = "sidelight.Pause", "Sidelight Pause",
      .fields = { START_TIME,
                  DURATION,
                  { "kind", JFR_SYMBOL, POOLED },
                  { "cause", JFR_SYMBOL, POOLED },
                  { "count", JFR_LONG },
                  { "sumOfPauses", JFR_LONG, INLINE, JFR_TIMESPAN, "TICKS" } } },
    { JFR_WALL_SAMPLE, .name = "profiler.WallClockSample", "Wall Clock Sample",
      .fields = { START_TIME, PLACE("sampledThread"), { "state", JFR_THREAD_STATE, POOLED }, { "samples", JFR_INT } } },
    { JFR_LIVE_OBJECT, .name = "profiler.LiveObject", "Live Object",
      .fields = { START_TIME,
                  PLACE("eventThread"),
                  { "objectClass", JFR_CLASS, POOLED },
                  { "allocationSize", JFR_LONG, INLINE, JFR_DATA_AMOUNT, "BYTES" },
                  { "allocationTime", JFR_LONG, INLINE, JFR_TIMESTAMP, "TICKS" } } },
    { JFR_MALLOC, .name = "profiler.Malloc", "malloc",
      .fields = { START_TIME,
                  PLACE("eventThread"),
                  { "address", JFR_LONG },
                  { "size", JFR_LONG, INLINE, JFR_DATA_AMOUNT, "BYTES" } } },
    { JFR_FREE, .name = "profiler.Free", "free",
      .fields = { START_TIME, PLACE("eventThread"), { "address", JFR_LONG } } },
    { JFR_NATIVE_LOCK, .name = "profiler.NativeLock", "Native Lock Sample",
      .fields = { START_TIME, DURATION, PLACE("eventThread"), { "address", JFR_LONG } } },
    { JFR_PROFILE, .name = "sidelight.Profile", "Sidelight Profile",
      .fields = { START_TIME,
                  { "event", JFR_STRING },
                  { "period", JFR_LONG },
                  { "sampledTime", JFR_LONG, INLINE, JFR_TIMESPAN, "NANOSECONDS" } } },
    { JFR_CONTENT_TYPE, .name = "jdk.jfr.ContentType" },
    { JFR_LABEL, .name = "jdk.jfr.Label", .fields = { { "value", JFR_STRING } } },
    { JFR_TIMESTAMP, .name = "jdk.jfr.Timestamp", .fields = { { "value", JFR_STRING } } },
    { JFR_TIMESPAN, .name = "jdk.jfr.Timespan", .fields = { { "value", JFR_STRING } } },
    { JFR_DATA_AMOUNT, .name = "jdk.jfr.DataAmount", .fields = { { "value", JFR_STRING } } },
};

/* Seven bits a byte, but for the ninth, which has eight. */
void jfr_put(GByteArray *out, uint64_t number)
{
    guint8 bytes[LONGEST_NUMBER];
    guint length = 0;
    for (; number > 0x7f && length < LONGEST_NUMBER - 1; number >>= 7)
        bytes[length++] = (guint8)(number | 0x80);
    bytes[length++] = (guint8)number;
    g_byte_array_append(out, bytes, length);
}

void jfr_put_string(GByteArray *out, const char *text)
{
    jfr_put(out, UTF8_STRING);
    jfr_put(out, strlen(text));
    g_byte_array_append(out, (const guint8 *)text, (guint)strlen(text));
}

guint jfr_begin_event(GByteArray *out, JfrType type, uint64_t ticks)
{
    guint start = out->len;
    g_byte_array_set_size(out, start + SIZE_BYTES);
    jfr_put(out, type);
    jfr_put(out, ticks);
    return start;
}

void jfr_end_event(GByteArray *out, guint start)
{
    jfr_end_event_before(out, start, 0);
}

void jfr_end_event_before(GByteArray *out, guint start, guint rest)
{
    for (guint i = 0, size = out->len - start + rest; i < SIZE_BYTES; i++, size >>= 7)
        out->data[start + i] = (guint8)((size & 0x7f) | (i + 1 < SIZE_BYTES ? 0x80 : 0));
}

/* The metadata is a tree of elements, whose strings stand in a table before it. */
typedef struct {
    GByteArray *out;
    GPtrArray *strings;
} Tree;

static void put_text(Tree *tree, const char *text)
{
    guint index = tree->strings->len;
    if (!g_ptr_array_find_with_equal_func(tree->strings, text, g_str_equal, &index))
        g_ptr_array_add(tree->strings, g_strdup(text));
    jfr_put(tree->out, index);
}

/* pairs ends with NULL. A pair whose value is NULL is left out. */
static void put_element(Tree *tree, const char *name, const char *const *pairs, size_t children)
{
    size_t count = 0;
    for (const char *const *pair = pairs; *pair; pair += 2)
        count += pair[1] != NULL;
    put_text(tree, name);
    jfr_put(tree->out, count);
    for (; *pairs; pairs += 2) {
        if (pairs[1]) {
            put_text(tree, pairs[0]);
            put_text(tree, pairs[1]);
        }
    }
    jfr_put(tree->out, children);
}

#define PAIRS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void put_annotation(Tree *tree, JfrType type, const char *value)
{
    g_autofree char *id = g_strdup_printf("%d", type);
    put_element(tree, "annotation", PAIRS("class", id, "value", value), 0);
}

static void put_type(Tree *tree, const TypeDescription *type)
{
    size_t fields = 0;
    while (type->fields[fields].name)
        fields++;
    bool is_unit = type->id >= JFR_TIMESTAMP;
    const char *parent = type->id >= JFR_CONTENT_TYPE ? "java.lang.annotation.Annotation"
                         : type->label                ? "jdk.jfr.Event"
                                                      : NULL;
    g_autofree char *id = g_strdup_printf("%d", type->id);
    put_element(tree, "class",
                PAIRS("id", id, "name", type->name, "superType", parent, "simpleType", type->simple ? "true" : NULL),
                fields + (is_unit || type->label));
    for (const Field *field = type->fields; field->name; field++) {
        g_autofree char *class = g_strdup_printf("%d", field->type);
        put_element(tree, "field",
                    PAIRS("name", field->name, "class", class, "constantPool", field->storage == POOLED ? "true" : NULL,
                          "dimension", field->storage == ARRAY ? "1" : NULL),
                    field->annotation != 0);
        if (field->annotation)
            put_annotation(tree, field->annotation, field->annotation_value);
    }
    if (is_unit || type->label)
        put_annotation(tree, is_unit ? JFR_CONTENT_TYPE : JFR_LABEL, type->label);
}

void jfr_put_metadata(GByteArray *out, uint64_t id)
{
    g_autoptr(GByteArray) elements = g_byte_array_new();
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    Tree tree = { elements, strings };
    put_element(&tree, "root", PAIRS(NULL), 2);
    put_element(&tree, "metadata", PAIRS(NULL), G_N_ELEMENTS(types));
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        put_type(&tree, &types[i]);
    put_element(&tree, "region", PAIRS("locale", "en_US", "gmtOffset", "0"), 0);

    guint start = jfr_begin_event(out, JFR_METADATA, 0);
    jfr_put(out, 0);
    jfr_put(out, id);
    jfr_put(out, strings->len);
    for (guint i = 0; i < strings->len; i++)
        jfr_put_string(out, strings->pdata[i]);
    g_byte_array_append(out, elements->data, elements->len);
    jfr_end_event(out, start);
}
