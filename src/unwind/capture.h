/* capture.h: a thread's registers and stack bytes, as the agent copied them. A Capture borrows its bytes from a
 * record of the frame buffer, for one walk. */
#pragma once
#include "agent/protocol.h"

#include <stdbool.h>
#include <string.h>

enum { SEGMENT_COUNT = 2 };

typedef struct {
    uint64_t address, bytes;
    const uint8_t *data;
} CopiedSegment;

typedef struct {
    int64_t time;
    bool has_registers, in_java, cut;
    bool only_sp_and_pc; /* of a thread that waits in native code */
    bool is_unmounted, is_pinned;
    uint64_t registers[REGISTER_LIMIT];
    FrameAnchor anchor;
    CopiedSegment segments[SEGMENT_COUNT];
    const uint8_t *kernel_frames, *chunks; /* each of the second follows its ChunkHeader */
    uint32_t kernel_frame_count, chunk_bytes;
} Capture;

static inline bool capture_word(const Capture *capture, uint64_t address, uint64_t *word)
{
    for (const CopiedSegment *segment = capture->segments; segment < capture->segments + SEGMENT_COUNT; segment++) {
        uint64_t offset = address - segment->address;
        if (segment->bytes >= sizeof *word && offset <= segment->bytes - sizeof *word) {
            memcpy(word, segment->data + offset, sizeof *word);
            return true;
        }
    }
    return false;
}

static inline uint64_t capture_word_or_zero(const Capture *capture, uint64_t address)
{
    uint64_t word = 0;
    capture_word(capture, address, &word);
    return word;
}

/* Whether the stack plausibly has that address, and the copy ended before it. */
static inline bool capture_ends_before(const Capture *capture, uint64_t address)
{
    enum { LARGEST_FRAME = 1 << 20 };
    const CopiedSegment *last = &capture->segments[capture->segments[1].bytes > 0];
    return capture->cut && address + sizeof(uint64_t) - 1 - (last->address + last->bytes) < LARGEST_FRAME;
}
