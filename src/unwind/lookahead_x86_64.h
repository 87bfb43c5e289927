/* lookahead_x86_64.h: how far below its frame a compiled method has moved the stack pointer.
 * Barriers, slow paths and intrinsics push registers, and nothing records that. But every path from
 * such a place takes them off again before it returns or calls Java code, so the code ahead tells. */
#pragma once
#include "hotspot/hotspot.h"

/* 0 also if the frame is not whole, or if the code ahead does not tell. */
uint32_t bytes_below_frame(Hotspot *vm, const Blob *blob, uint64_t pc);
