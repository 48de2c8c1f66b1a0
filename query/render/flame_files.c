/* A flame graph as a file of HTML or SVG. Both embed the same style, data and script. */
#include <stdio.h>

#include "base/escape.h"
#include "embedded.h"
#include "query/render/flame.h"

/* The still picture, in pixels. Its font is monospaced, so that names can be cut to fit without measuring them. */
enum { PICTURE_WIDTH = 1200, MARGIN = 10, HEAD_HEIGHT = 52, FOOT_HEIGHT = 28, ROW_HEIGHT = 18 };
enum { TEXT_INDENT = 3, TEXT_BASELINE = 12, FEWEST_CHARACTERS = 4, SWATCH_WIDTH = 14 };
static const double character_width = 6.7, narrowest_box = 1.5;

static void write_element(struct pdb_out *out, const char *start, struct pdb_str text, const char *end)
{
    pdb_out_text(out, start);
    pdb_escape_html(out, text);
    pdb_out_text(out, end);
}

/** XML needs the text of a script between `open` and `close`; HTML needs nothing. */
static void write_scripts(const struct pdb_flame *flame, const char *open, const char *close, struct pdb_out *out)
{
    pdb_out_printf(out, "<script id=\"flame-data\" type=\"application/json\">%s", open);
    pdb_flame_write_json(flame, out);
    pdb_out_printf(out, "%s</script>\n<script>%s\n", close, open);
    pdb_out_text(out, pdb_flame_model_js);
    pdb_out_text(out, pdb_flame_viewer_js);
    pdb_out_text(out, pdb_flame_file_js);
    pdb_out_printf(out, "%s</script>\n", close);
}

void pdb_flame_write_html(const struct pdb_flame *flame, struct pdb_out *out)
{
    pdb_out_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    write_element(out, "<title>", flame->title, "</title>\n");
    pdb_out_printf(out, "<style>\n%s</style>\n</head>\n<body class=\"flame-page\">\n", pdb_flame_css);
    pdb_out_text(out, "<noscript>This flame graph needs JavaScript. One written as SVG does not.</noscript>\n");
    write_scripts(flame, "", "", out);
    pdb_out_text(out, "</body>\n</html>\n");
}

/** A box of the picture. */
struct place {
    const struct pdb_flame_box *box;
    double left, width;
    double drawn, rest; /* The widths of its children that are drawn, and of those that are not. */
};
typedef PDB_VEC(struct place) place_list;

static struct pdb_error *lay_out(struct pdb_arena *arena, const struct pdb_flame_tree *tree, place_list *places)
{
    const struct pdb_flame_box *root = tree->boxes.items;
    if (!root->width)
        return NULL;
    double scale = (PICTURE_WIDTH - 2 * MARGIN) / (double)root->width;
    PDB_VEC(size_t) path = {0}; /* The places of the box at hand's ancestors, as far as they are drawn. */
    for (const struct pdb_flame_box *box = root; box < root + tree->boxes.len; box++) {
        if (box->depth > path.len)
            continue;
        path.len = box->depth;
        struct place place = {box, MARGIN, (double)box->width * scale, 0, (double)box->left_out * scale};
        if (path.len) {
            struct place *parent = &places->items[path.items[path.len - 1]];
            if (place.width < narrowest_box) {
                parent->rest += place.width;
                continue;
            }
            place.left = parent->left + parent->drawn;
            parent->drawn += place.width;
        }
        PDB_TRY(PDB_VEC_PUSH(arena, &path, places->len));
        PDB_TRY(PDB_VEC_PUSH(arena, places, place));
    }
    return NULL;
}

/** Writes as much of a name as fits in so many characters. One from U+2E80 on, such as Chinese, takes two. */
static void write_fitted(struct pdb_out *out, struct pdb_str name, size_t room)
{
    size_t cut = 0, used = 0;
    for (size_t at = 0; at < name.len && used <= room;) {
        uint32_t code_point = 0;
        size_t len = pdb_utf8_decode(pdb_str_slice(name, at, name.len), &code_point), end = at + PDB_MAX(len, 1);
        used += len && code_point >= 0x2e80 ? 2 : pdb_text_width(pdb_str_slice(name, at, end));
        at = end;
        if (used < room)
            cut = at;
    }
    pdb_escape_html(out, used <= room ? name : pdb_str_slice(name, 0, cut));
    pdb_out_text(out, used <= room ? "" : "…");
}

static void write_box(const char *class, const struct pdb_flame_name *name, double left, unsigned row, double width,
                      struct pdb_out *out)
{
    unsigned top = HEAD_HEIGHT + row * ROW_HEIGHT;
    pdb_out_printf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" rx=\"2\"/>", class, left,
                   top, width - (width > 3 ? 1 : 0.5), ROW_HEIGHT - 1);
    size_t room = (size_t)PDB_MAX((width - 2 * TEXT_INDENT) / character_width, 0);
    if (room < FEWEST_CHARACTERS || !name)
        return;
    pdb_out_printf(out, "<text x=\"%.1f\" y=\"%u\">", left + TEXT_INDENT, top + TEXT_BASELINE);
    write_fitted(out, pdb_str_slice(name->brief, name->brief.len > room ? name->prefix : 0, name->brief.len), room);
    pdb_out_text(out, "</text>");
}

static struct pdb_error *write_place(const struct pdb_flame *flame, const struct place *place, struct pdb_out *out)
{
    const struct pdb_flame_name *name = &flame->names.items[place->box->name];
    struct pdb_str cost;
    PDB_TRY(pdb_flame_describe(flame, place->box, &cost));
    write_element(out, "<g><title>", name->full, ": ");
    write_element(out, "", cost, "</title>");
    char class[16];
    snprintf(class, sizeof class, "c%u", pdb_flame_color(flame, place->box));
    write_box(class, name, place->left, place->box->depth, place->width, out);
    pdb_out_text(out, "</g>\n");

    const struct pdb_flame_name rest = {.brief = PDB_STR("(more frames)")};
    bool has_room = place->rest > (double)(rest.brief.len + 1) * character_width;
    if (place->rest >= narrowest_box)
        write_box("flame-rest", has_room ? &rest : NULL, place->left + place->drawn, place->box->depth + 1, place->rest,
                  out);
    return NULL;
}

static void write_color_key(struct pdb_out *out)
{
    int right = PICTURE_WIDTH - MARGIN - 36, left = right - PDB_FLAME_CHANGE_COLORS * SWATCH_WIDTH;
    pdb_out_printf(out, "<text x=\"%d\" y=\"22\" text-anchor=\"end\">less</text>", left - 5);
    for (int i = 0; i < PDB_FLAME_CHANGE_COLORS; i++)
        pdb_out_printf(out, "<rect class=\"c%d\" x=\"%d\" y=\"12\" width=\"%d\" height=\"12\"/>",
                       PDB_FLAME_PACKAGE_COLORS + i, left + i * SWATCH_WIDTH, SWATCH_WIDTH);
    pdb_out_printf(out, "<text x=\"%d\" y=\"22\">more</text>\n", right + 5);
}

static void write_captions(const struct pdb_flame *flame, bool has_rest, unsigned height, struct pdb_out *out)
{
    pdb_out_text(out, "<g font-family=\"sans-serif\" font-size=\"12\" fill=\"#5c6570\">\n");
    pdb_out_printf(out, "<text x=\"%d\" y=\"22\" font-size=\"15\" font-weight=\"bold\" fill=\"#1c2128\">", MARGIN);
    write_element(out, "", flame->title, flame->first_view == PDB_FLAME_INVERTED ? " (inverted)" : "");
    pdb_out_printf(out, "</text>\n<text x=\"%d\" y=\"40\">", MARGIN);
    write_element(out, "", flame->summary, "</text>\n");
    if (flame->shows_change)
        write_color_key(out);
    pdb_out_printf(out, "<text x=\"%d\" y=\"%u\">", MARGIN, height - MARGIN);
    write_element(out, has_rest ? "Pale boxes stand for frames that are not drawn. " : "",
                  flame->notes[flame->first_view], "</text>\n</g>\n");
}

struct pdb_error *pdb_flame_write_svg(const struct pdb_flame *flame, struct pdb_out *out)
{
    place_list places = {0};
    PDB_TRY(lay_out(flame->report.context->arena, &flame->trees[flame->first_view], &places));
    unsigned rows = 0;
    bool has_rest = false;
    for (size_t i = 0; i < places.len; i++) {
        unsigned rest_rows = places.items[i].rest >= narrowest_box;
        rows = PDB_MAX(rows, places.items[i].box->depth + 1 + rest_rows);
        has_rest |= rest_rows;
    }
    unsigned height = HEAD_HEIGHT + rows * ROW_HEIGHT + FOOT_HEIGHT;

    pdb_out_printf(out,
                   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n",
                   PICTURE_WIDTH, height, PICTURE_WIDTH, height);
    write_element(out, "<title>", flame->title, "</title>\n");
    pdb_out_printf(out, "<style type=\"text/css\"><![CDATA[\n%s]]></style>\n", pdb_flame_css);
    pdb_out_text(out, "<g id=\"flame-picture\" font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" "
                      "font-size=\"11\" fill=\"#14171a\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
    write_captions(flame, has_rest, height, out);
    for (size_t i = 0; i < places.len; i++)
        PDB_TRY(write_place(flame, &places.items[i], out));
    pdb_out_text(out, "</g>\n");
    write_scripts(flame, "<![CDATA[", "]]>", out);
    pdb_out_text(out, "</svg>\n");
    return NULL;
}
