/* window_codec.h: a window as bytes that mean the same to any process at any time. window.proto has the format.
 * Threads: any; it keeps no state. The caller releases the results.
 * Memory: in proportion to the input, which the caller bounds. */
#pragma once
#include "model/window.h"

enum { WINDOW_FORMAT = 1 };

GBytes *window_encode(const Window *window);
/* The bytes may hold anything. The window's times are on this process's clock. */
Window *window_decode(GBytes *bytes, GError **error);
