#include "exporters/formats/line_table.h"

/* With its entry in the table of positions. */
enum { LINE_BYTES = sizeof(LineSum) + 32 };

GArray *line_table_create(const Profile *profile)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(LineSum));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (guint row = 0; row < profile->rows->len && allowance_holds(profile->options.allowance); row++) {
        Estimate own = profile_estimate(profile, profile_row(profile, row));
        for (StackId stack = profile_row(profile, row)->stack; stack != NO_STACK; stack = stack_caller(stack)) {
            const Frame *frame = stack_leaf(stack);
            if (!frame_is_java(frame))
                continue;
            guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, GSIZE_TO_POINTER(frame->identity)));
            if (position == 0) {
                allowance_take(profile->options.allowance, LINE_BYTES);
                position = g_array_append_vals(lines, &(LineSum){ frame, .last_row = G_MAXUINT }, 1)->len;
                g_hash_table_insert(positions, GSIZE_TO_POINTER(frame->identity), GUINT_TO_POINTER(position));
            }
            LineSum *line = &g_array_index(lines, LineSum, position - 1);
            if (line->last_row != row)
                estimate_add(&line->total, &own);
            line->last_row = row;
        }
    }
    return lines;
}
