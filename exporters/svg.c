/* A flame graph that shows with no script, and can be zoomed and searched where scripts run. */
#include "base/embedded.h"
#include "base/text.h"
#include "exporters/call_tree.h"
#include "exporters/formats.h"
#include "exporters/report_text.h"

#include <inttypes.h>
#include <string.h>

EMBEDDED(web_svg_script);

#define CHARACTER_WIDTH 7.25 /* of a monospaced font of 12 pixels */
#define USUAL_LEAST_WIDTH 0.25

enum { USUAL_WIDTH = 1200, USUAL_FRAME_HEIGHT = 16, SHORTEST_LABEL = 3 };
enum { MARGIN = 10, TOP = 56, BOTTOM = 28, LINE_HEIGHT = 15 };

typedef struct {
    const Profile *profile;
    const CallTree *tree;
    int64_t width, frame_height, top, height;
    double scale, least_width;
} Picture;

static void append_colour(GString *out, const Picture *picture, const Call *call)
{
    /* The hues are those of web/flame.js. */
    static const int hues[] = {
        [FRAME_INTERPRETED] = 120, [FRAME_COMPILED] = 120, [FRAME_INLINED] = 120, [FRAME_CLASS] = 185,
        [FRAME_NATIVE] = 0,        [FRAME_CPP] = 55,       [FRAME_STUB] = 0,      [FRAME_KERNEL] = 28
    };
    double change = (double)(call->total - call->base_total) / (double)MAX(MAX(call->total, call->base_total), 1);
    int shade = (int)(text_hash(0, call->name, strlen(call->name)) % 12);
    if (picture->profile->has_base)
        g_string_append_printf(out, "hsl(%d,85%%,%.0f%%)", change > 0 ? 0 : 215, 93 - 30 * ABS(change));
    else if (call->kind >= FRAME_MARK)
        g_string_append(out, "hsl(0,0%,80%)");
    else
        g_string_append_printf(out, "hsl(%d,%d%%,%d%%)", hues[call->kind], call->kind <= FRAME_CLASS ? 50 : 85,
                               62 + shade);
}

/* What follows the first package, class or namespace, if the name starts with one. */
static const char *inner_name(const char *name)
{
    const char *end = name + strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$");
    return end == name ? NULL : *end == '.' ? end + 1 : g_str_has_prefix(end, "::") ? end + 2 : NULL;
}

/* Drops the package, then the class, and only then the end of the method. */
static void append_label(GString *out, const char *name, double width)
{
    glong room = (glong)((width - 4) / CHARACTER_WIDTH), length = g_utf8_strlen(name, -1);
    if (room < SHORTEST_LABEL)
        return;
    for (const char *inner; length > room && (inner = inner_name(name)); name = inner)
        length -= inner - name;
    g_autofree char *shown = g_utf8_substring(name, 0, length > room ? room - 1 : length);
    text_append_markup(out, shown);
    g_string_append(out, length > room ? "\u2026" : "");
}

static void append_frame(GString *out, const Picture *picture, const Call *call, int64_t left)
{
    const Profile *profile = picture->profile;
    double x = MARGIN + (double)left * picture->scale, width = (double)call->total * picture->scale;
    int64_t rise = call->depth * picture->frame_height;
    int64_t y = profile->looks.reverse ? picture->top + rise : picture->height - BOTTOM - rise - picture->frame_height;
    g_autofree char *value = report_value(profile, call->total);
    g_autofree char *change = report_change(profile, call->total - call->base_total);
    g_string_append_printf(out, "<g data-left=\"%" PRId64 "\" data-total=\"%" PRId64 "\" data-depth=\"%u\"><title>",
                           left, call->total, call->depth);
    text_append_markup(out, call->name);
    g_string_append_printf(
        out,
        " (%s, %.2f%%%s%s)</title><rect x=\"%.2f\" y=\"%" PRId64 "\" width=\"%.2f\" height=\"%" PRId64 "\" fill=\"",
        value, percent_of(call->total, call_at(picture->tree, TREE_ROOT)->total), profile->has_base ? ", " : "",
        profile->has_base ? change : "", x, y, width, picture->frame_height - 1);
    append_colour(out, picture, call);
    g_string_append_printf(out, "\"/><text x=\"%.2f\" y=\"%" PRId64 "\">", x + 3, y + picture->frame_height / 2 + 4);
    append_label(out, call->name, width);
    g_string_append(out, "</text></g>\n");
}

static bool is_drawn(const Picture *picture, const Call *call)
{
    return call->depth == 0 || (call->total > 0 && (double)call->total * picture->scale >= picture->least_width);
}

static void append_frames(GString *out, const Picture *picture)
{
    g_autoptr(GArray) lefts = g_array_new(FALSE, TRUE, sizeof(int64_t)); /* where the next call of each depth starts */
    uint32_t at = TREE_ROOT;
    do {
        const Call *call = call_at(picture->tree, at);
        g_array_set_size(lefts, call->depth + 2);
        int64_t *left = &g_array_index(lefts, int64_t, call->depth);
        if (is_drawn(picture, call))
            append_frame(out, picture, call, *left);
        left[1] = *left;
        *left = add_saturating(*left, call->total);
        at = call_tree_next(picture->tree, at, is_drawn(picture, call));
    } while (at != NO_CALL && out->len <= TEXT_LIMIT);
}

/* SVG wraps no text, so this breaks it between words. Returns the number of lines. */
static int64_t append_note(GString *out, const char *note, int64_t width)
{
    g_auto(GStrv) words = g_strsplit(note, " ", -1);
    int64_t lines = 0, room = 0;
    for (char **word = words; *word; word++) {
        glong length = g_utf8_strlen(*word, -1);
        if (lines == 0 || length > room) {
            g_string_append_printf(out, "%s<tspan x=\"%d\" dy=\"%d\">", lines++ ? "</tspan>" : "", MARGIN, LINE_HEIGHT);
            room = (int64_t)((double)(width - 2 * MARGIN) / CHARACTER_WIDTH);
        }
        text_append_markup(out, *word);
        g_string_append_c(out, ' ');
        room -= length + 1;
    }
    g_string_append(out, lines ? "</tspan>" : "");
    return lines;
}

static void append_header(GString *out, const Picture *picture, const char *notes)
{
    g_autofree char *title = report_title(picture->profile);
    g_autofree char *time = report_time(picture->profile);
    g_string_append_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRId64
        "\" height=\"%" PRId64 "\" font-family=\"monospace\" font-size=\"12\">\n"
        "<style>#frames g,.button{cursor:pointer}.button{fill:#0b57d0}.found rect{fill:#e6f}</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text x=\"%d\" y=\"24\" font-size=\"17\">",
        picture->width, picture->height, MARGIN);
    text_append_markup(out, title);
    g_string_append_printf(out, "</text>\n<text x=\"%d\" y=\"42\" fill=\"#555\">%s%s", MARGIN, time, notes);
    g_string_append_printf(out,
                           "</text>\n<text id=\"search\" class=\"button\" tabindex=\"0\" x=\"%" PRId64
                           "\" y=\"24\" text-anchor=\"end\"></text>\n"
                           "<text id=\"details\" x=\"%d\" y=\"%" PRId64 "\"></text>\n",
                           picture->width - MARGIN, MARGIN, picture->height - MARGIN);
}

GBytes *svg_encode(const Profile *profile)
{
    const Looks *looks = &profile->looks;
    g_autoptr(CallTree) tree = call_tree_create(profile, looks->reverse);
    if (tree->too_large)
        return NULL;
    Picture picture = { profile,
                        tree,
                        looks->width ? looks->width : USUAL_WIDTH,
                        looks->frame_height ? looks->frame_height : USUAL_FRAME_HEIGHT,
                        .top = TOP,
                        .least_width = looks->least_width > 0 ? looks->least_width : USUAL_LEAST_WIDTH };
    picture.scale = (double)(picture.width - 2 * MARGIN) / (double)MAX(call_at(tree, TREE_ROOT)->total, 1);
    g_autoptr(GString) notes = g_string_new(NULL);
    for (guint i = 0; i < profile->comments->len; i++)
        picture.top += LINE_HEIGHT * append_note(notes, profile->comments->pdata[i], picture.width);
    for (guint i = 0; i < tree->calls->len; i++)
        if (is_drawn(&picture, call_at(tree, i)))
            picture.height =
                MAX(picture.height, picture.top + BOTTOM + (call_at(tree, i)->depth + 1) * picture.frame_height);
    GString *out = g_string_new(NULL);
    append_header(out, &picture, notes->str);
    append_frames(g_string_append(out, "<g id=\"frames\">\n"), &picture);
    g_string_append_printf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", web_svg_script);
    return format_finish_text(out);
}
