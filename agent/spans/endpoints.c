#include "agent/spans/endpoints.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>

enum { BUCKETS = 4 * ENDPOINT_LIMIT };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint16_t buckets[BUCKETS];

/* The one that has the name, or a free one. */
static _Atomic uint16_t *bucket_of(const Endpoints *endpoints, const char *name, size_t bytes, uint16_t *position)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < bytes; i++)
        hash = hash * 33 + (uint8_t)name[i];
    for (uint32_t at = hash * 0x9e3779b1 % BUCKETS;; at = (at + 1) % BUCKETS) {
        const char *known = endpoints->list[ *position = buckets[at]].name;
        if (*position == 0 || (known[bytes] == '\0' && memcmp(known, name, bytes) == 0))
            return &buckets[at];
    }
}

Endpoint *endpoints_find_or_add(Endpoints *endpoints, const char *name, size_t bytes)
{
    uint16_t position;
    bucket_of(endpoints, name, bytes, &position);
    if (position || endpoints->named >= ENDPOINT_LIMIT)
        return &endpoints->list[position];
    pthread_mutex_lock(&mutex);
    _Atomic uint16_t *bucket = bucket_of(endpoints, name, bytes, &position);
    if (!position && endpoints->named < ENDPOINT_LIMIT) {
        position = (uint16_t)(endpoints->named + 1);
        memcpy(endpoints->list[position].name, name, bytes);
        *bucket = position;
        endpoints->named = position;
    }
    pthread_mutex_unlock(&mutex);
    return &endpoints->list[position];
}

void endpoints_forget(void)
{
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < BUCKETS; i++)
        buckets[i] = 0;
    pthread_mutex_unlock(&mutex);
}
