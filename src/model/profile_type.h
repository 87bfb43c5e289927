/* profile_type.h: the profiles that can be asked for, and the values in each, as they follow from the table of events.
 * Threads: any; they never change. */
#pragma once
#include "config/events.h"

#include <glib.h>

enum { COLUMN_LIMIT = 4 };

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
    const char *pyroscope; /* its name there, or NULL if it is not pushed */
    bool is_pushed_as_otlp;
} ProfileType;

const ProfileType *profile_types(void);                   /* ends with a row that has no name */
const ProfileType *profile_type_find(const char *name);   /* or NULL */
const ProfileType *profile_type_showing(EventSet events); /* the one that shows just those by default, or NULL */
EventSet profile_type_events(const ProfileType *type);
const char *profile_type_interval_unit(const ProfileType *type); /* NULL if it has no interval */

static inline Event column_event(const Column *column)
{
    return (Event)__builtin_ctz(column->events);
}
