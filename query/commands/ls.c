/* profdb ls */
#include <inttypes.h>

#include "base/units.h"
#include "query/browse/browse.h"
#include "query/render/table.h"

enum { DEFAULT_TEXT_ROWS = 200 };

struct ls_options {
    int64_t limit;
};

static const struct pdb_option options[] = {
    {.name = "limit",
     .value_name = "N",
     .parse = pdb_parse_count,
     .field = offsetof(struct ls_options, limit),
     .help = "List only the newest N; 0 for all. The default is 200 as text and all as JSON"},
};
static const struct pdb_option_group ls_group = PDB_OPTION_GROUP("Listing profiles", options, struct ls_options);

/** For each metric, the sum of the absolute values that the selectors admit. */
static struct pdb_error *totals_of(const struct pdb_selection *selection, const struct pdb_piece *piece,
                                   struct pdb_arena *scratch, pdb_sum **totals)
{
    if (!piece->file && piece->residues.len == 0)
        return pdb_store_totals(selection->store, scratch, &piece->part, totals);
    const struct pdb_catalog *catalog;
    struct pdb_samples samples;
    PDB_TRY(pdb_browse_samples(selection, piece, scratch, &catalog, &samples));
    PDB_TRY(PDB_NEW(scratch, samples.width, totals));
    for (size_t i = 0; i < samples.values.len; i++)
        (*totals)[i % samples.width] += pdb_sum_abs(samples.values.items[i]);
    return NULL;
}

static void write_json_row(struct pdb_json *json, const struct pdb_piece *piece, const pdb_sum *totals)
{
    const struct pdb_header *header = piece->part.header;
    pdb_json_object(json, NULL);
    if (piece->file) {
        pdb_json_null(json, "id");
        pdb_json_str(json, "path", piece->file->path);
    } else {
        pdb_json_int(json, "id", piece->part.id);
    }
    pdb_json_time(json, "time", piece->part.first_time);
    pdb_json_int(json, "duration", piece->part.duration);
    pdb_json_int(json, "work", piece->part.work);
    pdb_labels_write_json(json, "labels", piece->labels);
    pdb_json_str(json, "default_metric", header->metrics.items[pdb_header_default_metric(header)].name);
    pdb_json_array(json, "metrics");
    for (size_t i = 0; i < header->metrics.len; i++) {
        const struct pdb_metric *metric = &header->metrics.items[i];
        pdb_json_object(json, NULL);
        pdb_json_str(json, "kind", metric->kind);
        pdb_json_str(json, "name", metric->name);
        pdb_json_str(json, "unit", metric->unit);
        pdb_json_decimal(json, "total", totals[i], metric->exponent);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static struct pdb_error *add_text_row(struct pdb_table *table, struct pdb_arena *scratch, const struct pdb_piece *piece,
                                      const pdb_sum *totals)
{
    const struct pdb_part *part = &piece->part;
    size_t shown = pdb_header_default_metric(part->header);
    const struct pdb_metric *metric = &part->header->metrics.items[shown];
    struct pdb_out out = {.arena = scratch};
    struct pdb_str series;
    pdb_selector_write(&out, piece->labels);
    PDB_TRY(pdb_out_take(&out, &series));

    pdb_table_printf(table, piece->file ? "-" : "@%" PRId64, part->id);
    pdb_table_printf(table, "%s", pdb_time_text_in_seconds(part->first_time).text);
    pdb_table_printf(table, "%s",
                     part->duration ? pdb_unit_text((double)part->duration, PDB_STR("ns"), PDB_STR("auto")).text : "-");
    pdb_table_add(table, metric->name);
    pdb_table_printf(
        table, "%s",
        pdb_unit_text(pdb_sum_to_double(totals[shown], metric->exponent), metric->unit, PDB_STR("auto")).text);
    pdb_table_add(table, piece->file ? piece->file->path : series);
    return NULL;
}

static struct pdb_error *write_rows(const struct pdb_selection *selection, struct pdb_json *json,
                                    struct pdb_table *table)
{
    for (size_t i = 0; i < selection->pieces.len; i++)
        if (!selection->pieces.items[i].file)
            pdb_store_expect_totals(selection->store, &selection->pieces.items[i].part);
    for (size_t i = 0; i < selection->pieces.len; i++) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
        const struct pdb_piece *piece = &selection->pieces.items[i];
        pdb_sum *totals;
        PDB_TRY(totals_of(selection, piece, &scratch, &totals));
        if (json)
            write_json_row(json, piece, totals);
        else
            PDB_TRY(add_text_row(table, &scratch, piece, totals));
    }
    return NULL;
}

static struct pdb_error *write_text(const struct pdb_selection *selection)
{
    const struct pdb_column columns[] = {
        {PDB_STR("id"), PDB_ALIGN_RIGHT},       {PDB_STR("time"), PDB_ALIGN_LEFT},
        {PDB_STR("duration"), PDB_ALIGN_RIGHT}, {PDB_STR("metric"), PDB_ALIGN_LEFT},
        {PDB_STR("total"), PDB_ALIGN_RIGHT},    {PDB_STR("source"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = selection->context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    PDB_TRY(write_rows(selection, NULL, &table));
    return pdb_table_write(&table, selection->context->out);
}

static struct pdb_error *run(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    struct pdb_selection selection = {.context = context};
    PDB_TRY(pdb_browse(&selection, &request->arguments[0]));

    bool is_json = pdb_request_format_is(request, "json");
    bool is_cut_by_default = !is_json && !pdb_request_has(request, "limit") && !selection.window.last;
    size_t found = selection.pieces.len;
    const struct ls_options *chosen = pdb_request_options(request, &ls_group);
    selection.window.last = is_cut_by_default ? DEFAULT_TEXT_ROWS : chosen->limit;
    PDB_TRY(pdb_selection_keep_last(&selection));
    if (is_cut_by_default && selection.pieces.len < found)
        pdb_note(context, "these are the newest %zu of %zu profiles; --limit 0 lists all", selection.pieces.len, found);
    if (!is_json)
        return write_text(&selection);

    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_array(&json, "profiles");
    PDB_TRY(write_rows(&selection, &json, NULL));
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
    return NULL;
}

const struct pdb_command pdb_ls_command = {
    .name = "ls",
    .topic = PDB_TOPIC_STORE,
    .summary = "List stored profiles, oldest first",
    .examples = {"profdb ls", "profdb ls 'shop{version=\"1.2.0\"}' --from now-1h", "profdb ls shop --last 5 --json"},
    .arguments = {PDB_OPTIONAL_SOURCES_ARGUMENT},
    .groups = {&ls_group, &pdb_window_group},
    .run = run,
};
