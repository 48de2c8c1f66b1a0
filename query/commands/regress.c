/* profdb regress */
#include "query/regress/regress.h"

static struct pdb_error *judge(struct pdb_context *context, struct pdb_finder *finder, PDB_UNUSED const void *argument)
{
    const struct pdb_request *request = context->request;
    const struct pdb_regress_options *options = pdb_request_options(request, &pdb_regress_group);
    struct pdb_regress_report report;
    PDB_TRY(pdb_regress(context, finder, &report));
    if (pdb_regress_alarms(&report))
        context->exit = PDB_EXIT_REGRESSION;
    else if (report.doubt && options->strict)
        context->exit = PDB_EXIT_FAILED;

    if (pdb_request_format_is(request, "text"))
        return pdb_regress_write_text(context, &report);
    if (pdb_request_format_is(request, "markdown"))
        return pdb_regress_write_markdown(context, &report);
    pdb_regress_write_json(context->out, &report);
    return NULL;
}

static struct pdb_error *run(struct pdb_context *context)
{
    return pdb_finder_run(context, judge, NULL);
}

const struct pdb_command pdb_regress_command = {
    .name = "regress",
    .topic = PDB_TOPIC_COMPARE,
    .summary = "Find significant changes between two sets of profiles, or in a history",
    .description = "Each cause is one finding, named for the function and the line where the change starts. One source "
                   "without a --base- range is searched for change points. The status is 3 if something is slower; in "
                   "a history, if that starts at the newest point.",
    .examples = {"profdb regress 'shop{version=\"1.1.0\"}' 'shop{version=\"1.2.0\"}'",
                 "profdb regress shop --by version", "profdb regress shop --step 1h --from -7d --per second",
                 "profdb regress ./main/ ./branch/ --strict --format markdown"},
    .arguments = {PDB_COMPARE_ARGUMENTS},
    .groups = {&pdb_regress_group, &pdb_axis_group, &pdb_node_group, PDB_COMPARE_GROUPS},
    .formats = (const char *const[]){"text", "json", "markdown", NULL},
    .run = run,
};
