#include "model/label_set.h"

#include "base/text.h"

static const char none[] = "";

/* A label's frame has the value as its name, and the label as its line. */
LabelSet label_set_of(const char *const values[LABEL_LIMIT])
{
    Frame *frames[LABEL_LIMIT];
    size_t count = 0;
    for (Label label = LABEL_LIMIT; label-- > 0;)
        if (values[label] && *values[label])
            frames[count++] = frame_intern(values[label], "", (uint16_t)label, FRAME_LABEL);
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
            return stack_leaf(set)->name;
    return none;
}

void label_set_list(LabelSet set, const char *values[LABEL_LIMIT])
{
    for (Label label = 0; label < LABEL_LIMIT; label++)
        values[label] = none;
    for (; set != NO_LABELS; set = stack_caller(set))
        values[stack_leaf(set)->line] = stack_leaf(set)->name;
}
