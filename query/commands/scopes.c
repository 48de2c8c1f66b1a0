/* profdb scopes */
#include "query/scopes/sheet.h"
#include "query/select/base_window.h"

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_sheet sheet;
    PDB_TRY(pdb_sheet_build(context, &context->request->arguments[0], &sheet));
    if (pdb_request_format_is(context->request, "json"))
        return pdb_sheet_write_json(&sheet);
    return pdb_request_format_is(context->request, "csv") ? pdb_sheet_write_csv(&sheet) : pdb_sheet_write_text(&sheet);
}

static const char *const formats[] = {"text", "json", "csv", NULL};

const struct pdb_command pdb_scopes_command = {
    .name = "scopes",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Show cost by call, loop and line: top-down, bottom-up or flat",
    .description =
        "The inclusive value of a scope is all the cost inside it. The exclusive value of a procedure leaves "
        "out its callees, and that of a loop also leaves out nested loops. Repeat --metric for more columns.",
    .examples = {"profdb scopes ./hpctoolkit-app-database/ --hot-path",
                 "profdb scopes ./hpctoolkit-app-database/ --view flat --kind loop --stats rank",
                 "profdb scopes 'app{ranks=\"64\"}' --diff-base 'app{ranks=\"8\"}' --view flat --kind loop",
                 "profdb scopes run.nps --view bottom-up --drop-class 'java.**' --derive 'per_call=$wall/$calls'"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {&pdb_scopes_group, PDB_LOAD_GROUPS, &pdb_compare_group, &pdb_node_group, &pdb_idle_group},
    .formats = formats,
    .run = run,
};
