/* Runs `weblist`, and writes it as JSON. */
#include "query/listing/blocks.h"
#include "query/listing/columns.h"
#include "query/listing/listings.h"

static void write_instruction(const struct pdb_blocks *blocks, struct pdb_json *json, const struct pdb_filing *filing)
{
    const struct pdb_instruction *instruction = filing->instruction;
    pdb_json_object(json, NULL);
    pdb_json_int(json, "address", instruction->object_address);
    pdb_json_bool(json, "synthetic", instruction->is_synthetic);
    pdb_columns_json(&blocks->listing.report, json, pdb_blocks_cost(blocks, instruction->account));
    pdb_json_str(json, "text", instruction->text);
    pdb_json_array(json, "inlined");
    for (size_t i = filing->frame; i-- > 0;) {
        pdb_json_object(json, NULL);
        pdb_line_json(json, blocks->listing.ledger.catalog, instruction->lines[i]);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static void write_block(const struct pdb_blocks *blocks, struct pdb_json *json, const struct pdb_block *block)
{
    const struct pdb_report *report = &blocks->listing.report;
    pdb_json_object(json, NULL);
    pdb_routine_json(report, json, block->name, block->file, pdb_blocks_cost(blocks, block->account), block->text);
    pdb_json_array(json, "lines");
    for (struct pdb_block_row row = {.block = block}; pdb_block_next_row(blocks, &row);) {
        pdb_json_object(json, NULL);
        pdb_json_int(json, "line", row.line);
        pdb_columns_json(report, json, row.cost);
        pdb_json_str(json, "text", pdb_source_line(block->text, row.line));
        pdb_json_array(json, "instructions");
        for (size_t i = 0; i < row.filing_count; i++)
            write_instruction(blocks, json, &row.filings[i]);
        pdb_json_end_array(json);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static struct pdb_error *report_blocks(struct pdb_context *context, struct pdb_finder *finder, const void *argument)
{
    const struct pdb_listing_spec *spec = argument;
    struct pdb_blocks blocks = {.listing = {.context = context, .finder = finder, .pattern = spec->pattern}};
    PDB_TRY(pdb_blocks_load(&blocks, spec->sources));
    if (!pdb_request_format_is(context->request, "json"))
        return pdb_blocks_write_html(&blocks);

    struct pdb_json json = {.out = context->out};
    pdb_listing_json_start(&blocks.listing.report, &json, blocks.listing.caveat);
    for (size_t i = 0; i < blocks.all.len && !pdb_out_failed(json.out); i++)
        write_block(&blocks, &json, &blocks.all.items[i]);
    pdb_listing_json_end(&json);
    return NULL;
}

struct pdb_error *pdb_weblist(struct pdb_context *context, const struct pdb_listing_spec *spec)
{
    return pdb_finder_run(context, report_blocks, spec);
}
