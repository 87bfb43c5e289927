/* label_set.h: each distinct set of labels exists once in the process. It is a chain in the tree of stacks, with a
 * frame for each label, so it is held, released, kept and counted as a stack is. Threads: any. */
#pragma once
#include "config/labels.h"
#include "model/stack.h"

typedef StackId LabelSet;
enum { NO_LABELS = NO_STACK };

/* A value that is NULL or empty stands for none. The caller holds what these return. */
LabelSet label_set_of(const char *const values[LABEL_LIMIT]);
LabelSet label_set_with(LabelSet set, Label label, const char *value);
LabelSet label_set_folded(LabelSet set); /* see LabelType.folds_digits */

/* One label alone, which the caller holds. A value that is learnt late starts as a provisional one: that is a label
 * like no other, and from when it has a successor, every set that has it gives the successor's value. */
Frame *label_create(Label label, const char *value);
Frame *label_create_provisional(Label label, const char *value);
void label_set_successor(Frame *provisional, Frame *successor); /* once */
LabelSet label_set_join(LabelSet set, Frame *label); /* to a set that lacks it; with NULL it is the same set */

/* "" for none. The texts live as long as the set, and equal ones have equal addresses. */
const char *label_set_get(LabelSet set, Label label);
void label_set_list(LabelSet set, const char *values[LABEL_LIMIT]);
