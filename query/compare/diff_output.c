/* A diff as a table and as JSON. */
#include "query/compare/diff.h"

#include "query/render/table.h"

static void add_values(const struct pdb_comparison *comparison, struct pdb_table *table, double change, pdb_sum base,
                       pdb_sum new)
{
    const struct pdb_scale *scale = &comparison->scale;
    pdb_table_printf(table, "%s", pdb_scale_change_text(scale, change).text);
    pdb_table_printf(table, "%s", pdb_scale_text(scale, (double)base / comparison->sides[PDB_BEFORE].denominator).text);
    pdb_table_printf(table, "%s", pdb_scale_text(scale, (double)new / comparison->sides[PDB_AFTER].denominator).text);
}

struct pdb_error *pdb_diff_write_table(struct pdb_context *context, const struct pdb_diff *diff, size_t count,
                                       bool as_markdown)
{
    pdb_comparison_write_heading(&diff->comparison, context->out, as_markdown);
    const struct pdb_column columns[] = {
        {PDB_STR("flat change"), PDB_ALIGN_RIGHT}, {PDB_STR("base"), PDB_ALIGN_RIGHT},
        {PDB_STR("new"), PDB_ALIGN_RIGHT},         {PDB_STR("cum change"), PDB_ALIGN_RIGHT},
        {PDB_STR("base"), PDB_ALIGN_RIGHT},        {PDB_STR("new"), PDB_ALIGN_RIGHT},
        {PDB_STR("name"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < count; i++) {
        const struct pdb_change *change = &diff->changes.items[i];
        add_values(&diff->comparison, &table, change->flat, change->base.flat, change->new.flat);
        add_values(&diff->comparison, &table, change->cum, change->base.cum, change->new.cum);
        pdb_table_add(&table, change->name);
    }
    PDB_TRY(as_markdown ? pdb_table_write_markdown(&table, context->out) : pdb_table_write(&table, context->out));
    if (count < diff->changes.len)
        pdb_out_printf(context->out, "\nShowing the largest %zu changes of %zu\n", count, diff->changes.len);
    return NULL;
}

void pdb_diff_write_json(struct pdb_context *context, const struct pdb_diff *diff, size_t count)
{
    int exponent = diff->comparison.scale.metric.exponent;
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_comparison_write_json(&diff->comparison, &json);
    pdb_json_array(&json, "rows");
    for (size_t i = 0; i < count; i++) {
        const struct pdb_change *change = &diff->changes.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "name", change->name);
        pdb_json_decimal(&json, "base_flat", change->base.flat, exponent);
        pdb_json_decimal(&json, "base_cum", change->base.cum, exponent);
        pdb_json_decimal(&json, "flat", change->new.flat, exponent);
        pdb_json_decimal(&json, "cum", change->new.cum, exponent);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}
