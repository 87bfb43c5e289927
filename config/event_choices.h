/* event_choices.h: the values of the events setting. */
#pragma once
#include <stdint.h>

enum { CHOICE_CPU, CHOICE_WALL, CHOICE_ALLOC, CHOICE_LOCK, CHOICE_LIVE, CHOICE_FIRST_COUNTER };
enum { COUNTER_CHOICES = 8, CHOSEN_COUNTER_LIMIT = 4 };

typedef struct {
    uint32_t type, config; /* as in perf_event_attr */
    int64_t period;        /* when perf.period is 0 */
} CounterChoice;

extern const char *const event_choices[];                    /* ends with NULL */
extern const CounterChoice counter_choices[COUNTER_CHOICES]; /* for event_choices from CHOICE_FIRST_COUNTER on */
