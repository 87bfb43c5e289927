#include "model/frame.h"

#include "base/lock.h"
#include "base/text.h"
#include "model/java_names.h"

#include <string.h>

enum { ENTRY_OVERHEAD = 32 }; /* of malloc and of the hash table */

typedef struct {
    uint32_t holders, keepers;
    char text[];
} SharedText;

static GMutex mutex;
static GHashTable *frames, *texts;
static _Atomic size_t memory, kept_memory;

static SharedText *shared_text_of(const char *text)
{
    return (SharedText *)((uintptr_t)text - offsetof(SharedText, text));
}

static size_t text_memory(const char *text)
{
    return strlen(text) + 1 + ENTRY_OVERHEAD;
}

static const char *hold_text(const char *text)
{
    const char *known = g_hash_table_lookup(texts, text);
    if (!known) {
        size_t bytes = strlen(text) + 1;
        SharedText *shared = g_malloc0(sizeof *shared + bytes);
        known = memcpy(shared->text, text, bytes);
        g_hash_table_add(texts, shared->text);
        memory += text_memory(text);
    }
    shared_text_of(known)->holders++;
    return known;
}

static void release_text(const char *text)
{
    SharedText *shared = shared_text_of(text);
    if (--shared->holders > 0)
        return;
    g_hash_table_remove(texts, text);
    memory -= text_memory(text);
    g_free(shared);
}

static guint hash_frame(const void *key)
{
    const Frame *frame = key;
    return (guint)frame->identity + frame->kind;
}

static gboolean frames_equal(const void *left, const void *right)
{
    const Frame *a = left, *b = right;
    return a->identity == b->identity && a->kind == b->kind && a->line == b->line && strcmp(a->name, b->name) == 0 &&
           strcmp(a->file, b->file) == 0 && strcmp(a->signature, b->signature) == 0 &&
           strcmp(a->build_id, b->build_id) == 0;
}

Frame *frame_intern(const char *name, const char *file, uint16_t line, FrameKind kind)
{
    return frame_intern_like((Frame){ name, file, "", .line = line, .kind = (uint8_t)kind });
}

static const char *hold_shared_text(const char *text)
{
    shared_text_of(text)->holders++;
    return text;
}

static Frame *intern(Frame wanted, const char *(*hold)(const char *))
{
    uint64_t hash = hash_mix(wanted.line, frame_is_java(&wanted) ? FRAME_COMPILED : wanted.kind);
    hash = text_hash(hash, wanted.name, strlen(wanted.name));
    wanted.identity = text_hash(hash, wanted.file, strlen(wanted.file)) >> 1 | 1;

    LOCK_SCOPE(&mutex);
    if (!frames) {
        frames = g_hash_table_new(hash_frame, frames_equal);
        texts = g_hash_table_new(g_str_hash, g_str_equal);
    }
    Frame *frame = g_hash_table_lookup(frames, &wanted);
    if (!frame) {
        frame = g_memdup2(&wanted, sizeof wanted);
        frame->name = hold(wanted.name);
        frame->file = hold(wanted.file);
        frame->signature = hold(wanted.signature);
        frame->build_id = hold(wanted.build_id);
        g_hash_table_add(frames, frame);
        memory += sizeof *frame + ENTRY_OVERHEAD;
    }
    frame->holders++;
    return frame;
}

char *frame_source_path(const Frame *frame)
{
    bool is_bare = frame_is_java(frame) && *frame->file && !strchr(frame->file, '/');
    g_autofree char *directory = is_bare ? java_name_directory(frame->name) : NULL;
    return g_strconcat(directory ? directory : "", frame->file, NULL);
}

/* So a frame is the same whether it was sampled, or read from a file that has its path. */
static const char *bare_file(const Frame *frame)
{
    const char *slash = frame_is_java(frame) ? strrchr(frame->file, '/') : NULL;
    g_autofree char *directory = slash ? java_name_directory(frame->name) : NULL;
    return slash && g_str_has_prefix(frame->file, directory) && frame->file + strlen(directory) == slash + 1
               ? slash + 1
               : frame->file;
}

Frame *frame_intern_like(Frame model)
{
    return intern((Frame){ model.name, bare_file(&model), model.signature, model.build_id ? model.build_id : "",
                           .line = model.line, .kind = model.kind },
                  hold_text);
}

Frame *frame_intern_at(const Frame *held, uint16_t line, FrameKind kind)
{
    return intern(
        (Frame){ held->name, held->file, held->signature, held->build_id, .line = line, .kind = (uint8_t)kind },
        hold_shared_text);
}

Frame *frame_hold(Frame *frame)
{
    LOCK_SCOPE(&mutex);
    frame->holders++;
    return frame;
}

static void destroy(Frame *frame)
{
    g_hash_table_remove(frames, frame);
    release_text(frame->name);
    release_text(frame->file);
    release_text(frame->signature);
    release_text(frame->build_id);
    memory -= sizeof *frame + ENTRY_OVERHEAD;
    g_free(frame);
}

void frame_release(Frame *frame)
{
    LOCK_SCOPE(&mutex);
    for (Frame *successor; frame && --frame->holders == 0; frame = successor) {
        successor = frame->successor;
        destroy(frame);
    }
}

void frame_release_element(void *frame)
{
    frame_release(frame);
}

Frame *frame_mark(Mark mark)
{
    static const char *const names[MARK_LIMIT] = {
        "[truncated]", "[unwind failed]", "[dropped]",   "[unsampled]",      "[unknown native]",
        "[other]",     "[not started]",   "[no holder]", "[unknown holder]", "[idle]",
    };
    static Frame *_Atomic marks[MARK_LIMIT];
    if (!marks[mark])
        marks[mark] = frame_intern(names[mark], "", 0, FRAME_MARK);
    return marks[mark];
}

size_t frames_memory(void)
{
    return memory;
}

void frame_keep(Frame *frame)
{
    LOCK_SCOPE(&mutex);
    if (frame->keepers++ > 0)
        return;
    kept_memory += sizeof *frame + ENTRY_OVERHEAD;
    const char *own[] = { frame->name, frame->file, frame->signature, frame->build_id };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        kept_memory += shared_text_of(own[i])->keepers++ == 0 ? text_memory(own[i]) : 0;
}

void frame_unkeep(Frame *frame)
{
    LOCK_SCOPE(&mutex);
    if (--frame->keepers > 0)
        return;
    kept_memory -= sizeof *frame + ENTRY_OVERHEAD;
    const char *own[] = { frame->name, frame->file, frame->signature, frame->build_id };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        kept_memory -= --shared_text_of(own[i])->keepers == 0 ? text_memory(own[i]) : 0;
}

size_t frames_kept_memory(void)
{
    return kept_memory;
}
