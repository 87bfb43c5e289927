/* profile_type.h: the profiles that can be asked for, and the values in each. */
#pragma once
#include "model/event.h"

#include <glib.h>

enum { COLUMN_LIMIT = 4 };

typedef struct {
    const char *type, *unit;
} ValueType;

typedef struct {
    ValueType value;
    EventSet events;
    bool is_weight; /* or else the count */
} Column;

typedef struct {
    const char *name, *alias, *description;
    Column columns[COLUMN_LIMIT];
    int column_count, default_column;
    ValueType period;
} ProfileType;

extern const ProfileType profile_types[]; /* ends with a row that has no name */

const ProfileType *profile_type_find(const GArray *types, const char *name);
/* For a perf event. The name must outlive the result. */
ProfileType profile_type_of_counter(const char *name, Event event);
EventSet profile_type_events(const ProfileType *type);
const char *profile_type_interval_unit(const ProfileType *type); /* NULL if it has no interval */
