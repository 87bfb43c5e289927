#include "exporters/delivery/window_requests.h"

#include "exporters/formats.h"
#include "exporters/gzip.h"
#include "exporters/otlp_profiles.h"
#include "exporters/pyroscope.h"

#include <string.h>

/* Pyroscope's limits are the tightest: 16000 samples, 1000 frames, and 2 MiB after it has added to a profile. */
enum { ROW_LIMIT = 8000, DEPTH_LIMIT = 1000, BYTE_LIMIT = 1 << 20 };

typedef struct {
    Outbox *outbox;
    Lane lane;
    const Profile *profile;
    int column;
} Job;

/* Returns false if the rows are too many for one request. */
static bool add_if_it_fits(const Job *job, guint first, guint count)
{
    if (count > ROW_LIMIT)
        return false;
    bool pprof = job->lane == LANE_PYROSCOPE;
    g_autoptr(GBytes) plain = pprof ? pprof_encode_part(job->profile, first, count)
                                    : otlp_encode_part(job->profile, job->column, first, count);
    if (plain && g_bytes_get_size(plain) > BYTE_LIMIT && count > 1)
        return false;
    g_autoptr(GBytes) body = !plain ? NULL : pprof ? pyroscope_wrap(job->profile, plain) : gzip_compress(plain);
    if (body)
        outbox_add(job->outbox, job->lane, body);
    return true;
}

static void add_rows(const Job *job, guint first, guint count)
{
    if (count == 0 || add_if_it_fits(job, first, count))
        return;
    add_rows(job, first, count / 2);
    add_rows(job, first + count / 2, count - count / 2);
}

static bool is_pushed(Lane lane, const ProfileType *type)
{
    static const char *const not_in_otlp[] = { "heap", "mutex", "block", "goroutine", NULL };
    return lane == LANE_PYROSCOPE ? pyroscope_profile_name(type) != NULL : !g_strv_contains(not_in_otlp, type->name);
}

static bool has_any(const Window *window, EventSet events)
{
    for (Event event = 0; event < EVENT_LIMIT; event++)
        if (events_hold(events, event) && window->taken[event] > 0)
            return true;
    return (events & EVENTS_SNAPSHOT) != 0;
}

void window_requests_add(Outbox *outbox, Lane lane, Window *window, const ProfileType *type,
                         GHashTable *admitted_threads)
{
    if (!is_pushed(lane, type) || !has_any(window, profile_type_events(type)))
        return;
    g_autoptr(GPtrArray) windows = window_list_create();
    g_ptr_array_add(windows, window_hold(window));
    g_autoptr(Profile) profile = profile_build(
        type, windows, (ProfileOptions){ .shaping.max_depth = DEPTH_LIMIT, .admitted_threads = admitted_threads });
    profile->cumulative = !(profile_type_events(type) & ~EVENTS_SNAPSHOT);
    for (int column = 0; column < type->column_count; column++)
        if (lane == LANE_PYROSCOPE ? column == 0 : otlp_has_column(type, column))
            add_rows(&(Job){ outbox, lane, profile, column }, 0, profile->rows->len);
}
