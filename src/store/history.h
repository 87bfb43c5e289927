/* history.h: the closed windows of all JVMs. Older ones are merged into minutes, then into tens of minutes, and
 * go when they pass the duration; each hour leaves its live heap behind for a week. When these, the open windows
 * and the totals together pass the memory, windows lose their timed samples, then their detail, then are merged early,
 * and only then do the oldest go. What only readers hold does not count. Threads: any. */
#pragma once
#include "model/window.h"

typedef struct History History;

History *history_create(int64_t duration, size_t memory);
void history_destroy(History *history);
void history_add(History *history, Window *window); /* takes its own hold */
/* For one that comes after the JVM's last window, as its exit does. It goes into that window, if there is one. */
void history_add_jvm_event(History *history, const Resource *resource, const JvmEvent *event);
void history_trim(History *history, int64_t now);
/* The windows that overlap [from, to), oldest first, as a window list. */
GPtrArray *history_select(History *history, int64_t from, int64_t to);
/* The same for the hours before those, which have nothing but a live heap. */
GPtrArray *history_select_old_heaps(History *history, int64_t from, int64_t to);
bool history_holds(History *history, const Resource *resource);
double history_usage(const History *history);
