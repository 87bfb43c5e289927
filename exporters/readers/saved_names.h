/* saved_names.h: gives the frames of saved files the names and kinds that the sidecar gives, so that they compare.
 * Ownership: the caller frees a name, and holds a frame.
 * Threads: any; it keeps no state. */
#pragma once

#include "model/frame.h"

/* For formats that have no kinds of frame. */
FrameKind saved_kind(const char *name, const char *file);
/* From a class as a file has it: with dots or slashes, as a signature, or with the address of a hidden one. */
char *saved_class_name(const char *written);
/* A frame that is not Java's. The path of a library stands for a function in it that has no symbol. */
Frame *saved_native_frame(const char *name, FrameKind kind);
