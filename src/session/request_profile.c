#include "session/request_profile.h"

#include "base/clock.h"
#include "store/thinning.h"

enum { ROW_LIMIT = 512, CROWDED_ROW_LIMIT = 64, ALL_ROWS_LIMIT = 16384, THREAD_LIMIT = 64 };

typedef struct {
    uint32_t thread_id, visit;
    int64_t since;          /* its time before this is accounted for */
    int64_t running;        /* of the time from then on, that which CPU samples have already had */
    int64_t seen_at, doubt; /* by how much since may be off */
    bool has_place, has_fine_look, waits;
    StackId stack, java_stack;
    LabelSet labels;
} FollowedThread;

static _Atomic size_t all_rows;

void request_profile_add(RequestProfile *profile, const Sample *sample)
{
    Tally *tally = &profile->tally;
    all_rows -= tally->length;
    tally->kept = true;
    tally_add(tally, sample);
    if (tally->length > (all_rows > ALL_ROWS_LIMIT ? CROWDED_ROW_LIMIT : ROW_LIMIT)) {
        g_autoptr(SampleSet) whole = tally_take(tally);
        g_autoptr(SampleSet) thinned = sample_set_thin(whole, whole->length / 2);
        tally_add_set(tally, thinned);
    }
    all_rows += tally->length;
}

static void clear_thread(void *element)
{
    FollowedThread *thread = element;
    stack_release(thread->stack);
    stack_release(thread->java_stack);
    stack_release(thread->labels);
    *thread = (FollowedThread){ 0 };
}

static void end_stay(RequestProfile *profile, FollowedThread *thread, int64_t until, int64_t doubt)
{
    int64_t length = MAX(until - thread->since, 0), rest = MAX(length - thread->running, 0);
    StackId seen = thread->stack ? thread->stack : thread->java_stack;
    if (thread->has_place && rest > 0) {
        StackId stack = seen ? stack_hold(seen) : stack_of_mark(MARK_UNSAMPLED);
        /* An error is shown as two standard deviations. */
        float early = (float)thread->doubt / 2, late = (float)doubt / 2;
        request_profile_add(profile, &(Sample){ stack, thread->labels, EVENT_WALL, 1, rest, seen != NO_STACK,
                                                early * early + late * late });
        stack_release(stack);
    }
    thread->running -= length - rest;
    thread->since += length;
    thread->doubt = doubt;
}

static FollowedThread *thread_at(const RequestProfile *profile, guint index)
{
    return &g_array_index(profile->threads, FollowedThread, index);
}

/* NULL if too many others have a place. */
static FollowedThread *follow(RequestProfile *profile, const Sighting *sighting)
{
    if (!profile->threads) {
        profile->threads = g_array_new(FALSE, TRUE, sizeof(FollowedThread));
        g_array_set_clear_func(profile->threads, clear_thread);
    }
    FollowedThread *thread = NULL, *spare = NULL;
    for (guint i = 0; i < profile->threads->len && !thread; i++) {
        thread = thread_at(profile, i)->thread_id == sighting->thread_id ? thread_at(profile, i) : NULL;
        spare = thread_at(profile, i)->has_place ? spare : thread_at(profile, i);
    }
    if (thread && thread->visit == sighting->visit)
        return thread;
    guint count = profile->threads->len;
    if (!thread && count < THREAD_LIMIT)
        thread = &g_array_index(g_array_set_size(profile->threads, count + 1), FollowedThread, count);
    thread = thread ? thread : spare;
    if (!thread)
        return NULL;
    end_stay(profile, thread, thread->seen_at, 0);
    clear_thread(thread);
    *thread = (FollowedThread){ sighting->thread_id, sighting->visit, sighting->entered, .seen_at = sighting->entered };
    return thread;
}

void request_profile_note_running(RequestProfile *profile, const Sighting *sighting, const Sample *sample)
{
    Sample wall = *sample;
    wall.event = EVENT_WALL;
    request_profile_add(profile, &wall);
    FollowedThread *thread = follow(profile, sighting);
    if (!thread)
        return;
    thread->running = add_saturating(thread->running, sample->weight);
    stack_replace(&thread->java_stack, sample->stack);
}

/* How long before the look the thread moved. Between a wait and work, the CPU samples tell how much was work. */
static int64_t time_since_move(const FollowedThread *thread, const Look *look, int64_t gap)
{
    return thread->waits == look->waits ? gap / 2 : look->waits ? gap : 0;
}

void request_profile_note_look(RequestProfile *profile, const Sighting *sighting, const Look *look)
{
    FollowedThread *thread = follow(profile, sighting);
    if (!thread || (thread->has_fine_look && !look->is_fine))
        return;
    int64_t unseen = MAX(sighting->time - thread->seen_at, 0), gap = MIN(unseen, look->since_the_last);
    if (!thread->has_place && look->waits)
        thread->doubt = MAX(unseen - thread->running, 0);
    else if (!thread->has_place)
        end_stay(profile, thread, sighting->time, 0);
    else if (look->stack != thread->stack || look->labels != thread->labels)
        end_stay(profile, thread, sighting->time - time_since_move(thread, look, gap), gap / 2);
    stack_replace(&thread->stack, look->stack);
    stack_replace(&thread->labels, look->labels);
    thread->has_place = true;
    thread->waits = look->waits;
    thread->has_fine_look = look->is_fine;
    thread->seen_at = sighting->time;
}

void request_profile_note_leaving(RequestProfile *profile, uint32_t thread_id, int64_t time)
{
    for (guint i = 0; profile->threads && i < profile->threads->len; i++) {
        if (thread_at(profile, i)->thread_id == thread_id) {
            end_stay(profile, thread_at(profile, i), time, 0);
            g_array_remove_index_fast(profile->threads, i);
            return;
        }
    }
}

static void add_with_endpoint(Tally *tally, Sample sample, Frame *endpoint)
{
    sample.labels = label_set_join(sample.labels, endpoint);
    tally_add(tally, &sample);
    stack_release(sample.labels);
}

SampleSet *request_profile_finish(RequestProfile *profile, int64_t end, int64_t wall_time, Frame *endpoint)
{
    for (guint i = 0; profile->threads && i < profile->threads->len; i++)
        end_stay(profile, thread_at(profile, i), end, 0);
    Tally named = { 0 };
    for (uint32_t i = 0; i < profile->tally.length; i++) {
        const Sample *sample = &profile->tally.samples[i];
        wall_time -= sample->event == EVENT_WALL ? MIN(sample->weight, wall_time) : 0;
        add_with_endpoint(&named, *sample, endpoint);
    }
    /* A thread's entering is only timed to the millisecond. */
    if (wall_time >= MILLISECOND) {
        StackId unsampled = stack_of_mark(MARK_UNSAMPLED);
        add_with_endpoint(&named, (Sample){ unsampled, NO_LABELS, EVENT_WALL, 0, wall_time }, endpoint);
        stack_release(unsampled);
    }
    request_profile_clear(profile);
    return tally_take(&named);
}

void request_profile_clear(RequestProfile *profile)
{
    all_rows -= profile->tally.length;
    tally_clear(&profile->tally);
    g_clear_pointer(&profile->threads, g_array_unref);
}
