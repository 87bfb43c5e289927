/* reply.h: the bytes that answer a request. It starts as all zeros, and its owner frees the data. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *data;
    size_t length, capacity;
    uint64_t argument;
    bool too_large;
} Reply;

void reply_append(Reply *reply, const void *data, size_t bytes);
