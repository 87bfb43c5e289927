/* history.h: the closed windows of all JVMs. Older ones are merged into minutes, then into tens of
 * minutes; the oldest go when they pass the duration, or when all samples of the process together
 * pass the memory. Threads: any. */
#pragma once
#include "profile/window.h"

typedef struct History History;

History *history_create(int64_t duration, size_t memory);
void history_destroy(History *history);
void history_add(History *history, Window *window); /* takes its own hold */
void history_trim(History *history, int64_t now);
/* The windows that overlap [from, to), oldest first, as a window list. */
GPtrArray *history_select(History *history, int64_t from, int64_t to);
bool history_holds(History *history, const Subject *subject);
double history_usage(const History *history);
