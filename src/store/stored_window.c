#include "store/stored_window.h"

#include "base/gzip.h"
#include "store/window_codec.h"

#include <string.h>

enum { EXPANDED_LIMIT = 64 << 20 };

StoredRow stored_window_row(const Window *window, Tier tier)
{
    StoredRow row = { .jvm = window->resource->id,
                      .start = window->unix_start,
                      .end = window->unix_start + window->end - window->start,
                      .first = window->start,
                      .last = window->end,
                      .tier = tier };
    for (Event event = 0; event < EVENT_LIMIT; event++)
        row.sampled = add_saturating(row.sampled, window->sampled[event]);
    return row;
}

GBytes *stored_window_pack(const Window *window)
{
    g_autoptr(GBytes) plain = window_encode(window);
    return gzip_compress(plain);
}

Window *stored_window_load(Database *database, const StoredRow *row, GError **error)
{
    g_autoptr(GBytes) packed = database_read(database, row->id, error);
    if (!packed)
        return NULL;
    g_autoptr(GBytes) plain = gzip_expand(packed, EXPANDED_LIMIT);
    g_autoptr(Window) window = plain ? window_decode(plain, error) : NULL;
    if (window && strcmp(window->resource->id, row->jvm) == 0)
        return g_steal_pointer(&window);
    if (window || !plain)
        fail(error, "the window is damaged");
    return NULL;
}
