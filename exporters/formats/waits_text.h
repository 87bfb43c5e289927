/* waits_text.h: the lengths of lock waits, as histograms. Pure functions. */
#pragma once

#include "model/profile.h"

/* The names in one of a profile's tables of Waits, those with the longest delay first. */
GPtrArray *waits_rank(GHashTable *by_name, guint limit);
void waits_append_text(GString *out, const Profile *profile);
void waits_append_bars(GString *out, const int64_t counts[WAIT_CLASSES]);
