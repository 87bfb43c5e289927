#include "model/waits.h"

LabelSet waits_label(const Sample *sample)
{
    guint class = MIN(g_bit_storage((gulong)(sample->weight / MAX(sample->count, 1))), WAIT_CLASSES - 1);
    return label_set_with(sample->labels, LABEL_WAIT_CLASS,
                          (char[]){ (char)('0' + class / 10), (char)('0' + class % 10), 0 });
}

WaitHistograms wait_histograms_create(void)
{
    return (WaitHistograms){ g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             g_hash_table_new_full(NULL, NULL, NULL, g_free) };
}

void wait_histograms_clear(WaitHistograms *histograms)
{
    g_hash_table_unref(histograms->by_class);
    g_hash_table_unref(histograms->by_thread);
}

static void add_waits(GHashTable *by_name, const char *name, guint64 class, const Sample *sample)
{
    Waits *waits = g_hash_table_lookup(by_name, name);
    if (!waits)
        g_hash_table_insert(by_name, (void *)(uintptr_t)name, waits = g_new0(Waits, 1));
    waits->counts[class] = add_saturating(waits->counts[class], sample->count);
    waits->delay = add_saturating(waits->delay, sample->weight);
}

void wait_histograms_add(WaitHistograms *histograms, const Sample *sample, const char *thread)
{
    guint64 class;
    if (!g_ascii_string_to_unsigned(label_set_get(sample->labels, LABEL_WAIT_CLASS), 10, 0, WAIT_CLASSES - 1, &class,
                                    NULL))
        return;
    add_waits(histograms->by_class, stack_leaf(sample->stack)->name, class, sample);
    add_waits(histograms->by_thread, thread, class, sample);
}
