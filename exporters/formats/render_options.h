/* render_options.h: how a report looks. 0 and NULL are the format's own choice. Plain data, which borrows its title. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *title;
    bool reverse, without_pauses;
    int64_t limit, width, frame_height;
    double least_width;
} RenderOptions;
