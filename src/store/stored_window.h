/* stored_window.h: a window as a row of the database, and back.
 * Threads: any; it keeps no state. The caller releases the results.
 * Memory: a window's bytes are refused past 64 MiB. */
#pragma once
#include "model/window.h"
#include "store/database.h"

/* The row borrows the window's id. */
StoredRow stored_window_row(const Window *window, Tier tier);
GBytes *stored_window_pack(const Window *window);
/* NULL with no error if the row has gone. */
Window *stored_window_load(Database *database, const StoredRow *row, GError **error);
