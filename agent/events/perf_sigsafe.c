#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/cpu_account.h"
#include "agent/events/perf.h"
#include "agent/events/running_holders.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

enum { TRAP_FROM_PERF = 6, WORD_BYTES = 8, FRAME_LIMIT = 64 };

static SampleFacts weigh(int ring, uint64_t samples)
{
    if (ring > 0) {
        Source source = (Source)(SOURCE_PERF_CLOCK + ring);
        return (SampleFacts){ .source = source, .count = samples, .weight = samples * agent.intervals[source] };
    }
    uint64_t weight = samples * agent.intervals[SOURCE_CPU];
    cpu_account.accounted += weight;
    return (SampleFacts){ .source = SOURCE_CPU, .count = samples, .weight = weight };
}

/* All samples since the thread last ran user code have the user stack that it has now. */
static void drain_ring(ThreadSlot *slot, int ring, void *memory, const ucontext_t *context)
{
    struct perf_event_mmap_page *control = memory;
    const uint64_t *words = (const uint64_t *)((const uint8_t *)memory + control->data_offset);
    uint64_t ring_words = control->data_size / WORD_BYTES;
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t position = control->data_tail; position < head;) {
        uint64_t first = position / WORD_BYTES;
        struct perf_event_header header;
        memcpy(&header, &words[first % ring_words], sizeof header);
        if (header.size == 0)
            break;
        position += header.size;
        if (header.type == PERF_RECORD_LOST) {
            SampleFacts lost = weigh(ring, words[(first + 2) % ring_words]);
            frame_buffer_count_drop_sigsafe(lost.source, lost.count, lost.weight);
        } else if (header.type == PERF_RECORD_SAMPLE) {
            uint64_t frames[FRAME_LIMIT], listed = words[(first + 1) % ring_words];
            SampleFacts facts = weigh(ring, 1);
            facts.kernel_frames = frames;
            for (uint64_t i = 0; i < listed && facts.kernel_frame_count < FRAME_LIMIT; i++) {
                uint64_t address = words[(first + 2 + i) % ring_words];
                if (address < (uint64_t)PERF_CONTEXT_MAX)
                    frames[facts.kernel_frame_count++] = address;
            }
            capture_interrupted_sigsafe(slot, &facts, context);
            if (facts.source == SOURCE_CPU && agent.awaits_holder_stacks)
                running_holders_sample_sigsafe(slot, context);
        }
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

void perf_handle_trap_sigsafe(int signal, siginfo_t *info, void *context)
{
    if (info->si_code != TRAP_FROM_PERF) {
        /* Not from perf: let it do what it would have done without us. */
        sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
        (void)raise(signal);
        return;
    }
    uint64_t value; /* si_perf_data, which follows si_addr; glibc has no name for it */
    memcpy(&value, (const uint8_t *)&info->si_addr + sizeof info->si_addr, sizeof value);
    if ((value >> 32 << 32) != PERF_SIGNATURE || !state_enter_sigsafe())
        return;
    int saved_errno = errno;
    ThreadSlot *slot = threads_by_key_sigsafe((uint32_t)value);
    if (slot) {
        slot->reading_perf = true;
        for (int ring = 0; ring < PERF_RING_LIMIT; ring++) {
            void *memory = slot->perf_rings[ring];
            uint64_t entered = memory ? now_sigsafe() : 0;
            if (memory) {
                drain_ring(slot, ring, memory, context);
                frame_buffer_count_time_sigsafe(weigh(ring, 0).source, entered);
            }
        }
        slot->reading_perf = false;
    }
    errno = saved_errno;
    state_leave_sigsafe();
}
