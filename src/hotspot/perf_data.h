/* perf_data.h: the counters that HotSpot publishes in its hsperfdata file. Pure functions. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Returns the counter's bytes within data and sets their number, or returns NULL. */
const uint8_t *perf_data_find(const uint8_t *data, size_t length, const char *name, size_t *bytes);
