/* cutting.h: a part of a window, by the times of its samples. A pure function; the caller holds the result. */
#pragma once
#include "model/window.h"

/* The part in [from, to). It is the whole window if that no longer has its timed samples. Adjacent parts add up. */
Window *window_cut(Window *window, int64_t from, int64_t to);
