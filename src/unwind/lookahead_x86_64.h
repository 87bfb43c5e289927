/* lookahead_x86_64.h: what the code ahead tells of a frame that nothing records. Barriers, slow paths, intrinsics
 * and stubs push registers. But every path from such a place takes them off again before it returns or calls Java
 * code. It runs on the JVM's thread. What it remembers is kept in the blob's sites. */
#pragma once
#include "unwind/top_frame.h"

/* How far below its frame a compiled method has moved the stack pointer.
 * 0 also if the frame is not whole, or if the code ahead does not tell. */
uint32_t bytes_below_frame(Hotspot *vm, Blob *blob, uint64_t pc);
/* Where a stub will return to. The pc is 0 if the stub has yet to store it. Fails if the code ahead does not tell. */
bool lookahead_find_stubs_caller(const Top *top, Blob *blob, Cursor *caller);
