#include "session/label_area.h"

#include "agent/protocol.h"
#include "base/text.h"

#include <string.h>

/* Each of these would make a label set of its own, so they are kept beside a sample's time. */
static const struct {
    const char *key;
    size_t offset, bytes;
} id_types[] = {
    { VIRTUAL_ID_KEY, offsetof(SampleIds, virtual_thread), sizeof(uint64_t) },
};

/* NULL if it cannot be a label's value. */
static char *value_as_text(LabelHeader header, const uint8_t *value)
{
    uint64_t number;
    if (header.type == LABEL_VALUE_TEXT)
        return text_from_java((const char *)value, strnlen((const char *)value, header.value_bytes));
    if (header.type != LABEL_VALUE_NUMBER || header.value_bytes != sizeof number)
        return NULL;
    memcpy(&number, value, sizeof number);
    return g_strdup_printf("%" G_GUINT64_FORMAT, number);
}

/* Most virtual threads have no name, and a collection can hide one. The id comes first. */
static char *name_or_id(LabelReader *reader, const KnownLabels *known, char *name)
{
    uint64_t id = known->ids.virtual_thread;
    KnownName *last = &reader->names[id % KNOWN_NAMES];
    if (name && *name) {
        g_free(last->name);
        *last = (KnownName){ id, g_strdup(name) };
        return name;
    }
    g_free(name);
    return id == 0          ? g_strdup("virtual")
           : last->id == id ? g_strdup(last->name)
                            : g_strdup_printf("virtual #%" G_GUINT64_FORMAT, id);
}

static void read_label(LabelReader *reader, KnownLabels *known, LabelHeader header, const uint8_t *key_and_value)
{
    g_autofree char *key = g_strndup((const char *)key_and_value, header.key_bytes);
    const uint8_t *value = key_and_value + header.key_bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(id_types); i++) {
        if (strcmp(key, id_types[i].key) != 0)
            continue;
        known->is_virtual = true;
        if (header.type == LABEL_VALUE_NUMBER && header.value_bytes == id_types[i].bytes)
            memcpy((char *)&known->ids + id_types[i].offset, value, header.value_bytes);
        return;
    }
    Label label = label_find(key);
    /* The sidecar itself gives those that have a fixed set of values, the internal ones, and the endpoint. */
    if (label == NO_LABEL || label == LABEL_ENDPOINT || label_types[label].values || label_types[label].is_internal)
        return;
    g_autofree char *text = value_as_text(header, value);
    text = label == LABEL_THREAD_NAME && known->is_virtual ? name_or_id(reader, known, text) : text;
    LabelSet before = known->labels;
    known->labels = label_set_with(before, label, text);
    stack_release(before);
}

static void forget(KnownLabels *known)
{
    g_free(known->area);
    stack_release(known->labels);
    *known = (KnownLabels){ 0 };
}

const KnownLabels *label_area_read(LabelReader *reader, uint32_t thread_key, const uint8_t *area, size_t bytes)
{
    KnownLabels *known = &reader->known[thread_key_slot(thread_key) % KNOWN_THREADS];
    if (known->bytes == bytes && (bytes == 0 || memcmp(known->area, area, bytes) == 0))
        return known;
    forget(known);
    known->area = g_memdup2(area, bytes);
    known->bytes = bytes;
    LabelHeader header;
    for (size_t at = 0; bytes - at >= sizeof header; at += (size_t)header.key_bytes + header.value_bytes) {
        memcpy(&header, known->area + at, sizeof header);
        at += sizeof header;
        if ((size_t)header.key_bytes + header.value_bytes > bytes - at)
            break;
        read_label(reader, known, header, known->area + at);
    }
    return known;
}

void label_reader_clear(LabelReader *reader)
{
    for (int i = 0; i < KNOWN_THREADS; i++)
        forget(&reader->known[i]);
    for (int i = 0; i < KNOWN_NAMES; i++)
        g_free(reader->names[i].name);
}
