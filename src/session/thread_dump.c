#include "session/thread_dump.h"

#include "base/clock.h"

#define TIMEOUT (300 * MILLISECOND)
#define CENSUS_TIMEOUT (1500 * MILLISECOND)
/* Longer than a request waits for the dumps of its other JVMs. */
#define KEEPING (4 * SECOND)

void thread_dump_snapshot(const Decoder *decoder)
{
    g_autoptr(SampleSet) threads = wall_clock_snapshot(decoder->wall, decoder->census.last, &decoder->lock_waits);
    recording_set_snapshot(decoder->recording, EVENT_THREADS, threads);
}

void thread_dump_advance(ThreadDump *dump, bool is_wanted, AgentLink *link, Decoder *decoder, bool takes_census)
{
    int64_t now = clock_now();
    bool answered = decoder->thread_dump == link->configure.thread_dump, overdue = now - dump->asked_at > TIMEOUT;
    /* A collection's pause holds the census and the look at the locks up, but not the tick. */
    bool has_the_rest = ((!takes_census || decoder->census.thread_dump == link->configure.thread_dump) &&
                         decoder->lock_waits.thread_dump == link->configure.thread_dump) ||
                        now - dump->asked_at > CENSUS_TIMEOUT;
    if (!is_wanted) {
        dump->asked_at = 0;
    } else if (dump->asked_at == 0 || (!answered && overdue)) {
        link->configure.thread_dump++;
        link->unsent = true;
        dump->asked_at = now;
    } else if (answered && has_the_rest && (overdue || !wall_clock_awaits_stacks(decoder->wall))) {
        thread_dump_snapshot(decoder);
        *dump = (ThreadDump){ .done_at = now, .as_of = dump->asked_at };
    }
    decoder->census.is_awaited = decoder->lock_waits.is_awaited = dump->asked_at != 0;
}

void thread_dump_forget(const ThreadDump *dump, const Decoder *decoder)
{
    if (clock_now() - dump->done_at > KEEPING)
        recording_set_snapshot(decoder->recording, EVENT_THREADS, NULL);
}
