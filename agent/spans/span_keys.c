#include "agent/spans/span_keys.h"

enum { ATTEMPTS = 4 };

/* The lowest bit keeps the two kinds apart. */
static uint32_t of_trace(uint32_t key)
{
    return key | 1;
}

static uint32_t of_span(uint32_t key)
{
    return key & ~1U;
}

static _Atomic uint64_t *ways_of(SpanTable *table, uint32_t key)
{
    return table->keys[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SPAN_KEY_BUCKETS];
}

static SpanHandle find(SpanTable *table, uint32_t key)
{
    _Atomic uint64_t *ways = ways_of(table, key);
    for (int way = 0; way < SPAN_KEY_WAYS; way++) {
        uint64_t word = ways[way];
        if (!word)
            break;
        if (word >> 32 == key && root_span_of(table, (SpanHandle)word))
            return (SpanHandle)word;
    }
    return 0;
}

/* Each look at a new key misses the caches, and usually there is nothing to find. */
static SpanHandle find_alone(SpanTable *table, uint32_t span_key)
{
    return table->roots_filed_alone ? find(table, of_span(span_key)) : 0;
}

SpanHandle span_keys_find(SpanTable *table, SpanKeys keys)
{
    SpanHandle own = find_alone(table, keys.span);
    return own ? own : find(table, of_trace(keys.trace));
}

#define RUNNING (UINT64_C(1) << 63)

/* 0 if its root has gone. Those that run are the highest, and among them the newest. */
static uint64_t needed_until(SpanTable *table, uint64_t word)
{
    const RootSpan *root = root_span_of(table, (SpanHandle)word);
    uint64_t end = root ? root->end : 0;
    return root && !end ? RUNNING | root->start : end;
}

/* The way that has the key, or else the one that is needed least. Sets *word to what is there. */
static int choose_way(SpanTable *table, _Atomic uint64_t *ways, uint32_t key, uint64_t *word)
{
    for (int way = 0; way < SPAN_KEY_WAYS; way++)
        if ((*word = ways[way]) >> 32 == key)
            return way;
    int chosen = SPAN_KEY_WAYS - 1;
    uint64_t least = UINT64_MAX;
    for (int way = 0; way < SPAN_KEY_WAYS && least > 0; way++) {
        uint64_t own = ways[way], until = needed_until(table, own);
        if (until < least) {
            least = until;
            chosen = way;
            *word = own;
        }
    }
    return chosen;
}

/* Fails if a running root has that key. Spans that are never ended must not keep new requests out, so a root may take
 * the way of the oldest. */
static bool add(SpanTable *table, uint32_t key, SpanHandle handle, bool is_root)
{
    _Atomic uint64_t *ways = ways_of(table, key);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t word;
        int way = choose_way(table, ways, key, &word);
        if (needed_until(table, word) >= RUNNING && (word >> 32 == key || !is_root))
            return false;
        if (atomic_compare_exchange_strong(&ways[way], &word, (uint64_t)key << 32 | handle))
            return true;
    }
    return false;
}

void span_keys_add_root(SpanTable *table, SpanKeys keys, SpanHandle handle)
{
    /* The children of an earlier root of that trace may outlive it. */
    if (!span_keys_find(table, keys) && add(table, of_trace(keys.trace), handle, true))
        return;
    /* Counted first, so that the count is never too low. */
    table->roots_filed_alone++;
    table->roots[handle % ROOT_SPAN_LIMIT].is_filed_alone = true;
    add(table, of_span(keys.span), handle, true);
}

void span_keys_add_child(SpanTable *table, uint32_t parent_key, uint32_t span_key)
{
    SpanHandle handle = find_alone(table, parent_key);
    if (handle)
        add(table, of_span(span_key), handle, false);
}
