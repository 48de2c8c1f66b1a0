/* A flame graph as JSON. A view is written as columns, which take a third of the room of an object for each box. */
#include "query/render/flame.h"

static const char *const view_names[PDB_FLAME_VIEW_COUNT] = {"top_down", "inverted"};

/** Each unit in which a value may be printed, with its size in the metric's own: the viewer has no table of units. */
static void write_units(const struct pdb_report *report, struct pdb_json *json)
{
    struct pdb_str last = {0};
    pdb_json_array(json, "units");
    for (int exponent = -PDB_MAX_EXPONENT; exponent <= PDB_MAX_EXPONENT; exponent++) {
        double probe = pdb_sum_to_double(1, exponent);
        struct pdb_quantity shown = pdb_unit_convert(probe, report->metric->unit, report->unit);
        if (shown.value < 1 || (last.data && pdb_str_equal(shown.unit, last)))
            continue;
        last = shown.unit.data ? shown.unit : PDB_STR("");
        pdb_json_object(json, NULL);
        pdb_json_str(json, "symbol", shown.unit);
        pdb_json_double(json, "size", probe / shown.value);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

static void write_names(const struct pdb_flame *flame, struct pdb_json *json)
{
    const struct pdb_flame_name *names = flame->names.items;
    pdb_json_array(json, "names");
    for (size_t i = 0; i < flame->names.len; i++)
        pdb_json_str(json, NULL, names[i].full);
    pdb_json_end_array(json);
    pdb_json_array(json, "short_names");
    for (size_t i = 0; i < flame->names.len; i++)
        pdb_json_str(json, NULL, pdb_str_equal(names[i].brief, names[i].full) ? PDB_STR("") : names[i].brief);
    pdb_json_end_array(json);
    pdb_json_array(json, "prefixes");
    for (size_t i = 0; i < flame->names.len; i++)
        pdb_json_int(json, NULL, names[i].prefix);
    pdb_json_end_array(json);
}

enum column { DEPTH, NAME, COLOR, VALUE, SELF, LEFT_OUT, WIDTH, BASE, COLUMN_COUNT };

static void write_view(const struct pdb_flame *flame, enum pdb_flame_view view, struct pdb_json *json)
{
    static const char *const keys[COLUMN_COUNT] = {"depth", "name",     "color", "value",
                                                   "self",  "left_out", "width", "base"};
    enum column last = flame->has_base ? BASE : flame->shows_change || flame->is_zoomed ? WIDTH : LEFT_OUT;
    pdb_json_object(json, view_names[view]);
    pdb_json_str(json, "note", flame->notes[view]);
    for (enum column column = DEPTH; column <= last; column++) {
        pdb_json_array(json, keys[column]);
        for (size_t i = 0; i < flame->trees[view].boxes.len; i++) {
            const struct pdb_flame_box *box = &flame->trees[view].boxes.items[i];
            const pdb_sum cells[COLUMN_COUNT] = {
                box->depth,       box->name,       column == COLOR ? pdb_flame_color(flame, box) : 0,
                box->total.value, box->self,       box->left_out,
                box->width,       box->total.base,
            };
            pdb_json_decimal(json, NULL, cells[column], column < VALUE ? 0 : flame->report.metric->exponent);
        }
        pdb_json_end_array(json);
    }
    pdb_json_end_object(json);
}

void pdb_flame_write_json(const struct pdb_flame *flame, struct pdb_out *out)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_report_json_header(&flame->report, &json);
    pdb_json_str(&json, "title", flame->title);
    pdb_json_str(&json, "summary", flame->summary);
    pdb_json_text(&json, "view", view_names[flame->first_view]);
    write_units(&flame->report, &json);
    pdb_json_array(&json, "change_colors");
    for (int i = 0; i < PDB_FLAME_CHANGE_COLORS && flame->shows_change; i++)
        pdb_json_int(&json, NULL, PDB_FLAME_PACKAGE_COLORS + i);
    pdb_json_end_array(&json);
    write_names(flame, &json);
    for (enum pdb_flame_view view = 0; view < PDB_FLAME_VIEW_COUNT; view++)
        write_view(flame, view, &json);
    pdb_json_end_object(&json);
}
