#include "agent/events/running_holders.h"

#include "agent/core/state.h"
#include "agent/core/system.h"

#define PATIENCE SECOND

void running_holders_give_up(uint64_t number, uint64_t weight, uint16_t flags)
{
    capture_caller_sigsafe(
        NULL, &(SampleFacts){ SOURCE_HOLDERS, flags | SAMPLE_OF_LOCK, .weight = weight, .object_id = number });
}

static void take_back(RunningHolder *holder)
{
    uint64_t weight = atomic_exchange(&holder->weight, 0);
    if (weight)
        running_holders_give_up(holder->lock.number, weight, SAMPLE_UNSAMPLED);
}

void running_holders_add(const HeldLock *lock, uint64_t weight, uint64_t now)
{
    RunningHolder *place = running_holders;
    for (RunningHolder *each = running_holders; each < running_holders + RUNNING_HOLDER_LIMIT && place->weight; each++)
        place = !each->weight || each->since < place->since ? each : place;
    take_back(place);
    place->lock = *lock;
    place->since = now;
    place->weight = weight;
    agent.awaits_holder_stacks = true;
}

void running_holders_expire(uint64_t now)
{
    bool any = false;
    for (RunningHolder *each = running_holders; each < running_holders + RUNNING_HOLDER_LIMIT; each++) {
        if (now - each->since >= PATIENCE)
            take_back(each);
        any |= each->weight != 0;
    }
    agent.awaits_holder_stacks = any;
}

void running_holders_forget(void)
{
    agent.awaits_holder_stacks = false;
    for (RunningHolder *each = running_holders; each < running_holders + RUNNING_HOLDER_LIMIT; each++)
        each->weight = 0;
}
