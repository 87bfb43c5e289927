/* history.h: the closed windows of all JVMs. Older ones are merged into minutes, then into tens of minutes, and go
 * when they pass the duration. The live heap of each hour stays for a week.
 * Ownership: it holds its windows, and readers get holds of their own.
 * Threads: any. Its mutex is taken after a recording's. Merging and thinning are done without it, so they delay no
 * reader and no JVM's thread that closes a window.
 * Memory: history.memory, for these windows, the open ones and the totals together. Past that, trimming takes away
 * timed samples, then detail, then merges early, and only then drops the oldest. Slow requests keep their profiles
 * through all of that, unless they take more than a quarter. What only readers hold does not count. */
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
