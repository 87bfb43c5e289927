#include "session/endpoint_counts.h"

#include "model/request_counts.h"
#include "session/open_span.h"

#include <string.h>

enum { READ_AT_ONCE = 32 };

typedef struct {
    LabelSet label;
    uint32_t requests[LATENCY_CLASSES];
} KnownEndpoint;

static void destroy_known(void *known)
{
    stack_release(((KnownEndpoint *)known)->label);
    g_free(known);
}

static KnownEndpoint *known_at(EndpointCounts *counts, guint position, const Endpoint *endpoint)
{
    counts->known = counts->known ? counts->known : g_ptr_array_new_with_free_func(destroy_known);
    if (position == counts->known->len) {
        g_autofree char *name = position ? endpoint_from_java(endpoint->name, sizeof endpoint->name)
                                         : g_strdup(frame_mark(MARK_OTHER)->name);
        KnownEndpoint *known = g_new0(KnownEndpoint, 1);
        known->label = label_set_with(NO_LABELS, LABEL_ENDPOINT, name);
        g_ptr_array_add(counts->known, known);
    }
    return counts->known->pdata[position];
}

static void add_new(KnownEndpoint *known, const Endpoint *endpoint, int64_t time, Recording *recording)
{
    for (uint32_t class = 0; class < LATENCY_CLASSES; class ++) {
        uint32_t added = endpoint->requests[class] - known->requests[class];
        if (added == 0)
            continue;
        known->requests[class] += added;
        Sample sample = request_counts_sample(known->label, class, added);
        recording_add(recording, time, time, &sample, NULL);
        stack_release(sample.stack);
    }
}

void endpoint_counts_read(EndpointCounts *counts, Memory *memory, const FrameBufferControl *control, int64_t now,
                          Recording *recording)
{
    int64_t time = counts->read_at ? counts->read_at + (now - counts->read_at) / 2 : now - 1;
    uint64_t address = control->endpoints, named = 0;
    counts->read_at = now;
    if (!address || !memory_read_afresh(memory, address + offsetof(Endpoints, named), &named, sizeof named))
        return;
    guint count = 1 + (guint)MIN(named, ENDPOINT_LIMIT);
    g_autofree Endpoint *copies = g_new(Endpoint, MIN(count, READ_AT_ONCE));
    for (guint first = 0; first < count; first += READ_AT_ONCE) {
        guint length = MIN(count - first, READ_AT_ONCE);
        /* An agent that has given us up clears the counts. */
        if (!memory_read_afresh(memory, address + offsetof(Endpoints, list) + first * sizeof *copies, copies,
                                length * sizeof *copies) ||
            !control->endpoints)
            return;
        for (guint i = 0; i < length; i++)
            add_new(known_at(counts, first + i, &copies[i]), &copies[i], time, recording);
    }
}

void endpoint_counts_clear(EndpointCounts *counts)
{
    g_clear_pointer(&counts->known, g_ptr_array_unref);
}
