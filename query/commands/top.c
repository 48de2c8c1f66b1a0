/* profdb top */
#include "query/render/graph.h"

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_graph_report view;
    PDB_TRY(pdb_graph_report_load(context, &context->request->arguments[0], PDB_FOR_TOP, &view));
    return pdb_request_format_is(context->request, "json") ? pdb_top_write_json(&view) : pdb_top_write(&view);
}

const struct pdb_command pdb_top_command = {
    .name = "top",
    .topic = PDB_TOPIC_REPORT,
    .summary = "List the functions that cost most",
    .description = "flat is what a function costs by itself, and cum is what it costs with everything that it calls. "
                   "sum% adds up flat% down the list.",
    .examples = {"profdb top cpu.pb.gz", "profdb top 'shop{version=\"1.2.0\"}' --from now-1h --cum --nodecount 20",
                 "profdb top shop --metric alloc_space --granularity lines",
                 "profdb top 'shop{version=\"1.2.0\"}' --diff-base 'shop{version=\"1.1.0\"}' --normalize"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {PDB_GRAPH_GROUPS, &pdb_idle_group},
    .run = run,
};
