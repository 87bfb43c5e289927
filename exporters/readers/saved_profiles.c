#include "exporters/readers/saved_profiles.h"

#include "base/error.h"
#include "exporters/readers/collapsed_reader.h"
#include "exporters/readers/jfr_reader.h"
#include "exporters/readers/pprof_reader.h"
#include "exporters/readers/saved_bytes.h"

struct SavedProfiles {
    SavedHints hints; /* the first pprof file gives the type, if the user has not */
    GPtrArray *files, *base;
};

SavedProfiles *saved_profiles_create(SavedHints hints)
{
    SavedProfiles saved = { hints, g_ptr_array_new_with_free_func(saved_file_destroy), g_ptr_array_new() };
    return g_memdup2(&saved, sizeof saved);
}

void saved_profiles_destroy(SavedProfiles *saved)
{
    g_ptr_array_unref(saved->base);
    g_ptr_array_unref(saved->files);
    g_free(saved);
}

static SavedFile *file_at(const SavedProfiles *saved, guint index)
{
    return saved->files->pdata[index];
}

static bool blame(const SavedFile *file, GError **error)
{
    g_prefix_error(error, "%s: ", file->name);
    return false;
}

bool saved_profiles_add(SavedProfiles *saved, const char *name, GBytes *plain, bool is_base, GError **error)
{
    SavedFile *file = saved_file_create(name);
    g_ptr_array_add(saved->files, file);
    if (is_base)
        g_ptr_array_add(saved->base, file);
    SavedKind kind = saved_bytes_kind(g_bytes_get_data(plain, NULL), g_bytes_get_size(plain));
    file->stacks = kind == SAVED_TEXT ? g_bytes_ref(plain) : NULL;
    bool read = kind == SAVED_TEXT ||
                (kind == SAVED_JFR ? jfr_read(file, plain, error) : pprof_read(file, plain, saved->hints.type, error));
    saved->hints.type = saved->hints.type ? saved->hints.type : file->type;
    return read || blame(file, error);
}

/* Blocks that were taken are no event of their own to users. */
static Event event_for_users(Event event)
{
    return event_types[event].name || event_survivors(event) == NO_EVENT ? event : event_survivors(event);
}

static const ProfileType *type_of(Event event)
{
    event = event_for_users(event);
    const char *name = event_types[event].name;
    return profile_type_showing(name ? named_event_find(name)->events : EVENT_BIT(event));
}

static bool has_type(const SavedFile *file, const ProfileType *type)
{
    EventSet events = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        events |= events_hold(file->events, event) ? EVENT_BIT(event_for_users(event)) : 0;
    return (events & type->columns[type->default_column].events) != 0;
}

static bool all_have(const SavedProfiles *saved, const ProfileType *type)
{
    for (guint i = 0; i < saved->files->len; i++)
        if (!file_at(saved, i)->stacks && !has_type(file_at(saved, i), type))
            return false;
    return true;
}

static const char *name_of(const ProfileType *type)
{
    const EventType *event = &event_types[column_event(&type->columns[type->default_column])];
    return event->name && !event->is_perf ? event->name : type->alias ? type->alias : type->name;
}

/* The types that a file has, or with no file, that all have; each once. */
static GPtrArray *list_types(const SavedProfiles *saved, const SavedFile *file)
{
    GPtrArray *types = g_ptr_array_new();
    for (Event event = 0; event < EVENT_LIMIT && event_types[event].key; event++) {
        const ProfileType *type = file && file->type ? file->type : type_of(event);
        if (type && (file ? has_type(file, type) : all_have(saved, type)) && !g_ptr_array_find(types, type, NULL))
            g_ptr_array_add(types, (void *)(uintptr_t)type);
    }
    return types;
}

static char *join_names(const GPtrArray *types)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < types->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", name_of(types->pdata[i]));
    return g_string_free(names, FALSE);
}

const ProfileType *saved_profiles_type(const SavedProfiles *saved)
{
    g_autoptr(GPtrArray) common = list_types(saved, NULL);
    g_autoptr(GPtrArray) of_first = list_types(saved, file_at(saved, 0));
    return saved->hints.type ? saved->hints.type
           : common->len     ? common->pdata[0]
           : of_first->len   ? of_first->pdata[0]
                             : type_of(EVENT_CPU);
}

char *saved_profiles_other_events(const SavedProfiles *saved, const ProfileType *type)
{
    g_autoptr(GPtrArray) common = list_types(saved, NULL);
    g_ptr_array_remove(common, (void *)(uintptr_t)type);
    for (guint i = 0; i < saved->files->len; i++)
        if (file_at(saved, i)->stacks || file_at(saved, i)->type)
            g_ptr_array_set_size(common, 0);
    return join_names(common);
}

bool saved_profiles_lack_interval(const SavedProfiles *saved)
{
    for (guint i = 0; i < saved->files->len; i++)
        if (file_at(saved, i)->stacks || (file_at(saved, i)->without_weight & events_where(event_is_periodic)))
            return true;
    return false;
}

static bool check_type(const SavedProfiles *saved, const SavedFile *file, const ProfileType *type, GError **error)
{
    if (has_type(file, type))
        return true;
    g_autoptr(GPtrArray) types = list_types(saved, file);
    g_autofree char *names = join_names(types);
    for (guint i = 0; i < file->notes->len && !*names; i++)
        if (g_array_index(file->notes, SavedNote, i).events == ~(EventSet)0)
            return fail(error, "%s", g_array_index(file->notes, SavedNote, i).text);
    return *names ? fail(error, "it has no profile of %s, only of %s", name_of(type), names)
                  : fail(error, "it has no samples");
}

static bool weigh_counts(SampleSet *set, Event event, int64_t interval)
{
    for (size_t i = 0; i < set->length; i++) {
        Sample *sample = &set->samples[i];
        if (sample->event != event)
            continue;
        if (__builtin_mul_overflow(sample->count, interval, &sample->weight))
            return false;
        sample->variance = (float)sample->count * (float)interval * (float)interval;
    }
    return true;
}

/* A profile makes its counts from its weights, at one interval. So a file that has none borrows that of the others,
 * which leaves its counts as they are. Only an interval from the user makes its weights fit to show. */
static bool give_interval(const SavedProfiles *saved, SavedFile *file, Event event, GError **error)
{
    int64_t interval = saved->hints.interval;
    for (guint i = 0; i < saved->files->len && !interval; i++)
        interval = coverage_of(file_at(saved, i)->windows, EVENT_BIT(event)).intervals.finest;
    for (guint i = 0; i < file->windows->len && interval; i++) {
        Window *window = file->windows->pdata[i];
        if (window->intervals[event].finest)
            continue;
        window->intervals[event] = (Intervals){ interval, interval };
        if (events_hold(file->without_weight, event) && !weigh_counts(window->samples, event, interval))
            return fail(error, "its numbers are too large for samples; if they are nanoseconds, give --total");
    }
    file->without_weight &= saved->hints.interval ? ~EVENT_BIT(event) : ~(EventSet)0;
    file->without_count &= saved->hints.interval ? ~EVENT_BIT(event) : ~(EventSet)0;
    return true;
}

bool saved_profiles_settle(SavedProfiles *saved, const ProfileType *type, int column, GError **error)
{
    Event event = column_event(&type->columns[column]);
    for (guint i = 0; i < saved->files->len; i++) {
        SavedFile *file = file_at(saved, i);
        bool is_unread = file->stacks && file->windows->len == 0;
        if ((is_unread && !collapsed_read(file, &type->columns[column], error)) ||
            (!is_unread && !check_type(saved, file, type, error)) ||
            (event_is_periodic(event) && events_hold(file->without_weight | file->without_count, event) &&
             !give_interval(saved, file, event, error)))
            return blame(file, error);
    }
    return true;
}

bool saved_profiles_have_base(const SavedProfiles *saved)
{
    return saved->base->len > 0;
}

/* The first that lacks it, or NULL. */
static const SavedFile *find_lacking(const SavedProfiles *saved, const Column *column)
{
    for (guint i = 0; i < saved->files->len; i++) {
        const SavedFile *file = file_at(saved, i);
        if (!(file->events & column->events) ||
            ((column->is_weight ? file->without_weight : file->without_count) & column->events))
            return file;
    }
    return NULL;
}

static bool check_column(const SavedProfiles *saved, const Column *column, GError **error)
{
    const SavedFile *file = find_lacking(saved, column);
    if (!file)
        return true;
    if (event_is_periodic(column_event(column)))
        return fail(error, "%s does not say at which interval it was sampled; give that with -i, such as -i 10ms",
                    file->name);
    return fail(error, "%s has no values of %s%s", file->name, column->value.type,
                file->stacks ? "; collapsed stacks have only those that they were saved with" : "");
}

/* Returns -1 with an error if there is none. */
static int choose_column(const SavedProfiles *saved, const ProfileType *type, SavedView view, GError **error)
{
    int column = view.column, last = type->column_count - 1;
    /* The other of its pair, and then what was taken in place of what is held. */
    const int others[] = { MIN(column ^ 1, last), event_types[column_event(type->columns)].name ? column : column % 2 };
    for (size_t i = 0; i < G_N_ELEMENTS(others) && !view.column_is_chosen; i++)
        if (find_lacking(saved, &type->columns[column]) && !find_lacking(saved, &type->columns[others[i]]))
            column = others[i];
    bool is_periodic = event_is_periodic(column_event(type->columns));
    bool fine = check_column(saved, &type->columns[column], error) &&
                (!view.has_all_columns || (check_column(saved, &type->columns[MIN(column | 1, last)], error) &&
                                           (!is_periodic || check_column(saved, type->columns, error))));
    return fine ? column : -1;
}

static int compare_ends(const void *left, const void *right)
{
    int64_t a = (*(const Window *const *)left)->end, b = (*(const Window *const *)right)->end;
    return (a > b) - (a < b);
}

static GPtrArray *list_windows(const SavedProfiles *saved, bool of_base)
{
    GPtrArray *windows = g_ptr_array_new();
    for (guint i = 0; i < saved->files->len; i++)
        if (g_ptr_array_find(saved->base, file_at(saved, i), NULL) == of_base)
            g_ptr_array_extend(windows, file_at(saved, i)->windows, NULL, NULL);
    g_ptr_array_sort(windows, compare_ends);
    return windows;
}

static void add_notes(Profile *profile, const SavedFile *file, bool has_all_columns)
{
    for (guint i = 0; i < file->notes->len; i++) {
        const SavedNote *note = &g_array_index(file->notes, SavedNote, i);
        if ((note->events & profile_shown(profile)->events) &&
            !g_ptr_array_find_with_equal_func(profile->comments, note->text, g_str_equal, NULL))
            profile_comment(profile, "%s", note->text);
    }
    if (has_all_columns && (file->without_count & profile_shown(profile)->events))
        profile_comment(profile, "%s has no values of %s, so it adds none", file->name,
                        profile->type->columns[profile->shown_column & ~1].value.type);
}

static bool add_base(const SavedProfiles *saved, Profile *profile, SavedView view, GError **error)
{
    EventSet events = profile_shown(profile)->events;
    bool is_snapshot = event_is_snapshot(column_event(profile_shown(profile)));
    for (guint i = 0; i < saved->files->len && view.scaling == SCALE_BY_TIME && !is_snapshot; i++) {
        const SavedFile *file = file_at(saved, i);
        if (!file->stacks && !(file->without_weight & events & events_where(event_is_periodic)))
            continue;
        if (view.scaling_is_chosen)
            return fail(error, "%s does not say for how long it was sampled, or how often; compare with --scale total",
                        file->name);
        view.scaling = SCALE_BY_TOTAL;
        profile_comment(profile, "%s has no rates to compare, so the base is scaled to the same total", file->name);
    }
    g_autoptr(GPtrArray) windows = list_windows(saved, true);
    return profile_add_base(profile, windows, view.scaling) ||
           fail(error, "totals since the attach have no duration to scale by; compare them with --scale total");
}

Profile *saved_profiles_build(const SavedProfiles *saved, const ProfileType *type, ProfileOptions options,
                              SavedView view, GError **error)
{
    int column = choose_column(saved, type, view, error);
    if (column < 0)
        return NULL;
    g_autoptr(GPtrArray) windows = list_windows(saved, false);
    g_autoptr(Profile) profile = profile_build(type, windows, options);
    profile->shown_column = column;
    profile->cumulative = profile->covered.duration == 0;
    for (guint i = 0; i < saved->files->len; i++)
        add_notes(profile, file_at(saved, i), view.has_all_columns);
    return !saved_profiles_have_base(saved) || add_base(saved, profile, view, error) ? g_steal_pointer(&profile) : NULL;
}
