/* profdb graph */
#include "query/render/graph.h"
#include "query/render/graphviz.h"
#include "query/select/base_window.h"

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_graph_report view;
    PDB_TRY(pdb_graph_report_load(context, &context->request->arguments[0], PDB_FOR_PICTURE, &view));
    if (pdb_request_format_is(context->request, "json"))
        return pdb_graph_write_json(&view);
    if (pdb_request_format_is(context->request, "dot"))
        return pdb_graph_write_dot(&view, context->out);

    struct pdb_out text = {.arena = context->arena};
    struct pdb_str dot;
    PDB_TRY(pdb_graph_write_dot(&view, &text));
    PDB_TRY(pdb_out_take(&text, &dot));
    struct pdb_error *err = pdb_graphviz_render(context->arena, dot, context->request->format, 0, context->out);
    if (pdb_error_code(err) == PDB_TOO_LARGE)
        return pdb_error_wrap(err, "the graph is too large to lay out; lower --nodecount, or use --format dot");
    return err;
}

const struct pdb_command pdb_graph_command = {
    .name = "graph",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Draw the call graph",
    .description = "A box is a function: its letters grow with flat, and it reddens with cum. An arrow is a call; a "
                   "dotted one passes over functions that were trimmed. Every format but dot and json needs Graphviz.",
    .examples = {"profdb graph cpu.pb.gz --format svg -o cpu.svg",
                 "profdb graph shop --focus checkout --call-tree --format png -o checkout.png",
                 "profdb graph shop --nodecount 30 --json"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {PDB_GRAPH_GROUPS, &pdb_compare_group, &pdb_idle_group},
    .formats = (const char *const[]){"dot", "svg", "png", "pdf", "gif", "ps", "json", NULL},
    .run = run,
};
