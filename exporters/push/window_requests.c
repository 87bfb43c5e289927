#include "exporters/push/window_requests.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/otlp_profiles.h"
#include "exporters/push/pyroscope.h"

/* Pyroscope's limits are the tightest: 16000 samples, 1000 frames, and 2 MiB after it has added to a profile. */
enum { ROW_LIMIT = 8000, DEPTH_LIMIT = 1000, BYTE_LIMIT = 1 << 20 };

struct PushedSeries {
    AdmittedLabels admitted;
    GHashTable *free_times; /* by queue, type and column: the first time that no request has had */
};

typedef struct {
    Outbox *outbox;
    ExportQueue queue;
    const Profile *profile;
    int column;
    int64_t *free_time;
} ProfilePush;

PushedSeries *pushed_series_create(void)
{
    PushedSeries series = { .free_times = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return g_memdup2(&series, sizeof series);
}

void pushed_series_destroy(PushedSeries *series)
{
    admitted_labels_clear(&series->admitted);
    g_hash_table_unref(series->free_times);
    g_free(series);
}

static int64_t *free_time_of(PushedSeries *series, ExportQueue queue, const ProfileType *type, int column)
{
    g_autofree char *key = g_strdup_printf("%d %s %d", (int)queue, type->name, column);
    if (!g_hash_table_contains(series->free_times, key))
        g_hash_table_insert(series->free_times, g_strdup(key), g_new0(int64_t, 1));
    return g_hash_table_lookup(series->free_times, key);
}

/* Returns false if the rows are too many for one request. */
static bool add_if_it_fits(const ProfilePush *push, guint first, guint count)
{
    if (count > ROW_LIMIT)
        return false;
    bool pprof = push->queue == QUEUE_PYROSCOPE;
    /* Pyroscope keeps one profile for each series and millisecond, so a part moves on to the first that is free. */
    Profile part = *push->profile;
    int64_t time = pprof && part.cumulative ? part.covered.end : part.covered.start,
            shift = MAX(*push->free_time - time, 0);
    part.covered.start += shift;
    part.covered.end += shift;
    g_autoptr(GBytes) plain =
        pprof ? pprof_encode_part(&part, first, count) : otlp_encode_part(&part, push->column, first, count);
    if (!plain)
        return true;
    if (g_bytes_get_size(plain) > BYTE_LIMIT && count > 1)
        return false;
    g_autoptr(GBytes) body = pprof ? pyroscope_wrap(&part, plain) : gzip_compress(plain);
    outbox_add(push->outbox, push->queue, body);
    *push->free_time = whole_milliseconds(time + shift) + MILLISECOND;
    return true;
}

static void add_rows(const ProfilePush *push, guint first, guint count)
{
    if (count == 0 || add_if_it_fits(push, first, count))
        return;
    add_rows(push, first, count / 2);
    add_rows(push, first + count / 2, count - count / 2);
}

static bool is_pushed(ExportQueue queue, const ProfileType *type)
{
    return queue == QUEUE_PYROSCOPE ? type->pyroscope != NULL : type->is_pushed_as_otlp;
}

static bool has_any(const Window *window, EventSet events)
{
    for (size_t i = 0; i < window->samples->length; i++)
        if (events_hold(events, window->samples->samples[i].event))
            return true;
    return (events & events_where(event_is_snapshot)) != 0;
}

void window_requests_add(Outbox *outbox, ExportQueue queue, Window *window, const ProfileType *type,
                         PushedSeries *series, ShownIds ids)
{
    if (!is_pushed(queue, type) || !has_any(window, profile_type_events(type)))
        return;
    g_autoptr(GPtrArray) windows = window_list_create();
    g_ptr_array_add(windows, window_hold(window));
    g_autoptr(Profile) profile = profile_build(type, windows,
                                               (ProfileOptions){ .ids = ids,
                                                                 .shaping.max_depth = DEPTH_LIMIT,
                                                                 .admitted = &series->admitted,
                                                                 .finest_period = queue != QUEUE_PYROSCOPE });
    profile->cumulative = !(profile_type_events(type) & ~events_where(event_is_snapshot));
    for (int column = 0; column < type->column_count; column++)
        if (queue == QUEUE_PYROSCOPE ? column == 0 : otlp_has_column(type, column))
            add_rows(&(ProfilePush){ outbox, queue, profile, column, free_time_of(series, queue, type, column) }, 0,
                     profile->rows->len);
}
