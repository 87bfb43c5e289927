/* stack_count.h: how many nodes of stacks some samples hold, which is most of their memory where few stacks are alike.
 * Threads: any that holds the samples.
 * Memory: a bit for each node of the process, while it runs. */
#pragma once
#include "model/window.h"

size_t sample_set_count_nodes(const SampleSet *set);
size_t slow_requests_count_nodes(const SlowRequests *requests);
size_t window_count_nodes(const Window *window);
