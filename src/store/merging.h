/* merging.h: windows that take less memory than those that they are made from. The caller holds the results. Pure
 * functions. */
#pragma once
#include "model/window.h"

/* One window for several of the same JVM, oldest first. */
Window *window_merge(Window *const *windows, size_t count);
/* The same, thinned if it would have more rows than that, or eight times as many nodes of stacks. */
Window *window_merge_within(Window *const *windows, size_t count, size_t rows);
/* A copy with folded labels; if they are folded already, with half the rows. */
Window *window_coarsen(const Window *window);
/* A copy that has one row for each event. */
Window *window_of_totals(const Window *window);
