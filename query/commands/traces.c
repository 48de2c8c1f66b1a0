/* profdb traces */
#include "query/report/report.h"
#include "query/samples/reports.h"

static struct pdb_error *run(struct pdb_context *context)
{
    return pdb_report_traces(context, &context->request->arguments[0]);
}

const struct pdb_command pdb_traces_command = {
    .name = "traces",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Print every sample with its labels and its stack",
    .description = "Frames are listed leaf first. Equal samples are added up, and samples are ordered by their frames "
                   "from the root, then by their labels.",
    .examples = {"profdb traces cpu.pb.gz", "profdb traces shop --last 1 --focus checkout --granularity lines"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {PDB_LOAD_GROUPS, &pdb_node_group, &pdb_report_group, &pdb_idle_group},
    .run = run,
};
