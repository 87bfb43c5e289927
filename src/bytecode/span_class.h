/* span_class.h: the class that tells the agent of spans, SidelightSpans1.java, and the calls of it that make a method a
 * request. Pure functions. */
#pragma once

#include "bytecode/rewriter.h"

#define SPAN_CLASS "java/lang/SidelightSpans1"

GBytes *span_class_file(bool modular); /* as probe_class_file() */
/* It borrows the endpoint, which is encoded as in a class file. */
Insertion span_class_insertion(const char *endpoint);
