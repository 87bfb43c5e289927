/* One chunk of a flight recording. Chunks can be joined into one file. A tick is a nanosecond. */
#include "base/clock.h"
#include "base/text.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/jfr_types.h"
#include "model/java_names.h"

#include <string.h>

enum { HEADER_BYTES = 68, VERSION = 2, COMPRESSED_NUMBERS = 1, NO_CONSTANT = 0, NATIVE_METHOD = 0x100 };
enum { ID_BYTES = 40 };
/* Ticks start here, so that a wait can begin before the chunk does. */
#define FIRST_TICK (24 * HOUR)
#define NO_LINE UINT32_MAX
#define NOT_GIVEN ((uint64_t)INT64_MIN)

typedef enum {
    SYMBOLS,
    PACKAGES,
    CLASSES,
    METHODS,
    FRAME_TYPES,
    STATES,
    THREADS,
    COLLECTORS,
    CAUSES,
    STACKS,
    POOL_COUNT
} PoolName;

/* async-profiler's converter knows these by their numbers, and the samples of CPU time by the first state. */
enum { INTERPRETED, COMPILED, INLINED, NATIVE, CPP, KERNEL };
static const char *const frame_types[] = { "Interpreted", "JIT compiled", "Inlined", "Native", "C++", "Kernel", NULL };
enum { ON_CPU, RUNNABLE, SLEEPING, BLOCKED };
static const char *const states[] = { "STATE_DEFAULT", "STATE_RUNNABLE", "STATE_SLEEPING",
                                      "STATE_BLOCKED_ON_MONITOR_ENTER", NULL };

static const JfrType pool_types[POOL_COUNT] = { JFR_SYMBOL,     JFR_PACKAGE,      JFR_CLASS,  JFR_METHOD,
                                                JFR_FRAME_TYPE, JFR_THREAD_STATE, JFR_THREAD, JFR_GC_NAME,
                                                JFR_GC_CAUSE,   JFR_STACK_TRACE };

typedef struct {
    GHashTable *ids;
    GByteArray *entries;
} ConstantPool;

typedef struct {
    const Profile *profile;
    Body *body;
    GByteArray *out;
    ConstantPool pools[POOL_COUNT];
    int64_t *weights_written; /* for each row */
    /* Ids count from here. The JDK takes an id that it knows from the chunk before to be the same constant, and the
     * converter reads only 31 bits of one. */
    uint64_t salt;
    size_t taken;
} JfrWriter;

/* The header needs the chunk's size, so all is written first. Only the stacks, which are most of it, are not copied. */
static bool has_room(JfrWriter *writer)
{
    size_t bytes = writer->out->len;
    for (PoolName name = 0; name < POOL_COUNT; name++)
        bytes += (name == STACKS ? 1 : 2) * (size_t)writer->pools[name].entries->len +
                 (size_t)g_hash_table_size(writer->pools[name].ids) * ID_BYTES;
    return allowance_cover(writer->body->allowance, &writer->taken, bytes) &&
           writer->out->len + writer->pools[STACKS].entries->len <= writer->body->limit;
}

/* If the key is new, returns where its fields are to be put. They must be at hand by then. */
static GByteArray *enter(JfrWriter *writer, PoolName name, uint64_t key, uint64_t *id)
{
    ConstantPool *pool = &writer->pools[name];
    *id = GPOINTER_TO_SIZE(g_hash_table_lookup(pool->ids, GSIZE_TO_POINTER(key)));
    if (*id)
        return NULL;
    *id = (writer->salt + g_hash_table_size(pool->ids)) % INT32_MAX + 1;
    g_hash_table_insert(pool->ids, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(*id));
    jfr_put(pool->entries, *id);
    return pool->entries;
}

static uint64_t text_id(JfrWriter *writer, PoolName name, const char *text)
{
    uint64_t id;
    GByteArray *entry = enter(writer, name, text_hash(0, text, strlen(text)), &id);
    if (entry)
        jfr_put_string(entry, text);
    return id;
}

static void fill_pool(ConstantPool *pool, const char *const *texts)
{
    for (guint id = 0; texts[id]; id++) {
        g_hash_table_add(pool->ids, GUINT_TO_POINTER(id));
        jfr_put(pool->entries, id);
        jfr_put_string(pool->entries, texts[id]);
    }
}

/* byte[] is [B there, and a.B[] is [La/B; */
static char *internal_name(const char *name)
{
    g_autofree char *element =
        g_strdelimit(g_strndup(name, *name == '[' ? strlen(name) : strcspn(name, "[")), ".", '/');
    g_autofree char *brackets = g_strnfill((strlen(name) - strlen(element)) / 2, '[');
    for (const char *letter = "ZBCSIJFD"; *letter && *brackets; letter++)
        if (strcmp(java_name_of_primitive(*letter), element) == 0)
            return g_strdup_printf("%s%c", brackets, *letter);
    return *brackets ? g_strconcat(brackets, "L", element, ";", NULL) : g_steal_pointer(&element);
}

static uint64_t class_id(JfrWriter *writer, const char *name)
{
    uint64_t id, package = NO_CONSTANT;
    GByteArray *entry = enter(writer, CLASSES, text_hash(0, name, strlen(name)), &id);
    if (!entry)
        return id;
    g_autofree char *internal = internal_name(name);
    g_autofree char *package_name = g_strdelimit(g_strndup(name, java_name_owner_length(name)), ".", '/');
    uint64_t package_symbol = text_id(writer, SYMBOLS, package_name);
    GByteArray *package_entry = enter(writer, PACKAGES, package_symbol, &package);
    if (package_entry)
        jfr_put(package_entry, package_symbol);
    jfr_put(entry, NO_CONSTANT);
    jfr_put(entry, text_id(writer, SYMBOLS, internal));
    jfr_put(entry, package);
    jfr_put(entry, 0);
    return id;
}

static uint64_t method_id(JfrWriter *writer, const Frame *frame)
{
    uint64_t id;
    GByteArray *entry = enter(writer, METHODS, hash_mix((uintptr_t)frame->name, (uintptr_t)frame->signature), &id);
    if (!entry)
        return id;
    size_t owner = frame_is_java(frame) ? java_name_owner_length(frame->name) : 0;
    g_autofree char *class_name = g_strndup(frame->name, owner);
    jfr_put(entry, class_id(writer, class_name));
    jfr_put(entry, text_id(writer, SYMBOLS, frame->name + owner + (owner > 0)));
    jfr_put(entry, text_id(writer, SYMBOLS, *frame->signature ? frame->signature : "()V"));
    jfr_put(entry, frame_is_java(frame) ? 0 : NATIVE_METHOD);
    jfr_put(entry, false);
    return id;
}

static uint64_t frame_type(const Frame *frame)
{
    static const uint8_t in_java[] = {
        [FRAME_INTERPRETED] = INTERPRETED, [FRAME_COMPILED] = COMPILED, [FRAME_INLINED] = INLINED
    };
    return frame_is_java(frame)          ? in_java[frame->kind]
           : frame->kind == FRAME_CPP    ? CPP
           : frame->kind == FRAME_KERNEL ? KERNEL
                                         : NATIVE;
}

static uint64_t stack_id(JfrWriter *writer, StackId stack)
{
    uint64_t id, depth = 0;
    GByteArray *entry = enter(writer, STACKS, stack, &id);
    if (!entry)
        return id;
    bool truncated = false;
    for (StackId node = stack; node != NO_STACK; node = stack_caller(node), depth++)
        truncated = stack_leaf(node) == frame_mark(MARK_TRUNCATED);
    jfr_put(entry, truncated);
    jfr_put(entry, depth);
    for (; stack != NO_STACK; stack = stack_caller(stack)) {
        const Frame *frame = stack_leaf(stack);
        jfr_put(entry, method_id(writer, frame));
        jfr_put(entry, frame->line ? frame->line : NO_LINE);
        jfr_put(entry, 0);
        jfr_put(entry, frame_type(frame));
    }
    return id;
}

/* Threads are known by their names. The same name has the same number in every chunk. */
static uint64_t thread_id(JfrWriter *writer, const char *name)
{
    uint64_t id, hash = text_hash(0, name, strlen(name));
    GByteArray *entry = enter(writer, THREADS, hash, &id);
    for (int i = 0; entry && i < 2; i++) {
        jfr_put_string(entry, *name ? name : "[no thread]");
        jfr_put(entry, hash % INT32_MAX + 1);
    }
    return id;
}

static uint64_t ticks_of(const JfrWriter *writer, int64_t time)
{
    return (uint64_t)MAX(FIRST_TICK + time - writer->profile->covered.start, 0);
}

/* Returns the class of the object or the lock, which is no frame in this format. */
static uint64_t put_place(JfrWriter *writer, const Row *row)
{
    const Frame *leaf = stack_leaf(row->stack);
    bool has_class = leaf->kind == FRAME_CLASS;
    jfr_put(writer->out, thread_id(writer, label_set_get(row->labels, LABEL_THREAD_NAME)));
    jfr_put(writer->out, stack_id(writer, has_class ? stack_caller(row->stack) : row->stack));
    return has_class ? class_id(writer, leaf->name) : NO_CONSTANT;
}

/* The standard event has no weight, so there is one for each sample of the row's count. */
static void put_execution_samples(JfrWriter *writer, const Row *row, const TimedRow *timed_row, int64_t count)
{
    bool is_wall = event_types[row->event].jfr == JFR_AS_WALL;
    int seen = text_index(label_set_get(row->labels, LABEL_THREAD_STATE), label_types[LABEL_THREAD_STATE].values);
    uint64_t state = !is_wall                 ? ON_CPU
                     : seen == THREAD_BLOCKED ? BLOCKED
                     : seen == THREAD_WAITING ? SLEEPING
                                              : RUNNABLE;
    for (int64_t i = 0; i < count && has_room(writer); i++) {
        int64_t time = timed_row->time + share_of(timed_row->span, 2 * i + 1, 2 * count);
        guint start =
            jfr_begin_event(writer->out, is_wall ? JFR_WALL_SAMPLE : JFR_EXECUTION_SAMPLE, ticks_of(writer, time));
        put_place(writer, row);
        jfr_put(writer->out, state);
        if (is_wall)
            jfr_put(writer->out, 1);
        jfr_end_event(writer->out, start);
    }
}

static void put_wait(JfrWriter *writer, const Row *row, const TimedRow *timed_row)
{
    GByteArray *out = writer->out;
    JfrEventKind kind = event_types[row->event].jfr;
    bool is_park = kind == JFR_AS_PARK, is_native = kind == JFR_AS_NATIVE_LOCK;
    int64_t began =
        MAX(timed_row->time + timed_row->span / 2 - timed_row->weight, writer->profile->covered.start - FIRST_TICK);
    guint start = jfr_begin_event(out,
                                  is_native ? JFR_NATIVE_LOCK
                                  : is_park ? JFR_THREAD_PARK
                                            : JFR_MONITOR_ENTER,
                                  ticks_of(writer, began));
    jfr_put(out, (uint64_t)timed_row->weight);
    uint64_t class = put_place(writer, row);
    const char *holder = label_set_get(row->labels, LABEL_WAIT_HOLDER);
    if (!is_native) {
        jfr_put(out, class);
        jfr_put(out, is_park ? NOT_GIVEN : *holder ? thread_id(writer, holder) : NO_CONSTANT);
    }
    if (is_park)
        jfr_put(out, NOT_GIVEN);
    jfr_put(out, 0);
    jfr_end_event(out, start);
}

/* Blocks that are held stand at the start, since the converter calls no late one a leak. */
static void put_block(JfrWriter *writer, const Row *row, const TimedRow *timed_row)
{
    int64_t time =
        event_is_snapshot(row->event) ? writer->profile->covered.start : timed_row->time + timed_row->span / 2;
    guint start = jfr_begin_event(writer->out, JFR_MALLOC, ticks_of(writer, time));
    put_place(writer, row);
    jfr_put(writer->out, writer->salt << 32 | start); /* an address that no other has */
    jfr_put(writer->out, (uint64_t)timed_row->weight);
    jfr_end_event(writer->out, start);
}

static void put_value(JfrWriter *writer, JfrType type, const Row *row, const TimedRow *timed_row, int64_t value)
{
    guint start = jfr_begin_event(writer->out, type, ticks_of(writer, timed_row->time + timed_row->span / 2));
    jfr_put(writer->out, put_place(writer, row));
    if (type == JFR_OTHER_SAMPLE)
        jfr_put(writer->out, text_id(writer, SYMBOLS, profile_shown(writer->profile)->value.type));
    jfr_put(writer->out, (uint64_t)value);
    if (type == JFR_LIVE_OBJECT)
        jfr_put(writer->out, FIRST_TICK);
    jfr_end_event(writer->out, start);
}

static void put_timed_row(JfrWriter *writer, const TimedRow *timed_row)
{
    const Profile *profile = writer->profile;
    const Row *row = profile_row(profile, timed_row->row);
    if (!events_hold(profile_shown(profile)->events, row->event))
        return;
    /* Counts and weights come in pairs of columns. */
    int first = profile->shown_column / 2 * 2, last = MIN(first + 1, profile->type->column_count - 1);
    int64_t *written = &writer->weights_written[timed_row->row],
            before = share_of(row->values[first], *written, row->values[last]);
    *written = add_saturating(*written, timed_row->weight);
    int64_t count = share_of(row->values[first], *written, row->values[last]) - before;
    JfrEventKind kind = event_types[row->event].jfr;
    bool shows_weight = profile_shown(profile)->is_weight;
    if (kind == JFR_AS_EXECUTION || kind == JFR_AS_WALL)
        put_execution_samples(writer, row, timed_row, count);
    else if (kind == JFR_AS_MONITOR_ENTER || kind == JFR_AS_PARK || kind == JFR_AS_NATIVE_LOCK)
        put_wait(writer, row, timed_row);
    else if (kind == JFR_AS_ALLOCATION)
        put_value(writer, JFR_ALLOCATION_SAMPLE, row, timed_row, timed_row->weight);
    else if (kind == JFR_AS_LIVE_OBJECT && shows_weight)
        put_value(writer, JFR_LIVE_OBJECT, row, timed_row, timed_row->weight);
    else if (kind == JFR_AS_MALLOC && shows_weight)
        put_block(writer, row, timed_row);
    else
        put_value(writer, JFR_OTHER_SAMPLE, row, timed_row, shows_weight ? timed_row->weight : count);
}

/* What the other events do not say, for `sidelight report`. */
static void put_description(JfrWriter *writer)
{
    const Profile *profile = writer->profile;
    Event event = column_event(profile_shown(profile));
    guint start = jfr_begin_event(writer->out, JFR_PROFILE, FIRST_TICK);
    jfr_put_string(writer->out, event_types[event].key);
    jfr_put(writer->out, (uint64_t)profile->period);
    jfr_put(writer->out, (uint64_t)profile->covered.duration);
    jfr_end_event(writer->out, start);
    if (event_types[event].jfr != JFR_AS_MALLOC || !event_is_snapshot(event))
        return;
    /* Freeing nothing tells the converter how long the blocks have been held. */
    start = jfr_begin_event(writer->out, JFR_FREE,
                            ticks_of(writer, MAX(profile->covered.end, profile->covered.start + MILLISECOND)));
    for (int i = 0; i < 3; i++)
        jfr_put(writer->out, NO_CONSTANT);
    jfr_end_event(writer->out, start);
}

static void put_pause(JfrWriter *writer, const JvmEvent *pause)
{
    GByteArray *out = writer->out;
    bool is_one_collection = pause->kind == JVM_EVENT_GC && pause->repeats == 0;
    const char *cause = label_set_get(pause->labels, LABEL_CAUSE);
    guint start = jfr_begin_event(out, is_one_collection ? JFR_GARBAGE_COLLECTION : JFR_OTHER_PAUSE,
                                  ticks_of(writer, pause->start));
    jfr_put(out, (uint64_t)(pause->duration + pause->gaps));
    if (is_one_collection) {
        /* The JVM's own number is not known. This one rises too, and is the same in every file. */
        jfr_put(out, (uint64_t)clock_to_unix(pause->start) / MILLISECOND % INT32_MAX);
        jfr_put(out, text_id(writer, COLLECTORS, label_set_get(pause->labels, LABEL_COLLECTOR)));
        jfr_put(out, text_id(writer, CAUSES, cause));
        jfr_put(out, (uint64_t)pause->duration);
    } else {
        jfr_put(out, text_id(writer, SYMBOLS, jvm_event_keys[pause->kind]));
        jfr_put(out, text_id(writer, SYMBOLS, cause));
        jfr_put(out, (uint64_t)pause->repeats + 1);
    }
    jfr_put(out, (uint64_t)pause->duration);
    jfr_end_event(out, start);
}

static void put_pauses(JfrWriter *writer)
{
    for (guint w = 0; w < writer->profile->windows->len; w++) {
        const GArray *events = ((const Window *)writer->profile->windows->pdata[w])->jvm_events;
        for (guint i = 0; i < jvm_events_count(events) && has_room(writer); i++)
            if (jvm_event_is_pause(jvm_events_at(events, i)))
                put_pause(writer, jvm_events_at(events, i));
    }
}

/* The JDK refuses an empty pool. Returns the stacks, which are to follow. */
static GByteArray *put_constants(JfrWriter *writer)
{
    GByteArray *out = writer->out, *stacks = g_byte_array_ref(writer->pools[STACKS].entries);
    uint64_t used = 0;
    for (PoolName name = 0; name < POOL_COUNT; name++)
        used += writer->pools[name].entries->len > 0;
    guint start = jfr_begin_event(out, JFR_CONSTANTS, FIRST_TICK);
    jfr_put(out, 0); /* its duration */
    jfr_put(out, 0); /* there is no earlier one */
    jfr_put(out, true);
    jfr_put(out, used);
    for (PoolName name = 0; name < POOL_COUNT; name++) {
        g_autoptr(GHashTable) ids = writer->pools[name].ids;
        g_autoptr(GByteArray) entries = writer->pools[name].entries;
        if (entries->len == 0)
            continue;
        jfr_put(out, pool_types[name]);
        jfr_put(out, g_hash_table_size(ids));
        if (entries != stacks)
            g_byte_array_append(out, entries->data, entries->len);
    }
    jfr_end_event_before(out, start, stacks->len);
    return stacks;
}

static uint64_t choose_salt(const Profile *profile)
{
    uint64_t hash = hash_mix(hash_mix((uint64_t)profile->covered.start, (uint64_t)profile->covered.end),
                             profile_shown(profile)->events);
    for (guint i = 0; i < profile->rows->len; i++)
        hash = hash_mix(hash, stack_identity(profile_row(profile, i)->stack));
    return hash % INT32_MAX;
}

void jfr_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    g_autofree int64_t *weights_written = g_new0(int64_t, profile->rows->len + 1);
    g_autoptr(GByteArray) out = g_byte_array_set_size(g_byte_array_new(), HEADER_BYTES);
    JfrWriter writer = { profile, body, out, .weights_written = weights_written, .salt = choose_salt(profile) };
    for (PoolName name = 0; name < POOL_COUNT; name++)
        writer.pools[name] = (ConstantPool){ g_hash_table_new(NULL, NULL), g_byte_array_new() };
    fill_pool(&writer.pools[FRAME_TYPES], frame_types);
    fill_pool(&writer.pools[STATES], states);
    /* The converter takes symbols in UTF-8 alone, and the JDK reads an empty one as null if it is the first. */
    text_id(&writer, SYMBOLS, "()V");
    put_description(&writer);
    for (guint i = 0; i < profile->timed_rows->len && has_room(&writer); i++)
        put_timed_row(&writer, &g_array_index(profile->timed_rows, TimedRow, i));
    if (!options->without_pauses)
        put_pauses(&writer);
    uint64_t constants = out->len;
    g_autoptr(GByteArray) stacks = put_constants(&writer), metadata = g_byte_array_new();
    uint64_t hash = text_hash(0, out->data + constants, out->len - constants);
    jfr_put_metadata(metadata, (stacks->len ? text_hash(hash, stacks->data, stacks->len) : hash) >> 1);

    /* Mission Control drops a chunk that starts at the very time of another, as those of two events would. */
    int64_t nudge = __builtin_ctz(profile_shown(profile)->events);
    const uint64_t words[] = { (uint64_t)out->len + stacks->len + metadata->len,
                               constants,
                               (uint64_t)out->len + stacks->len,
                               (uint64_t)(clock_to_unix(profile->covered.start) + nudge),
                               (uint64_t)(profile->covered.end - profile->covered.start),
                               (uint64_t)(FIRST_TICK + nudge),
                               SECOND };
    memcpy(out->data, (const guint8[]){ 'F', 'L', 'R', 0, 0, VERSION, 0, 0 }, sizeof(uint64_t));
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        memcpy(out->data + (i + 1) * sizeof *words, &(uint64_t){ GUINT64_TO_BE(words[i]) }, sizeof *words);
    memcpy(out->data + HEADER_BYTES - sizeof(uint32_t), &(uint32_t){ GUINT32_TO_BE(COMPRESSED_NUMBERS) },
           sizeof(uint32_t));
    if (body_append(body, out->data, out->len) && body_append(body, stacks->data, stacks->len))
        body_append(body, metadata->data, metadata->len);
}
