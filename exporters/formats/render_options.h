/* render_options.h: how a report looks. 0 and NULL are the format's own choice. Plain data, which borrows its texts. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *title;
    const char *opening; /* what an html report shows first, as in the page's URL */
    bool reverse, without_pauses;
    int64_t limit, width, frame_height;
    double least_width;
} RenderOptions;
