/* novelty.h: notices samples of a shape that has not been seen before. The sidecar can name those only while the JVM
 * and its code are still there, so they are read soon. It has the others' frames in its caches, and they can wait.
 * A busy service never runs out of new shapes, though nearly all are of known code. So after a burst they are read at
 * longer gaps.
 * Threads: any that has entered; the first two functions are signal-safe.
 * Memory: 8 KiB. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* It also asks for the cold memory that noting the shape will need. */
uint32_t novelty_shape_sigsafe(uint64_t stack_bytes, uint64_t place);
/* Once the sample has its record. */
void novelty_note_sigsafe(uint32_t shape);
/* Whether the reader is to be woken for one now. */
bool novelty_take(uint64_t now);
bool novelty_is_constant(uint64_t now);
void novelty_forget(void);
