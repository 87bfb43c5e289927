#include "model/request_counts.h"

Sample request_counts_sample(LabelSet endpoint, uint32_t latency_class, int64_t count)
{
    Frame *frame = frame_intern("[request]", "", (uint16_t)latency_class, FRAME_MARK);
    Sample sample = { stack_intern(&frame, 1), endpoint, EVENT_SPANS, count };
    frame_release(frame);
    return sample;
}

void request_counts_add(RequestCounts *counts, const Sample *sample)
{
    int64_t *own = &counts->by_class[MIN(stack_leaf(sample->stack)->line, LATENCY_CLASSES - 1)];
    *own = add_saturating(*own, sample->count);
    counts->total = add_saturating(counts->total, sample->count);
}

/* Within a class, the durations are taken to be evenly spread. */
int64_t request_counts_quantile(const RequestCounts *counts, double share)
{
    double rank = CLAMP(share * (double)counts->total, 0.5, (double)counts->total - 0.5);
    uint32_t class = 0;
    for (; class + 1 < LATENCY_CLASSES && (counts->by_class[class] == 0 || rank > (double)counts->by_class[class]);
         class ++)
        rank -= (double)counts->by_class[class];
    double start = (double)latency_class_start(class), width = (double)latency_class_start(class + 1) - start;
    return (int64_t)(start + width * MIN(rank / (double)MAX(counts->by_class[class], 1), 1));
}
