#include "findings/wording.h"

#include "exporters/formats/report_text.h"
#include "model/own_code.h"

#include <string.h>

enum { NAMED_CALLERS = 2 };

void append_amount(GString *out, const char *unit, double amount)
{
    g_autofree char *text = report_amount(unit, (int64_t)CLAMP(amount, 0, (double)(INT64_MAX / 2)));
    g_string_append(out, text);
}

void append_share(GString *out, const Leader *leader)
{
    g_string_append_printf(out, "%.0f", 100 * leader->share);
    if (100 * leader->margin > 0.5)
        g_string_append_printf(out, " ± %.0f", 100 * leader->margin);
    g_string_append_c(out, '%');
}

const char *append_code(GString *out, StackId stack)
{
    StackId code = stack_to_code(stack);
    g_autofree char *place = report_frame(stack_leaf(code));
    g_string_append(out, place);
    const char *last = stack_leaf(code)->name;
    int named = 0;
    for (StackId node = stack_caller(code); node != NO_STACK && named < NAMED_CALLERS; node = stack_caller(node)) {
        const Frame *frame = stack_leaf(node);
        if (frame->name == last || !frame_is_own(frame) || strstr(frame->name, ".lambda$"))
            continue;
        g_string_append_printf(out, "%s%s", named++ ? " and " : ", under ", last = frame->name);
    }
    return stack_leaf(code)->name;
}

GString *sentence_for(const Stretch *stretch)
{
    GString *out = g_string_new("For ");
    append_amount(out, "nanoseconds", (double)(stretch->to - stretch->from));
    return g_string_append(out, ", ");
}

void append_endpoint(GString *out, const Examination *examination, const Stretch *stretch, EventSet events,
                     KeyOf *key_of)
{
    Leader leader = stretch_leader(examination, stretch, events, key_of, key_of_endpoint);
    if (leader.sample && *key_of_endpoint(leader.sample) && leader.share > 0.5)
        g_string_append_printf(out, ", mostly for %s", key_of_endpoint(leader.sample));
}

char *sentence_end(GString *out)
{
    return g_string_free(g_string_append_c(out, '.'), FALSE);
}
