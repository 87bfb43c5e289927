/* parsed_sample.h: the parts of a sample's record. The JVM may have written anything. A ParsedSample borrows them from
 * the record. Pure functions. */
#pragma once
#include "config/labels.h"
#include "hotspot/layout.h"
#include "session/ring.h"
#include "unwind/capture.h"

typedef struct {
    SampleRecord fixed;
    Capture capture;
    ThreadState state;
    bool awaits_monitor;
    const char *class_name;
    const uint8_t *span, *labels;
} ParsedSample;

bool parsed_sample_read(ParsedSample *parsed, const Record *record, const Layout *layout);
