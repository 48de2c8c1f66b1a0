/* Which rows of a view are printed, and in which order. Ties go by place, so the order depends on content alone. */
#include <math.h>

#include "query/scopes/sheet.h"

#define TEXT_FRACTION 0.005

struct sorter {
    struct pdb_sheet *sheet;
    struct pdb_arena *scratch;
    enum { BY_VALUE, BY_NAME, BY_SOURCE } key;
    double *sizes[PDB_COST_SIDES]; /* Of the sort column, by row. */
    struct pdb_groups children;
    double *reach; /* While trimming, by row: the largest size at or below it. */
};

static int compare_text(const struct sorter *sorter, pdb_id a_row, pdb_id b_row)
{
    struct pdb_place a = pdb_sheet_describe(sorter->sheet, a_row), b = pdb_sheet_describe(sorter->sheet, b_row);
    const struct pdb_view_row *rows = sorter->sheet->view.rows.items;
    if (sorter->key == BY_SOURCE && rows[a_row].site)
        a = *pdb_sheet_place(sorter->sheet, rows[a_row].site);
    if (sorter->key == BY_SOURCE && rows[b_row].site)
        b = *pdb_sheet_place(sorter->sheet, rows[b_row].site);
    int order = sorter->key == BY_NAME ? pdb_str_compare(a.name, b.name) : 0;
    order = order ? order : pdb_str_compare(a.file, b.file);
    return order ? order : PDB_COMPARE(a.line, b.line);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct sorter *sorter = context;
    const struct pdb_sheet *sheet = sorter->sheet;
    const struct pdb_view_row *rows = sheet->view.rows.items;
    pdb_id a = *(const pdb_id *)left, b = *(const pdb_id *)right;

    /* Callers are sorted by inclusive values unless the user says otherwise: most have no exclusive one. */
    bool is_caller = sheet->view.kind == PDB_BOTTOM_UP && rows[a].parent && !sheet->options->kinds;
    enum pdb_cost_side side = is_caller && !sheet->options->flat ? PDB_INCLUSIVE : sheet->sort_side;
    int order = sorter->key == BY_VALUE ? 0 : compare_text(sorter, a, b);
    order = order ? order : PDB_COMPARE(sorter->sizes[side][b], sorter->sizes[side][a]);
    order = order ? order : PDB_COMPARE(sorter->sizes[!side][b], sorter->sizes[!side][a]);
    order = order ? order : PDB_COMPARE(rows[a].place, rows[b].place);
    return order ? order : PDB_COMPARE(a, b);
}

static struct pdb_error *refuse_sort(const struct pdb_sheet *sheet)
{
    struct pdb_out names = {.arena = sheet->arena};
    struct pdb_str list;
    for (size_t i = 0; i < sheet->columns.len; i++)
        pdb_out_printf(&names, "\"%.*s\", ", PDB_STR_ARG(sheet->columns.items[i].name));
    PDB_TRY(pdb_out_take(&names, &list));
    return pdb_error_new(PDB_USAGE,
                         "--sort: there is no column \"%.*s\"; choose from %.*sinclusive, exclusive, name and source",
                         PDB_STR_ARG(sheet->options->sort), PDB_STR_ARG(list));
}

static struct pdb_error *choose_key(struct sorter *sorter)
{
    struct pdb_sheet *sheet = sorter->sheet;
    const struct pdb_scopes_options *options = sheet->options;
    bool is_exclusive = options->flat || (options->view == PDB_BOTTOM_UP && !options->cum);
    size_t column = options->sort.len ? pdb_sheet_find_column(sheet, options->sort) : 0;
    if (column == PDB_NOWHERE) {
        column = 0;
        if (pdb_str_is(options->sort, "inclusive") || pdb_str_is(options->sort, "exclusive"))
            is_exclusive = pdb_str_is(options->sort, "exclusive");
        else if (pdb_str_is(options->sort, "name") || pdb_str_is(options->sort, "source"))
            sorter->key = pdb_str_is(options->sort, "name") ? BY_NAME : BY_SOURCE;
        else
            return refuse_sort(sheet);
    }
    sheet->sort_side = is_exclusive ? PDB_EXCLUSIVE : PDB_INCLUSIVE;

    /* A change counts by its size, whichever way it goes. A formula's sign is the user's to choose. */
    const struct pdb_measure *measure = &sheet->columns.items[column];
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
        PDB_TRY(PDB_NEW(sorter->scratch, sheet->view.rows.len, &sorter->sizes[side]));
        for (pdb_id row = 0; row < sheet->view.rows.len; row++) {
            double value = pdb_measure_value(measure, side, row);
            sorter->sizes[side][row] = isnan(value) ? -HUGE_VAL : measure->role == PDB_COST ? fabs(value) : value;
        }
    }
    return NULL;
}

/** Follows the costliest child while it has half of its parent's inclusive value. The top rows of the bottom-up and
 * flat views are no parts of a whole, so there the path starts at the first. */
static struct pdb_error *follow_hot_path(struct sorter *sorter, pdb_id at, pdb_ids *out)
{
    const struct pdb_groups *children = &sorter->children;
    const double *sizes = sorter->sizes[PDB_INCLUSIVE];
    PDB_TRY(PDB_VEC_PUSH(sorter->sheet->arena, out, at));
    while (pdb_group_size(children, at)) {
        const pdb_id *members = pdb_group_members(children, at);
        pdb_id best = members[0];
        if (at != 0 || sorter->sheet->view.kind == PDB_TOP_DOWN) {
            for (size_t i = 1; i < pdb_group_size(children, at); i++)
                if (sizes[members[i]] > sizes[best])
                    best = members[i];
            if (sizes[best] < sizes[at] / 2)
                break;
        }
        at = best;
        PDB_TRY(PDB_VEC_PUSH(sorter->sheet->arena, out, at));
    }
    sorter->sheet->hot_row = at;
    return NULL;
}

static struct pdb_error *list_rows(struct sorter *sorter)
{
    struct pdb_sheet *sheet = sorter->sheet;
    const struct pdb_scopes_options *options = sheet->options;
    struct pdb_view_row *rows = sheet->view.rows.items;
    rows[0].parent = PDB_NO_ID;
    PDB_TRY(pdb_groups_build(sorter->scratch, &rows[0].parent, sizeof *rows, sheet->view.rows.len, sheet->view.rows.len,
                             &sorter->children));
    rows[0].parent = 0;
    pdb_groups_sort(&sorter->children, compare_rows, sorter);

    pdb_ids all = {0};
    PDB_TRY(options->hot_path && !options->open.len ? follow_hot_path(sorter, 0, &all)
                                                    : pdb_groups_preorder(sheet->arena, &sorter->children, &all));
    sheet->shown = all;
    sheet->shown.len = 0;
    for (size_t i = 1; i < all.len; i++) {
        const struct pdb_view_row *row = &rows[all.items[i]];
        if ((!options->depth || row->depth <= options->depth) && (!options->kinds || options->kinds >> row->kind & 1))
            sheet->shown.items[sheet->shown.len++] = all.items[i];
    }
    unsigned flat_kinds = 1U << PDB_PLACE_MODULE | 1U << PDB_PLACE_FILE | 1U << PDB_PLACE_CALL;
    if (!sheet->shown.len && options->kinds & flat_kinds && options->view != PDB_FLAT)
        pdb_note(sheet->context, "this view has no rows of that kind; try --view flat");
    if (options->kinds && !options->hot_path)
        PDB_SORT(sheet->shown.items, sheet->shown.len, compare_rows, sorter);
    return NULL;
}

/** A row stays for the sake of any below it, as changes can cancel on the way up. A ranking has none below. */
static void raise_reach(const struct sorter *sorter)
{
    const struct pdb_view *view = &sorter->sheet->view;
    for (size_t row = view->rows.len; row-- > 1 && !sorter->sheet->options->kinds;) {
        double *above = &sorter->reach[view->rows.items[row].parent];
        *above = fmax(*above, sorter->reach[row]);
    }
}

/** Keeps the rows whose reach is above the least, and the first `ties` that have just that. */
static void keep_rows(const struct sorter *sorter, double least, size_t ties)
{
    pdb_ids *shown = &sorter->sheet->shown;
    size_t count = shown->len;
    shown->len = 0;
    for (size_t i = 0; i < count; i++) {
        double reach = sorter->reach[shown->items[i]];
        if (reach > least || (reach == least && ties)) {
            ties -= reach == least;
            shown->items[shown->len++] = shown->items[i];
        }
    }
    sorter->sheet->trimmed_rows += count - shown->len;
}

static void trim_to_fraction(const struct sorter *sorter, double fraction)
{
    const struct pdb_sheet *sheet = sorter->sheet;
    bool has_cost = false;
    for (size_t i = 0; i < sheet->columns.len; i++) {
        const struct pdb_measure *column = &sheet->columns.items[i];
        if (column->role != PDB_COST || column->hundred_percent == 0)
            continue;
        has_cost = true;
        for (pdb_id row = 0; row < sheet->view.rows.len; row++)
            for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++)
                sorter->reach[row] =
                    fmax(sorter->reach[row], fabs(pdb_measure_value(column, side, row) / column->hundred_percent));
    }
    raise_reach(sorter);
    if (has_cost)
        keep_rows(sorter, fraction, SIZE_MAX);
}

static int compare_falling(const void *a, const void *b, PDB_UNUSED void *context)
{
    return PDB_COMPARE(*(const double *)b, *(const double *)a);
}

static struct pdb_error *trim_to_count(const struct sorter *sorter, size_t count)
{
    const struct pdb_sheet *sheet = sorter->sheet;
    double *ranking;
    memcpy(sorter->reach, sorter->sizes[sheet->sort_side], sheet->view.rows.len * sizeof *sorter->reach);
    raise_reach(sorter);
    PDB_TRY(PDB_NEW(sorter->scratch, sheet->shown.len, &ranking));
    for (size_t i = 0; i < sheet->shown.len; i++)
        ranking[i] = sorter->reach[sheet->shown.items[i]];
    PDB_SORT(ranking, sheet->shown.len, compare_falling, NULL);
    size_t ties = 1;
    while (ties < count && ranking[count - 1 - ties] == ranking[count - 1])
        ties++;
    keep_rows(sorter, ranking[count - 1], ties);
    return NULL;
}

static struct pdb_error *trim(struct sorter *sorter)
{
    struct pdb_sheet *sheet = sorter->sheet;
    const struct pdb_scopes_options *options = sheet->options;
    const struct pdb_request *request = sheet->context->request;
    bool has_default = pdb_request_format_is(request, "text") && !options->hot_path && !options->open.len &&
                       !pdb_request_has(request, "nodefraction");
    double fraction = has_default ? TEXT_FRACTION : options->node_fraction;
    PDB_TRY(PDB_NEW(sorter->scratch, sheet->view.rows.len, &sorter->reach));
    if (fraction > 0)
        trim_to_fraction(sorter, fraction);
    bool is_too_long = options->node_count && (size_t)options->node_count < sheet->shown.len;
    return is_too_long ? trim_to_count(sorter, (size_t)options->node_count) : NULL;
}

/** Opens the rows of a path, as far as they exist, and gives the last. */
static pdb_id open_path(const struct pdb_groups *children, const pdb_ids *path, bool *is_open)
{
    pdb_id at = 0;
    for (size_t i = 0; i < path->len && path->items[i] < pdb_group_size(children, at); i++) {
        at = pdb_group_members(children, at)[path->items[i]];
        is_open[at] = true;
    }
    return at;
}

/** Shows all children of the open rows and nothing else, so that a row's position can be counted off the answer. */
static struct pdb_error *fold(struct sorter *sorter)
{
    struct pdb_sheet *sheet = sorter->sheet;
    const struct pdb_scopes_options *options = sheet->options;
    const struct pdb_view_row *rows = sheet->view.rows.items;
    bool *is_open;
    PDB_TRY(PDB_NEW(sorter->scratch, sheet->view.rows.len, &is_open));
    is_open[0] = true;
    for (size_t i = 0; i < sheet->shown.len && (options->node_count || options->node_fraction > 0); i++)
        is_open[rows[sheet->shown.items[i]].parent] = true;
    pdb_id last = 0;
    for (size_t i = 0; i < options->open.len; i++)
        last = open_path(&sorter->children, &options->open.items[i], is_open);
    pdb_ids hot = {0}, all = {0};
    if (options->hot_path)
        PDB_TRY(follow_hot_path(sorter, last, &hot));
    for (size_t i = 0; i < hot.len; i++)
        is_open[hot.items[i]] = true;

    PDB_TRY(pdb_groups_preorder(sorter->scratch, &sorter->children, &all));
    sheet->shown.len = sheet->trimmed_rows = 0;
    for (size_t i = 1; i < all.len; i++)
        if (is_open[rows[all.items[i]].parent])
            PDB_TRY(PDB_VEC_PUSH(sheet->arena, &sheet->shown, all.items[i]));
    return NULL;
}

struct pdb_error *pdb_sheet_order(struct pdb_sheet *sheet)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = sheet->arena->limit};
    struct sorter sorter = {.sheet = sheet, .scratch = &scratch};
    PDB_TRY(choose_key(&sorter));
    PDB_TRY(list_rows(&sorter));
    sheet->trimmed_rows = 0;
    if (sheet->options->trim)
        PDB_TRY(trim(&sorter));
    return sheet->options->open.len ? fold(&sorter) : NULL;
}
