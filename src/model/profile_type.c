#include "model/profile_type.h"

#include <string.h>

static void add_columns(ProfileType *type, EventSet events, bool is_shown)
{
    const EventType *event = &event_types[__builtin_ctz(events)];
    if (is_shown)
        type->default_column = type->column_count + !event->shows_count;
    type->columns[type->column_count++] = (Column){ { event->count, "count" }, events, false };
    if (event->weight.type)
        type->columns[type->column_count++] = (Column){ event->weight, events, true };
}

/* As in Go's heap profile, sampled objects and their survivors share their columns. */
static void add_own_type(GArray *types, Event event, Event sampled)
{
    const EventType *own = &event_types[event];
    ProfileType type = { own->profile.name, own->profile.alias, own->profile.description, .period = own->period,
                         .pyroscope = own->pyroscope };
    add_columns(&type, EVENT_BIT(sampled), event == sampled);
    if (event_survivors(sampled) != NO_EVENT)
        add_columns(&type, EVENT_BIT(event_survivors(sampled)), event != sampled);
    type.is_pushed_as_otlp = event_is_snapshot(event)
                                 ? event != sampled && !event_types[sampled].profile.name
                                 : (!own->name || named_event_find(own->name)->events == EVENT_BIT(event));
    g_array_append_val(types, type);
}

static void add_joint_type(GArray *types, const NamedEvent *named)
{
    const EventType *first = &event_types[named->first];
    ProfileType type = { named->name, NULL, first->joint_description, .period = first->period,
                         .is_pushed_as_otlp = true };
    add_columns(&type, named->events, true);
    g_array_append_val(types, type);
}

static void *make_types(G_GNUC_UNUSED void *unused)
{
    GArray *types = g_array_new(TRUE, FALSE, sizeof(ProfileType));
    for (Event event = 0; event < EVENT_LIMIT && event_types[event].key; event++) {
        if (event_types[event].survivors_of)
            continue;
        if (event_types[event].profile.name)
            add_own_type(types, event, event);
        if (event_survivors(event) != NO_EVENT)
            add_own_type(types, event_survivors(event), event);
        const NamedEvent *named = event_types[event].name ? named_event_find(event_types[event].name) : NULL;
        if (named && named->first != event && named->events >> event == 1)
            add_joint_type(types, named);
    }
    return g_array_free(types, FALSE);
}

const ProfileType *profile_types(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, make_types, NULL);
}

const ProfileType *profile_type_find(const char *name)
{
    for (const ProfileType *type = profile_types(); type->name; type++)
        if (strcmp(type->name, name) == 0 || g_strcmp0(type->alias, name) == 0)
            return type;
    return NULL;
}

const ProfileType *profile_type_showing(EventSet events)
{
    for (const ProfileType *type = profile_types(); type->name; type++)
        if (type->columns[type->default_column].events == events)
            return type;
    return NULL;
}

EventSet profile_type_events(const ProfileType *type)
{
    EventSet events = 0;
    for (int i = 0; i < type->column_count; i++)
        events |= type->columns[i].events;
    return events;
}

const char *profile_type_interval_unit(const ProfileType *type)
{
    const EventType *event = &event_types[column_event(&type->columns[0])];
    return event->interval.key ? event->weight.unit : NULL;
}
