/* saved_file.h: what a reader has made of one saved file, and what that file does not say.
 * Ownership: it owns its members.
 * Threads: one at a time.
 * Memory: readers stop once the samples of all files take 2 GiB. */
#pragma once

#include "model/profile_type.h"
#include "model/window.h"

enum { SAVED_DEPTH_LIMIT = 1 << 17, SAVED_WINDOW_BYTES = sizeof(Window) + 512 };

typedef struct {
    EventSet events; /* that it is about */
    char *text;
} SavedNote;

typedef struct {
    char *name;
    GPtrArray *windows;
    GArray *notes;
    const ProfileType *type; /* of a pprof file, or NULL */
    GBytes *stacks;          /* of a collapsed file, which are read once it is known what they count; or NULL */
    EventSet events;         /* that it has */
    EventSet without_count;  /* their counts are 0 */
    EventSet without_weight; /* their counts stand in for it */
} SavedFile;

SavedFile *saved_file_create(const char *name);
void saved_file_destroy(void *file);

/* An empty one, of the JVM with that id. The times may be any numbers. The file owns it. */
Window *saved_file_add_window(SavedFile *file, const char *id, int64_t unix_start, int64_t duration);
/* Each text is kept once. */
void saved_file_note(SavedFile *file, EventSet events, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* others are the bytes that a reader holds beside its samples. */
bool saved_file_check_memory(size_t others, GError **error);
