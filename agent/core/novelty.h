/* novelty.h: notices samples of a shape that has not been seen before. The sidecar can name those only while the JVM
 * and its code are still there, so they are read soon. It has the others' frames in its caches, and they can wait.
 * Threads: any; the first two functions are signal-safe.
 * Memory: 8 KiB. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* It also asks for the cold memory that noting the shape will need. */
uint32_t novelty_shape_sigsafe(uint64_t stack_bytes, uint64_t place);
void novelty_note_sigsafe(uint32_t shape);
/* Whether there was any since the last call. */
bool novelty_take(void);
void novelty_forget(void);
