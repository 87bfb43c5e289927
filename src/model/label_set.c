#include "model/label_set.h"

#include "base/text.h"

static const char none[] = "";

/* A label's frame has the value as its name, and the label as its line. */
Frame *label_create(Label label, const char *value)
{
    return frame_intern(value, "", (uint16_t)label, FRAME_LABEL);
}

Frame *label_create_provisional(Label label, const char *value)
{
    static _Atomic uint64_t serial;
    char unique[24];
    g_snprintf(unique, sizeof unique, "%" G_GINT64_MODIFIER "x", ++serial);
    return frame_intern(value, unique, (uint16_t)label, FRAME_LABEL);
}

void label_set_successor(Frame *provisional, Frame *successor)
{
    provisional->successor = frame_hold(successor);
}

LabelSet label_set_join(LabelSet set, Frame *label)
{
    return label ? stack_extend(set, label) : stack_hold(set);
}

static const char *value_of(const Frame *label)
{
    while (label->successor)
        label = label->successor;
    return label->name;
}

LabelSet label_set_of(const char *const values[LABEL_LIMIT])
{
    Frame *frames[LABEL_LIMIT];
    size_t count = 0;
    for (Label label = LABEL_LIMIT; label-- > 0;)
        if (values[label] && *values[label])
            frames[count++] = label_create(label, values[label]);
    LabelSet set = stack_intern(frames, count);
    while (count > 0)
        frame_release(frames[--count]);
    return set;
}

LabelSet label_set_with(LabelSet set, Label label, const char *value)
{
    const char *values[LABEL_LIMIT];
    label_set_list(set, values);
    values[label] = value;
    return label_set_of(values);
}

LabelSet label_set_folded(LabelSet set)
{
    const char *values[LABEL_LIMIT];
    char *folded[LABEL_LIMIT] = { NULL };
    label_set_list(set, values);
    for (Label label = 0; label < LABEL_LIMIT; label++)
        if (label_types[label].folds_digits)
            values[label] = folded[label] = text_fold_digits(values[label]);
    LabelSet result = label_set_of(values);
    for (Label label = 0; label < LABEL_LIMIT; label++)
        g_free(folded[label]);
    return result;
}

const char *label_set_get(LabelSet set, Label label)
{
    for (; set != NO_LABELS; set = stack_caller(set))
        if (stack_leaf(set)->line == label)
            return value_of(stack_leaf(set));
    return none;
}

void label_set_list(LabelSet set, const char *values[LABEL_LIMIT])
{
    for (Label label = 0; label < LABEL_LIMIT; label++)
        values[label] = none;
    for (; set != NO_LABELS; set = stack_caller(set))
        values[stack_leaf(set)->line] = value_of(stack_leaf(set));
}
