/* profdb tags */
#include "query/report/report.h"
#include "query/samples/reports.h"

static struct pdb_error *run(struct pdb_context *context)
{
    return pdb_report_tags(context, &context->request->arguments[0]);
}

const struct pdb_command pdb_tags_command = {
    .name = "tags",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Show the cost of each value of each sample label",
    .description = "Sample labels are those inside a profile, such as an endpoint, a thread or an allocation's size. "
                   "For the labels of series, or for several labels together, use breakdown.",
    .examples = {"profdb tags cpu.pb.gz", "profdb tags shop --from -1h --focus checkout"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {PDB_LOAD_GROUPS, &pdb_node_group, &pdb_report_group, &pdb_idle_group},
    .run = run,
};
