/* own_code.h: tells the application's code from that of the JDK and of common libraries, by its package. It only
 * chooses what a report names first, and changes no number. Pure functions. */
#pragma once
#include "model/stack.h"

bool frame_is_of_jdk(const Frame *frame);
bool frame_is_own(const Frame *frame);
/* The part of a stack that ends in its innermost own frame. Failing that, in its innermost frame that is not the JDK's,
 * or else that is no class. */
StackId stack_to_code(StackId stack);
