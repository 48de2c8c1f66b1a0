/* profdb history */
#include "query/history/history.h"

static struct pdb_error *run(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    struct pdb_history history = {
        .function = request->arguments[0].items[0],
        .axis = *(const struct pdb_axis *)pdb_request_options(request, &pdb_axis_group),
        .split = *(const struct pdb_str *)pdb_request_options(request, &pdb_split_group),
    };
    struct pdb_str source = request->arguments[1].len ? request->arguments[1].items[0] : PDB_STR("{}");
    PDB_TRY(pdb_history_load(context, source, &history));
    if (pdb_request_format_is(request, "text"))
        return pdb_history_write_text(context, &history);
    if (pdb_request_format_is(request, "svg"))
        return pdb_history_write_svg(context, &history);
    if (pdb_request_format_is(request, "csv"))
        pdb_history_write_csv(context->out, &history);
    else
        pdb_history_write_json(context->out, &history);
    return NULL;
}

const struct pdb_command pdb_history_command = {
    .name = "history",
    .topic = PDB_TOPIC_COMPARE,
    .summary = "Chart a function's cost over time or by release",
    .description = "FUNCTION is an exact name, or else a pattern that matches one; a lone dot is the total. Flat, cum "
                   "and total are as measured, and the value is cum over the denominator that --per names.",
    .examples = {"profdb history auditDigest shop --by version",
                 "profdb history . shop --step 1h --split host --per second --from -2d",
                 "profdb history main.checkout shop --format svg -o checkout.svg"},
    .arguments = {{.name = "FUNCTION", .parameter = "function"},
                  {.name = "SOURCE", .parameter = "source", .kind = PDB_ARGUMENT_SOURCE, .is_optional = true}},
    .groups = {&pdb_axis_group, &pdb_split_group, &pdb_per_group, &pdb_node_group, &pdb_select_group, &pdb_filter_group,
               &pdb_flatten_group, &pdb_symbolize_group},
    .formats = (const char *const[]){"text", "json", "csv", "svg", NULL},
    .run = run,
};
