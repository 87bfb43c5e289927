/* frame.h: each distinct frame exists once in the process, for as long as somebody holds it.
 * Ownership: frames are reference-counted, and share their texts.
 * Threads: any. A frame never changes, but for its successor, so its holder reads it with no lock. One mutex guards the
 * table and the counts, and no other is taken under it.
 * Memory: the holders bound it: stacks, and the caches of each JVM. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    FRAME_INTERPRETED,
    FRAME_COMPILED,
    FRAME_INLINED,
    FRAME_CLASS, /* of the allocated object or of the lock */
    FRAME_NATIVE,
    FRAME_CPP,
    FRAME_STUB,
    FRAME_KERNEL,
    FRAME_MARK,  /* a pseudo-frame, such as [truncated] */
    FRAME_LABEL, /* no frame at all: see label_set.h */
} FrameKind;

typedef struct Frame {
    const char *name, *file; /* valid UTF-8; equal texts have equal addresses */
    const char *signature;   /* of a Java method, as in its class file; or "" */
    const char *build_id;    /* of a native frame's library, in hexadecimal; or "" */
    uint64_t identity;       /* not 0, the same in every run and build, and the same however a Java method is run */
    uint32_t holders, keepers;
    uint16_t line;
    uint8_t kind;
    struct Frame *_Atomic successor; /* of a provisional label, which holds it: see label_set.h */
} Frame;

#define PINNED_MARK "[pinned by " /* and the method */
#define KERNEL_FILE "[kernel]"    /* the file of every kernel frame */

typedef enum {
    MARK_TRUNCATED,
    MARK_UNWIND_FAILED,
    MARK_DROPPED,
    MARK_UNSAMPLED,
    MARK_UNKNOWN_NATIVE,
    MARK_OTHER,
    MARK_NOT_STARTED,
    MARK_NO_HOLDER,
    MARK_UNKNOWN_HOLDER,
    MARK_IDLE,
    MARK_LIMIT
} Mark;

/* The caller holds the result. */
Frame *frame_intern(const char *name, const char *file, uint16_t line, FrameKind kind);
/* By its texts, line and kind. The build id may be NULL. A Java frame's file loses the directories of its package. */
Frame *frame_intern_like(Frame model);
Frame *frame_intern_at(const Frame *held, uint16_t line, FrameKind kind); /* in the same function */
Frame *frame_hold(Frame *frame);
void frame_release(Frame *frame);        /* accepts NULL */
void frame_release_element(void *frame); /* for containers */
Frame *frame_mark(Mark mark);            /* lives for ever */
/* Its file as tools look for it under a root of sources: shop/cart/Prices.java. The caller frees it. */
char *frame_source_path(const Frame *frame);
size_t frames_memory(void);
/* As stack_keep(). The caller holds the frame meanwhile. */
void frame_keep(Frame *frame);
void frame_unkeep(Frame *frame);
size_t frames_kept_memory(void);

static inline bool frame_is_java(const Frame *frame)
{
    return frame->kind <= FRAME_INLINED;
}

/* Its file is then its library. */
static inline bool frame_is_native(const Frame *frame)
{
    return frame->kind == FRAME_NATIVE || frame->kind == FRAME_CPP;
}
