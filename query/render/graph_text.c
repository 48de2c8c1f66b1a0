/* top and tree as text, in pprof's layout. */
#include "base/escape.h"
#include "query/render/graph.h"

#define COLUMN_TITLES "      flat  flat%   sum%        cum   cum%"
#define TREE_RULE "----------------------------------------------------------+-------------\n"

static const char *const inline_marks[] = {
    [PDB_NEVER_INLINED] = "",
    [PDB_SOMETIMES_INLINED] = " (partial-inline)",
    [PDB_ALWAYS_INLINED] = " (inline)",
};

static struct pdb_error *write_heading(const struct pdb_graph_report *view)
{
    pdb_strs lines = {0};
    PDB_TRY(pdb_graph_report_heading(view, &lines));
    pdb_report_write_lines(&view->report, &lines);
    return NULL;
}

static void write_columns(const struct pdb_report *report, const struct pdb_vertex *vertex, pdb_sum *running_sum)
{
    pdb_sum flat = pdb_weight_shown(vertex->flat);
    pdb_sum cum = pdb_weight_shown(vertex->cum);
    *running_sum += flat;
    pdb_out_printf(report->context->out, "%10s %s %s %10s %s", pdb_report_value(report, flat).text,
                   pdb_report_percent(report, flat).text, pdb_report_percent(report, *running_sum).text,
                   pdb_report_value(report, cum).text, pdb_report_percent(report, cum).text);
}

static void end_row(struct pdb_out *out, const char *separator, const struct pdb_vertex *vertex, enum pdb_inlining mark)
{
    pdb_out_text(out, separator);
    pdb_escape_text(out, vertex->node->label);
    pdb_out_text(out, inline_marks[mark]);
    pdb_out_char(out, '\n');
}

struct pdb_error *pdb_top_write(const struct pdb_graph_report *view)
{
    struct pdb_out *out = view->report.context->out;
    PDB_TRY(write_heading(view));
    pdb_out_text(out, COLUMN_TITLES "\n");
    pdb_sum running_sum = 0;
    for (size_t i = 0; i < view->graph.listed.len && !pdb_out_failed(out); i++) {
        const struct pdb_vertex *vertex = view->graph.listed.items[i];
        write_columns(&view->report, vertex, &running_sum);
        end_row(out, "  ", vertex, pdb_vertex_inlining(vertex));
    }
    return NULL;
}

static void write_edges(const struct pdb_report *report, const struct pdb_vertex *vertex, struct pdb_edge_list edges)
{
    struct pdb_out *out = report->context->out;
    for (size_t i = 0; i < edges.len; i++) {
        const struct pdb_edge *edge = edges.items[i];
        pdb_out_printf(out, "%50s %s", pdb_report_value(report, edge->weight.value).text,
                       pdb_percent_text((double)edge->weight.value, (double)pdb_weight_shown(vertex->cum)).text);
        end_row(out, " |   ", edge->caller == vertex ? edge->callee : edge->caller,
                edge->is_inline ? PDB_ALWAYS_INLINED : PDB_NEVER_INLINED);
    }
}

struct pdb_error *pdb_tree_write(const struct pdb_graph_report *view, struct pdb_regex *pattern)
{
    struct pdb_out *out = view->report.context->out;
    bool *is_shown;
    PDB_TRY(pdb_graph_report_match(view, pattern, &is_shown));
    PDB_TRY(write_heading(view));
    pdb_out_text(out, TREE_RULE COLUMN_TITLES "   calls calls% + context \t \t \n");
    pdb_sum running_sum = 0;
    for (size_t i = 0; i < view->graph.listed.len && !pdb_out_failed(out); i++) {
        const struct pdb_vertex *vertex = view->graph.listed.items[i];
        if (!is_shown[i])
            continue;
        pdb_out_text(out, TREE_RULE);
        write_edges(&view->report, vertex, vertex->in);
        write_columns(&view->report, vertex, &running_sum);
        end_row(out, "                | ", vertex, PDB_NEVER_INLINED);
        write_edges(&view->report, vertex, vertex->out);
    }
    if (view->graph.listed.len)
        pdb_out_text(out, TREE_RULE);
    return NULL;
}
