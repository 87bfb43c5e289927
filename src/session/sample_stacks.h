/* sample_stacks.h: gives a sample its stack, with the leaf that its event has.
 * Ownership: it borrows the walker and the JVM, and holds the frames of classes. The caller holds what is returned.
 * Threads: the JVM's.
 * Memory: 4,096 frames of classes. */
#pragma once
#include "hotspot/objects.h"
#include "session/parsed_sample.h"
#include "unwind/walker.h"

/* Starts as all zeros, but for the first two. */
typedef struct {
    Walker *walker;
    Hotspot *vm;
    GHashTable *class_frames;
    ClassEncoding encoding;
    bool knows_encoding;
} SampleStacks;

void sample_stacks_clear(SampleStacks *stacks);
/* A pinned thread's has the leaf [pinned by METHOD]. With an object's header, this also sets the sample's count. */
WalkResult sample_stacks_walk(SampleStacks *stacks, ParsedSample *parsed);
Frame *sample_stacks_class_of_header(SampleStacks *stacks, const uint64_t header[OBJECT_HEADER_WORDS]); /* borrowed */
/* Takes the stack of a thread that makes an exception, and returns it as of the call of the constructor. */
StackId sample_stacks_of_exception(StackId stack);
/* The stack of a wall sample, as that of its wait for a lock. */
StackId sample_stacks_of_wait(SampleStacks *stacks, const ParsedSample *parsed, StackId stack);
