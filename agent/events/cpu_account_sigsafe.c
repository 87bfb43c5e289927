#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/cpu_account.h"
#include "agent/events/running_holders.h"

HANDLER_DATA CpuAccount cpu_account;

void cpu_account_sample_sigsafe(ThreadSlot *slot, uint64_t weight, const ucontext_t *context)
{
    if (!slot || !weight) {
        frame_buffer.control->sources[SOURCE_CPU].discarded++;
        return;
    }
    SampleFacts facts = { .source = SOURCE_CPU, .count = weight / agent.intervals[SOURCE_CPU], .weight = weight };
    cpu_account.accounted += weight;
    capture_interrupted_sigsafe(slot, &facts, context);
    if (agent.awaits_holder_stacks)
        running_holders_sample_sigsafe(slot, context);
}
