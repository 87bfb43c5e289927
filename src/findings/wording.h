/* wording.h: the parts that the findings' sentences share. Pure functions. */
#pragma once
#include "findings/stretch.h"

void append_amount(GString *out, const char *unit, double amount);
void append_share(GString *out, const Leader *leader); /* with its margin, unless that rounds to nothing */
/* Where in the application a stack is: its innermost own frame, and up to two own callers. Returns that frame's name.
 */
const char *append_code(GString *out, StackId stack);
GString *sentence_for(const Stretch *stretch); /* begins one with how long that has lasted */
/* Names the endpoint that has most of the stretch's samples, if one has. */
void append_endpoint(GString *out, const Examination *examination, const Stretch *stretch, EventSet events,
                     KeyOf *key_of);
char *sentence_end(GString *out); /* takes it */
