#include "query/listing/paired.h"

#include <stdlib.h>

#include "base/escape.h"
#include "query/compare/align.h"
#include "query/listing/columns.h"
#include "query/listing/routines.h"
#include "query/no_match.h"
#include "query/select/base_window.h"
#include "query/select/selection.h"

struct pair {
    struct pdb_routine routines[PDB_SIDES]; /* One may have no lines. */
    pdb_alignment rows;
};

struct pairing {
    struct pdb_context *context;
    struct pdb_listing listings[PDB_SIDES];
    struct pdb_json json;
    bool is_json;
};

static const pdb_strs *sources_of(const struct pdb_context *context, const struct pdb_listing_spec *spec, size_t side)
{
    const struct pdb_base_options *base = pdb_request_options(context->request, &pdb_base_group);
    return side == PDB_BEFORE ? &base->diff_base : spec->sources;
}

static struct pdb_error *has_stored_source(struct pdb_context *context, struct pdb_finder *finder,
                                           const pdb_strs *sources, struct pdb_window window, bool *out)
{
    *out = false;
    for (size_t i = 0; i < sources->len; i++) {
        struct pdb_source source;
        PDB_TRY(pdb_source_parse(context->arena, pdb_context_origin(context), sources->items[i], &source));
        if (source.kind == PDB_SOURCE_PATH)
            return NULL;
    }
    struct pdb_selection selection = {.context = context, .window = window, .allow_rollups = true};
    PDB_TRY(pdb_select(&selection, sources));
    const struct pdb_piece *newest = selection.pieces.items;
    for (const struct pdb_piece *piece = newest; piece < selection.pieces.items + selection.pieces.len; piece++)
        newest = piece->part.last_time > newest->part.last_time ? piece : newest;
    uint64_t sets;
    PDB_TRY(pdb_finder_hash_sets(finder, newest->labels, &sets));
    *out = sets != 0;
    return NULL;
}

struct pdb_error *pdb_paired_list_applies(struct pdb_context *context, struct pdb_finder *finder,
                                          const struct pdb_listing_spec *spec, bool *out)
{
    const struct pdb_base_options *base = pdb_request_options(context->request, &pdb_base_group);
    const struct pdb_select_options *select = pdb_request_options(context->request, &pdb_select_group);
    const struct pdb_window windows[PDB_SIDES] = {pdb_base_window(context->request, select->window), select->window};
    *out = base->diff_base.len && !base->base.len && !base->normalize && !select->as_pprof && spec->sources->len;
    for (size_t s = 0; s < PDB_SIDES && *out; s++)
        PDB_TRY(has_stored_source(context, finder, sources_of(context, spec, s), windows[s], out));
    return NULL;
}

static int compare_line(const void *line, const void *row)
{
    return PDB_COMPARE(*(const int64_t *)line, ((const struct pdb_routine_line *)row)->line);
}

static struct pdb_cost cost_at(const struct pdb_routine *routine, int64_t line)
{
    const struct pdb_routine_line *row =
        line && routine->lines.len ? bsearch(&line, routine->lines.items, routine->lines.len, sizeof *row, compare_line)
                                   : NULL;
    return row ? row->cost : (struct pdb_cost){0};
}

/** Keeps the rows from the first to the last that either side would list. */
static struct pdb_error *align_pair(struct pairing *pairing, struct pair *pair)
{
    static const struct pdb_source_text no_text;
    const struct pdb_source_text *texts[PDB_SIDES];
    for (size_t s = 0; s < PDB_SIDES; s++) {
        const struct pdb_routine *routine = &pair->routines[s];
        texts[s] = routine->text;
        if (!texts[s] && routine->file.len)
            PDB_TRY(pdb_listing_source(&pairing->listings[s], (struct pdb_wanted_source){.name = routine->path},
                                       &texts[s]));
        texts[s] = texts[s] ? texts[s] : &no_text;
    }
    pdb_alignment all;
    PDB_TRY(pdb_align(pairing->context->arena, texts, &all));
    for (size_t i = 0; i < all.len; i++)
        for (size_t s = 0; s < PDB_SIDES; s++) {
            int64_t line = all.items[i].numbers[s];
            if (!line || line < pair->routines[s].first_line || line > pair->routines[s].last_line)
                continue;
            pair->rows.items = pair->rows.items ? pair->rows.items : &all.items[i];
            pair->rows.len = (size_t)(&all.items[i] - pair->rows.items) + 1;
        }
    return NULL;
}

static void write_costs(const struct pairing *pairing, struct pdb_cost base, struct pdb_cost new)
{
    pdb_columns_write(&pairing->listings[PDB_BEFORE].report, base);
    pdb_out_char(pairing->context->out, ' ');
    pdb_columns_write(&pairing->listings[PDB_AFTER].report, new);
    pdb_out_char(pairing->context->out, ' ');
}

static void write_pair(const struct pairing *pairing, const struct pair *pair)
{
    struct pdb_out *out = pairing->context->out;
    const struct pdb_routine *base = &pair->routines[PDB_BEFORE], *new = &pair->routines[PDB_AFTER];
    pdb_out_text(out, "ROUTINE ======================== ");
    pdb_escape_text(out, new->name);
    pdb_out_text(out, " in ");
    pdb_escape_text(out, new->file);
    pdb_out_printf(out, "\n%10s %10s %10s %10s %5s %5s\n", "base flat", "base cum", "flat", "cum", "base", "new");
    write_costs(pairing, base->cost, new->cost);
    pdb_out_printf(out, "%s of Total, then %s\n",
                   pdb_report_bare_percent(&pairing->listings[PDB_BEFORE].report, base->cost.cum).text,
                   pdb_report_bare_percent(&pairing->listings[PDB_AFTER].report, new->cost.cum).text);
    if (pair->rows.len == 0)
        pdb_out_text(out, " Error: there is no source text for it\n");
    for (const struct pdb_aligned_line *row = pair->rows.items; row < pair->rows.items + pair->rows.len; row++) {
        write_costs(pairing, cost_at(base, row->numbers[PDB_BEFORE]), cost_at(new, row->numbers[PDB_AFTER]));
        pdb_aligned_write(row, out);
    }
}

static void write_base_json(struct pairing *pairing, struct pdb_cost cost)
{
    pdb_report_json_value(&pairing->listings[PDB_BEFORE].report, &pairing->json, "base_flat", cost.flat);
    pdb_report_json_value(&pairing->listings[PDB_BEFORE].report, &pairing->json, "base_cum", cost.cum);
}

static void write_pair_json(struct pairing *pairing, const struct pair *pair)
{
    struct pdb_json *json = &pairing->json;
    const struct pdb_report *report = &pairing->listings[PDB_AFTER].report;
    const struct pdb_routine *base = &pair->routines[PDB_BEFORE], *new = &pair->routines[PDB_AFTER];
    pdb_json_object(json, NULL);
    pdb_routine_json(report, json, new->name, new->file, new->cost, new->text);
    write_base_json(pairing, base->cost);
    pdb_json_array(json, "lines");
    for (const struct pdb_aligned_line *row = pair->rows.items; row < pair->rows.items + pair->rows.len; row++) {
        pdb_json_object(json, NULL);
        pdb_aligned_write_json(row, json);
        pdb_columns_json(report, json, cost_at(new, row->numbers[PDB_AFTER]));
        write_base_json(pairing, cost_at(base, row->numbers[PDB_BEFORE]));
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

/** Releases are often built in different folders, so only a file's own name counts. */
static int compare_routines(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_routine *a = left, *b = right;
    int order = pdb_str_compare(a->name, b->name);
    return order ? order : pdb_str_compare(pdb_str_base_name(a->file), pdb_str_base_name(b->file));
}

static struct pdb_error *write_pairs(struct pairing *pairing, const pdb_routines routines[PDB_SIDES])
{
    const pdb_routines *base = &routines[PDB_BEFORE], *new = &routines[PDB_AFTER];
    for (size_t b = 0, n = 0; b < base->len || n < new->len;) {
        int order = b == base->len ? 1 : n == new->len ? -1 : compare_routines(&base->items[b], &new->items[n], NULL);
        const struct pdb_routine *present = order < 0 ? &base->items[b] : &new->items[n];
        struct pdb_routine absent = {.name = present->name, .file = present->file, .path = present->path};
        struct pair pair = {.routines = {order <= 0 ? base->items[b] : absent, order >= 0 ? new->items[n] : absent}};
        b += order <= 0;
        n += order >= 0;
        PDB_TRY(pdb_check_cancelled(pairing->context));
        PDB_TRY(align_pair(pairing, &pair));
        if (pairing->is_json)
            write_pair_json(pairing, &pair);
        else
            write_pair(pairing, &pair);
    }
    return NULL;
}

struct pdb_error *pdb_paired_list(struct pdb_context *context, struct pdb_finder *finder,
                                  const struct pdb_listing_spec *spec)
{
    struct pairing pairing = {context, .json.out = context->out,
                              .is_json = pdb_request_format_is(context->request, "json")};
    const struct pdb_report *base = &pairing.listings[PDB_BEFORE].report, *new = &pairing.listings[PDB_AFTER].report;
    struct pdb_select_options *select = pdb_request_options(context->request, &pdb_select_group);
    const struct pdb_window windows[PDB_SIDES] = {pdb_base_window(context->request, select->window), select->window};
    pdb_routines routines[PDB_SIDES];
    for (size_t s = 0; s < PDB_SIDES; s++) {
        select->window = windows[s];
        pairing.listings[s] = (struct pdb_listing){context, finder, spec->pattern, .is_one_of_two = true};
        PDB_TRY(pdb_routines_load(&pairing.listings[s], sources_of(context, spec, s), &routines[s]));
        PDB_SORT(routines[s].items, routines[s].len, compare_routines, NULL);
    }
    if (routines[PDB_BEFORE].len + routines[PDB_AFTER].len == 0)
        return pdb_no_function_matches(spec->pattern);
    if (!pdb_str_equal(base->metric->name, new->metric->name) || !pdb_str_equal(base->metric->unit, new->metric->unit))
        return pdb_error_new(PDB_USAGE, "the base has %.*s in %.*s, and the source has not; see --metric",
                             PDB_STR_ARG(base->metric->name), PDB_STR_ARG(base->metric->unit));
    if (!pairing.is_json) {
        pdb_out_printf(context->out, "Total: %s, then %s\n", pdb_report_value(base, base->total).text,
                       pdb_report_value(new, new->total).text);
        return write_pairs(&pairing, routines);
    }
    pdb_json_object(&pairing.json, NULL);
    pdb_report_json_header(new, &pairing.json);
    pdb_report_json_value(base, &pairing.json, "base_total", base->total);
    pdb_json_array(&pairing.json, "routines");
    PDB_TRY(write_pairs(&pairing, routines));
    pdb_listing_json_end(&pairing.json);
    return NULL;
}
