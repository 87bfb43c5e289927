/* trace_ids.h: the ids of traces and spans as tracers write them, in hexadecimal. Pure functions. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char trace[33], span[17]; /* the first is empty for a request that no tracer knows of */
} IdTexts;

IdTexts trace_ids_format(const uint64_t trace[2], uint64_t span);
/* Into one word or two. One that has only half its digits is the lower word, as Zipkin writes it. */
bool trace_ids_parse(const char *text, uint64_t *words, size_t count);
