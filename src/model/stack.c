#include "model/stack.h"

#include "base/lock.h"
#include "base/text.h"

enum {
    CHUNK_NODES = 1 << 14,
    CHUNK_LIMIT = 1 << 16,
    FIRST_BUCKETS = 1 << 10,
    /* What a pinned node keeps alive beside itself, in frames and rows of totals, on average. */
    PINNED_NODE_BYTES = 56,
};

typedef struct {
    Frame *frame; /* NULL while free */
    uint64_t identity;
    StackId caller, next;
    uint32_t holders, pins;
} Node;

typedef struct {
    Node nodes[CHUNK_NODES];
    uint32_t keepers[CHUNK_NODES]; /* apart from the nodes, where each would need padding */
} Chunk;

enum { NODE_BYTES = sizeof(Chunk) / CHUNK_NODES + sizeof(StackId) };

static GMutex mutex;
static Chunk *chunks[CHUNK_LIMIT];
static StackId *buckets, first_free, last_made;
static size_t bucket_count, pinned_nodes;
static _Atomic size_t live_nodes, kept_nodes;

static Node *node_at(StackId id)
{
    return &chunks[id / CHUNK_NODES]->nodes[id % CHUNK_NODES];
}

static uint32_t *keepers_of(StackId id)
{
    return &chunks[id / CHUNK_NODES]->keepers[id % CHUNK_NODES];
}

static StackId *bucket_for(StackId caller, const Frame *frame)
{
    return &buckets[hash_mix(caller, (uintptr_t)frame) & (bucket_count - 1)];
}

static void link_node(StackId id)
{
    Node *node = node_at(id);
    StackId *bucket = bucket_for(node->caller, node->frame);
    node->next = *bucket;
    *bucket = id;
}

static void grow_buckets(void)
{
    g_free(buckets);
    bucket_count = MAX(FIRST_BUCKETS, bucket_count * 2);
    buckets = g_new0(StackId, bucket_count);
    for (StackId id = 1; id <= last_made; id++)
        if (node_at(id)->frame)
            link_node(id);
}

static StackId take_free_node(void)
{
    StackId id = first_free;
    if (id != NO_STACK) {
        first_free = node_at(id)->next;
        return id;
    }
    id = ++last_made;
    if (!chunks[id / CHUNK_NODES])
        chunks[id / CHUNK_NODES] = g_new0(Chunk, 1);
    return id;
}

static StackId find_or_add(StackId caller, Frame *frame)
{
    /* A stack's new nodes are made in a row, so the next one is the likeliest, and it is in the cache. */
    if (caller < last_made && node_at(caller + 1)->frame == frame && node_at(caller + 1)->caller == caller)
        return caller + 1;
    if (live_nodes >= bucket_count * 2)
        grow_buckets();
    for (StackId id = *bucket_for(caller, frame); id != NO_STACK; id = node_at(id)->next)
        if (node_at(id)->frame == frame && node_at(id)->caller == caller)
            return id;
    StackId id = take_free_node();
    *node_at(id) = (Node){ frame_hold(frame), hash_mix(caller ? node_at(caller)->identity : 0, frame->identity),
                           .caller = caller };
    link_node(id);
    if (caller != NO_STACK)
        node_at(caller)->holders++;
    live_nodes++;
    return id;
}

StackId stack_intern_measured(Frame *const *frames, size_t depth, size_t *new_bytes)
{
    LOCK_SCOPE(&mutex);
    size_t nodes_before = live_nodes;
    StackId stack = NO_STACK;
    while (depth > 0)
        stack = find_or_add(stack, frames[--depth]);
    if (stack != NO_STACK)
        node_at(stack)->holders++;
    *new_bytes += (live_nodes - nodes_before) * NODE_BYTES;
    return stack;
}

StackId stack_intern(Frame *const *frames, size_t depth)
{
    return stack_intern_measured(frames, depth, &(size_t){ 0 });
}

StackId stack_extend(StackId caller, Frame *leaf)
{
    LOCK_SCOPE(&mutex);
    StackId stack = find_or_add(caller, leaf);
    node_at(stack)->holders++;
    return stack;
}

StackId stack_of_mark(Mark mark)
{
    Frame *frame = frame_mark(mark);
    return stack_intern(&frame, 1);
}

StackId stack_hold(StackId stack)
{
    LOCK_SCOPE(&mutex);
    if (stack != NO_STACK)
        node_at(stack)->holders++;
    return stack;
}

void stack_release(StackId stack)
{
    LOCK_SCOPE(&mutex);
    while (stack != NO_STACK && --node_at(stack)->holders == 0) {
        Node *node = node_at(stack);
        StackId *link = bucket_for(node->caller, node->frame);
        while (*link != stack)
            link = &node_at(*link)->next;
        *link = node->next;
        frame_release(g_steal_pointer(&node->frame));
        node->next = first_free;
        first_free = stack;
        live_nodes--;
        stack = node->caller;
    }
}

void stack_release_element(void *stack)
{
    stack_release(GPOINTER_TO_UINT(stack));
}

void stack_replace(StackId *held, StackId stack)
{
    if (*held == stack)
        return;
    stack_hold(stack);
    stack_release(*held);
    *held = stack;
}

const Frame *stack_leaf(StackId stack)
{
    return node_at(stack)->frame;
}

StackId stack_caller(StackId stack)
{
    return node_at(stack)->caller;
}

uint64_t stack_identity(StackId stack)
{
    return node_at(stack)->identity;
}

bool stack_pin(StackId stack, size_t limit)
{
    LOCK_SCOPE(&mutex);
    size_t added = 0;
    for (StackId id = stack; id != NO_STACK && node_at(id)->pins == 0; id = node_at(id)->caller)
        added++;
    if (added > 0 && (pinned_nodes + added) * PINNED_NODE_BYTES > limit)
        return false;
    pinned_nodes += added;
    while (stack != NO_STACK && node_at(stack)->pins++ == 0)
        stack = node_at(stack)->caller;
    return true;
}

void stack_unpin(StackId stack)
{
    LOCK_SCOPE(&mutex);
    for (; stack != NO_STACK && --node_at(stack)->pins == 0; stack = node_at(stack)->caller)
        pinned_nodes--;
}

size_t stacks_memory(void)
{
    return live_nodes * NODE_BYTES;
}

void stack_keep(StackId stack)
{
    LOCK_SCOPE(&mutex);
    for (; stack != NO_STACK && (*keepers_of(stack))++ == 0; stack = node_at(stack)->caller) {
        frame_keep(node_at(stack)->frame);
        kept_nodes++;
    }
}

void stack_unkeep(StackId stack)
{
    LOCK_SCOPE(&mutex);
    for (; stack != NO_STACK && --*keepers_of(stack) == 0; stack = node_at(stack)->caller) {
        frame_unkeep(node_at(stack)->frame);
        kept_nodes--;
    }
}

size_t stacks_kept_memory(void)
{
    return kept_nodes * NODE_BYTES;
}
