/* A flame graph that shows with no script, and can be zoomed and searched where scripts run. */
#include "base/embedded.h"
#include "base/text.h"
#include "exporters/formats/call_paths.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/report_text.h"

#include <inttypes.h>
#include <string.h>

EMBEDDED(web_svg_script);

#define CHARACTER_WIDTH 7.25 /* of a monospaced font of 12 pixels */
#define USUAL_LEAST_WIDTH 0.25

enum { USUAL_WIDTH = 1200, USUAL_FRAME_HEIGHT = 16, SHORTEST_LABEL = 3 };
enum { MARGIN = 10, NOTES_TOP = 27, TOP = 41, BOTTOM = 28, LINE_HEIGHT = 15 };

typedef struct {
    Call call;
    uint32_t depth;
    int64_t left, callees_width;
    Estimate total;
} Box;

typedef struct {
    const Profile *profile;
    const RenderOptions *options;
    GArray *boxes; /* those that are wide enough, each before its callees */
    int64_t total;
    int64_t width, frame_height, top, height;
    double scale, least_width;
} Picture;

static void append_colour(GString *out, const Picture *picture, const Box *box)
{
    const Call *call = &box->call;
    /* The hues are those of web/flame.js. */
    static const int hues[] = {
        [FRAME_INTERPRETED] = 120, [FRAME_COMPILED] = 120, [FRAME_INLINED] = 120, [FRAME_CLASS] = 185,
        [FRAME_NATIVE] = 0,        [FRAME_CPP] = 55,       [FRAME_STUB] = 0,      [FRAME_KERNEL] = 28
    };
    double change =
        (double)(box->total.value - box->total.base) / (double)MAX(MAX(box->total.value, box->total.base), 1);
    int shade = (int)(text_hash(0, call->name, strlen(call->name)) % 12);
    bool is_noise = !estimate_is_significant(&box->total, profile_base_coarseness(picture->profile));
    if (picture->profile->has_base)
        g_string_append_printf(out, "hsl(%d,%d%%,%.0f%%)", change > 0 ? 0 : 215, is_noise ? 0 : 85,
                               is_noise ? 87 : 93 - 30 * ABS(change));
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

static void append_box(GString *out, const Picture *picture, const Box *box)
{
    const Profile *profile = picture->profile;
    const Estimate *total = &box->total;
    double x = MARGIN + (double)box->left * picture->scale, width = (double)total->value * picture->scale;
    int64_t rise = box->depth * picture->frame_height;
    int64_t y =
        picture->options->reverse ? picture->top + rise : picture->height - BOTTOM - rise - picture->frame_height;
    g_autofree char *value = report_value(profile, total->value);
    g_autofree char *error = report_error(profile, total);
    g_autofree char *change = report_change(profile, total->value - total->base);
    g_string_append_printf(out, "<g data-left=\"%" PRId64 "\" data-total=\"%" PRId64 "\" data-depth=\"%u\"><title>",
                           box->left, total->value, box->depth);
    text_append_markup(out, box->call.name);
    g_string_append_printf(out, " (%s %s, %.2f%%", value, error, percent_of(total->value, picture->total));
    if (profile->has_base)
        g_string_append_printf(out, ", %s%s", change, report_noise_remark(profile, total));
    g_string_append_printf(out,
                           ")</title><rect x=\"%.2f\" y=\"%" PRId64 "\" width=\"%.2f\" height=\"%" PRId64 "\" fill=\"",
                           x, y, width, picture->frame_height - 1);
    append_colour(out, picture, box);
    g_string_append_printf(out, "\"/><text x=\"%.2f\" y=\"%" PRId64 "\">", x + 3, y + picture->frame_height / 2 + 4);
    append_label(out, box->call.name, width);
    g_string_append(out, "</text></g>\n");
}

static Box *open_box(const Picture *picture, const GArray *open, guint depth)
{
    return &g_array_index(picture->boxes, Box, g_array_index(open, guint, depth));
}

/* A box's width is known once its last callee has come. One that is too narrow then goes, with its callees. */
static void close_boxes(const Picture *picture, GArray *open, guint depth)
{
    for (; open->len > depth + 1; g_array_set_size(open, open->len - 1)) {
        Box *box = open_box(picture, open, open->len - 1), *caller = open_box(picture, open, open->len - 2);
        estimate_add(&caller->total, &box->total);
        caller->callees_width = add_saturating(caller->callees_width, box->total.value);
        if (box->total.value == 0 || (double)box->total.value * picture->scale < picture->least_width)
            g_array_set_size(picture->boxes, g_array_index(open, guint, open->len - 1));
    }
}

static void lay_out(const Picture *picture, CallPaths *paths, Body *body)
{
    g_autoptr(GArray) open = g_array_new(FALSE, TRUE, sizeof(guint)); /* for each depth, the position of its box */
    g_array_append_vals(picture->boxes, &(Box){ .call = { "all", FRAME_LABEL } }, 1);
    g_array_set_size(open, 1);
    size_t taken = 0;
    /* A box takes less memory than its text, so past this many the text will be refused. */
    for (guint i = 0; i < paths->paths->len && picture->boxes->len < body->limit / sizeof(Box) &&
                      allowance_cover(body->allowance, &taken, picture->boxes->len * sizeof(Box));
         i++) {
        close_boxes(picture, open, call_paths_open(paths, i));
        for (guint depth = open->len - 1; depth < paths->calls->len; depth++) {
            const Box *caller = open_box(picture, open, depth);
            Box box = { *call_at(paths, depth), depth + 1, add_saturating(caller->left, caller->callees_width) };
            g_array_append_val(open, picture->boxes->len);
            g_array_append_val(picture->boxes, box);
        }
        open_box(picture, open, open->len - 1)->total = call_path_at(paths, i)->self;
    }
    close_boxes(picture, open, 0);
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
    g_autofree char *title = report_title(picture->profile, picture->options);
    g_string_append_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRId64
        "\" height=\"%" PRId64 "\" font-family=\"monospace\" font-size=\"12\">\n"
        "<style>#frames g,.button{cursor:pointer}.button{fill:#0b57d0;stroke:#fff;stroke-width:10;"
        "stroke-linejoin:round;paint-order:stroke}.found rect{fill:#e6f}</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text x=\"%d\" y=\"24\" font-size=\"17\">",
        picture->width, picture->height, MARGIN);
    text_append_markup(out, title);
    g_string_append_printf(out, "</text>\n<text x=\"%d\" y=\"%d\" fill=\"#555\">%s", MARGIN, NOTES_TOP, notes);
    g_string_append_printf(out,
                           "</text>\n<text id=\"search\" class=\"button\" tabindex=\"0\" x=\"%" PRId64
                           "\" y=\"24\" text-anchor=\"end\"></text>\n"
                           "<text id=\"details\" x=\"%d\" y=\"%" PRId64 "\"></text>\n",
                           picture->width - MARGIN, MARGIN, picture->height - MARGIN);
}

void svg_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(Box));
    Picture picture = { profile,
                        options,
                        boxes,
                        profile_total(profile, profile->shown_column),
                        options->width ? options->width : USUAL_WIDTH,
                        options->frame_height ? options->frame_height : USUAL_FRAME_HEIGHT,
                        .top = TOP,
                        .least_width = options->least_width > 0 ? options->least_width : USUAL_LEAST_WIDTH };
    picture.scale = (double)(picture.width - 2 * MARGIN) / (double)MAX(picture.total, 1);
    g_autoptr(CallPaths) paths = call_paths_create(profile, options->reverse); /* the boxes borrow its names */
    lay_out(&picture, paths, body);
    g_autoptr(GString) notes = g_string_new(NULL);
    g_auto(GStrv) coverage = report_coverage(profile);
    for (char **sentence = coverage; *sentence; sentence++)
        picture.top += LINE_HEIGHT * append_note(notes, *sentence, picture.width);
    for (guint i = 0; i < profile->comments->len; i++)
        picture.top += LINE_HEIGHT * append_note(notes, profile->comments->pdata[i], picture.width);
    for (guint i = 0; i < boxes->len; i++)
        picture.height =
            MAX(picture.height, picture.top + BOTTOM + (g_array_index(boxes, Box, i).depth + 1) * picture.frame_height);
    append_header(body->text, &picture, notes->str);
    g_string_append(body->text, "<g id=\"frames\">\n");
    for (guint i = 0; i < boxes->len && body_has_room(body); i++)
        append_box(body->text, &picture, &g_array_index(boxes, Box, i));
    g_string_append_printf(body->text, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", web_svg_script);
}
