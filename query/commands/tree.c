/* profdb tree and profdb peek */
#include "query/render/graph.h"

static struct pdb_error *report(struct pdb_context *context, const pdb_strs *sources, struct pdb_regex *pattern)
{
    struct pdb_graph_report view;
    PDB_TRY(pdb_graph_report_load(context, sources, pattern ? PDB_FOR_PEEK : PDB_FOR_TREE, &view));
    return pdb_request_format_is(context->request, "json") ? pdb_tree_write_json(&view, pattern)
                                                           : pdb_tree_write(&view, pattern);
}

static struct pdb_error *run_tree(struct pdb_context *context)
{
    return report(context, &context->request->arguments[0], NULL);
}

static struct pdb_error *run_peek(struct pdb_context *context)
{
    struct pdb_regex *pattern;
    PDB_TRY(pdb_regex_compile(context->arena, context->request->arguments[0].items[0], PDB_MATCH_ANYWHERE, &pattern));
    return report(context, &context->request->arguments[1], pattern);
}

const struct pdb_command pdb_tree_command = {
    .name = "tree",
    .topic = PDB_TOPIC_REPORT,
    .summary = "List the costliest functions with their callers and callees",
    .description = "Each function has its callers above it and its callees below, with the part of its cum that "
                   "passes through each.",
    .examples = {"profdb tree cpu.pb.gz", "profdb tree shop --focus checkout --nodecount 15"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {PDB_GRAPH_GROUPS, &pdb_idle_group},
    .run = run_tree,
};

const struct pdb_command pdb_peek_command = {
    .name = "peek",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Show all callers and callees of the functions that match",
    .description = "The layout is that of tree, but nothing is trimmed.",
    .examples = {"profdb peek 'runtime.mallocgc$' shop", "profdb peek checksum cpu.pb.gz --granularity lines"},
    .arguments = {{.name = "RE", .parameter = "re"}, PDB_SOURCES_ARGUMENT},
    .groups = {PDB_GRAPH_GROUPS, &pdb_idle_group},
    .run = run_peek,
};
