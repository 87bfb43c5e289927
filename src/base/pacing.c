#include "base/pacing.h"

#include "base/clock.h"

#include <glib.h>

#define TURN (300 * MICROSECOND)
#define REST (2 * MILLISECOND)

static _Thread_local struct {
    bool (*has_time)(void *context);
    void *context;
    int64_t turn_end;
} pacing;

void pacing_start(bool (*has_time)(void *context), void *context)
{
    pacing.has_time = has_time;
    pacing.context = context;
}

void pacing_step(void)
{
    if (!pacing.has_time || clock_now() < pacing.turn_end)
        return;
    if (pacing.has_time(pacing.context))
        g_usleep(REST / MICROSECOND);
    pacing.turn_end = clock_now() + TURN;
}
