#include "exporters/readers/saved_file.h"

#include "base/clock.h"
#include "base/error.h"

#include <string.h>

#define LONGEST_TIME (INT64_MAX / 4)
#define MEMORY_LIMIT ((size_t)2 << 30)

enum { NOTE_LIMIT = 1000 };

static void clear_note(void *note)
{
    g_free(((SavedNote *)note)->text);
}

SavedFile *saved_file_create(const char *name)
{
    SavedFile file = { g_utf8_make_valid(name, -1), window_list_create(),
                       g_array_new(FALSE, FALSE, sizeof(SavedNote)) };
    g_array_set_clear_func(file.notes, clear_note);
    return g_memdup2(&file, sizeof file);
}

void saved_file_destroy(void *data)
{
    SavedFile *file = data;
    g_free(file->name);
    g_ptr_array_unref(file->windows);
    g_array_unref(file->notes);
    g_bytes_unref(file->stacks);
    g_free(file);
}

Window *saved_file_add_window(SavedFile *file, const char *id, int64_t unix_start, int64_t duration)
{
    g_autoptr(Resource) resource = resource_create();
    resource->id = g_strdup(id);
    resource->name = g_strdup("saved files");
    resource->service_name = g_strdup(resource->name);
    Window *window = window_create(resource, clock_from_unix(CLAMP(unix_start, 0, LONGEST_TIME)));
    window->end += CLAMP(duration, 0, LONGEST_TIME / 1024);
    g_ptr_array_add(file->windows, window);
    return window;
}

void saved_file_note(SavedFile *file, EventSet events, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (guint i = 0; i < file->notes->len; i++) {
        SavedNote *note = &g_array_index(file->notes, SavedNote, i);
        if (strcmp(note->text, text) == 0) {
            note->events |= events;
            return;
        }
    }
    if (file->notes->len < NOTE_LIMIT)
        g_array_append_vals(file->notes, &(SavedNote){ events, g_steal_pointer(&text) }, 1);
}

bool saved_file_check_memory(size_t others, GError **error)
{
    return samples_memory() + others <= MEMORY_LIMIT ||
           fail(error, "reading it would pass the limit of %zu GiB of memory", MEMORY_LIMIT >> 30);
}
