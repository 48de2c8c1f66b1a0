/* `ir diff` as text and as JSON. */
#include <inttypes.h>

#include "base/escape.h"
#include "query/ir/diff.h"
#include "schema/inlining.h"

static const struct section {
    const char *name;
    char sign;
    enum pdb_mark mark;
    enum pdb_side_index side;
} sections[] = {
    {"added", '+', PDB_MARK_ADDED, PDB_AFTER},
    {"removed", '-', PDB_MARK_REMOVED, PDB_BEFORE},
    {"changed", '~', PDB_MARK_CHANGED, PDB_AFTER},
};
enum { EDGE_SECTIONS = 2, NODE_SECTIONS = 3 };

static size_t count_marks(const enum pdb_mark *marks, size_t count, enum pdb_mark mark)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += marks[i] == mark;
    return found;
}

static int64_t earlier_id(const struct pdb_ir_difference *difference, size_t node)
{
    return pdb_ir_node_id(difference->pairing.graphs[PDB_BEFORE], difference->pairing.partners[PDB_AFTER][node]);
}

static void write_heading(const struct pdb_ir_difference *difference, struct pdb_out *out)
{
    for (enum pdb_side_index side = 0; side < PDB_SIDES; side++) {
        pdb_out_text(out, side == PDB_BEFORE ? "--- " : "+++ ");
        pdb_escape_text(out, difference->phases[side].heading.id);
        pdb_out_text(out, "  ");
        pdb_escape_text(out, difference->phases[side].heading.name);
        pdb_out_char(out, '\n');
    }
    pdb_out_printf(out, "Nodes, paired by %s:", difference->rules.across_runs ? "content" : "id");
    for (const struct section *section = sections; section < sections + NODE_SECTIONS; section++)
        pdb_out_printf(out, "%s %zu %s", section == sections ? "" : ",",
                       count_marks(difference->node_marks[section->side],
                                   difference->pairing.graphs[section->side]->node_count, section->mark),
                       section->name);
    pdb_out_text(out, "\nEdges:");
    for (const struct section *section = sections; section < sections + EDGE_SECTIONS; section++)
        pdb_out_printf(out, "%s %zu %s", section == sections ? "" : ",",
                       count_marks(difference->edge_marks[section->side],
                                   difference->pairing.graphs[section->side]->edges.len, section->mark),
                       section->name);
    pdb_out_char(out, '\n');
}

static void write_node_name(struct pdb_ir_texts *texts, const struct pdb_term *node, struct pdb_out *out)
{
    pdb_out_printf(out, "%" PRId64 " ", node->numbers[PDB_NODE_ID]);
    pdb_escape_text(out, pdb_ir_label(texts, node));
}

static struct pdb_error *write_nodes(struct pdb_ir_difference *difference, const struct section *section,
                                     struct pdb_out *out)
{
    const struct pdb_ir_graph *graph = difference->pairing.graphs[section->side];
    struct pdb_ir_texts *texts = &difference->texts;
    pdb_ir_changes changes = {0};
    for (size_t i = 0, count = 0; i < graph->node_count; i++) {
        if (difference->node_marks[section->side][i] != section->mark)
            continue;
        const struct pdb_term *node = pdb_ir_node(graph, i);
        pdb_out_printf(out, "%s%c ", count++ ? "" : "\n", section->sign);
        write_node_name(texts, node, out);
        if (section->mark == PDB_MARK_CHANGED && earlier_id(difference, i) != pdb_ir_node_id(graph, i))
            pdb_out_printf(out, " (was node %" PRId64 ")", earlier_id(difference, i));
        struct pdb_inlining_walk stack = pdb_inlining_of(graph->terms, pdb_node_origin(graph->terms, node));
        struct pdb_ir_frame frame;
        if (pdb_inlining_next(&stack, &frame)) {
            pdb_ir_frame_write(&texts->buffer, &frame);
            pdb_out_text(out, "  at ");
            pdb_escape_text(out, pdb_ir_take(texts));
        }
        pdb_out_char(out, '\n');
        if (section->mark == PDB_MARK_CHANGED)
            PDB_TRY(pdb_ir_difference_changes(difference, i, &changes));
        for (size_t j = 0; j < changes.len; j++) {
            pdb_ir_change_write(texts, &changes.items[j]);
            pdb_out_text(out, "    ");
            pdb_escape_text(out, pdb_ir_take(texts));
            pdb_out_char(out, '\n');
        }
    }
    return NULL;
}

static void write_edges(struct pdb_ir_difference *difference, const struct section *section, struct pdb_out *out)
{
    const struct pdb_ir_graph *graph = difference->pairing.graphs[section->side];
    for (size_t i = 0, count = 0; i < graph->edges.len; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[i];
        if (difference->edge_marks[section->side][i] != section->mark)
            continue;
        pdb_out_printf(out, "%s%c edge ", count++ ? "" : "\n", section->sign);
        write_node_name(&difference->texts, pdb_ir_node(graph, edge->from), out);
        pdb_out_text(out, " -> ");
        write_node_name(&difference->texts, pdb_ir_node(graph, edge->to), out);
        pdb_out_text(out, "  (");
        pdb_ir_write_port(out, graph->terms, edge);
        pdb_out_text(out, ")\n");
    }
}

struct pdb_error *pdb_ir_difference_write_text(struct pdb_ir_difference *difference, struct pdb_out *out)
{
    write_heading(difference, out);
    for (size_t i = 0; i < NODE_SECTIONS; i++)
        PDB_TRY(write_nodes(difference, &sections[i], out));
    for (size_t i = 0; i < EDGE_SECTIONS; i++)
        write_edges(difference, &sections[i], out);
    return NULL;
}

static void write_json_value(struct pdb_ir_texts *texts, struct pdb_json *json, const char *key, pdb_id value)
{
    if (value == PDB_NO_ID)
        pdb_json_null(json, key);
    else
        pdb_json_str(json, key, pdb_ir_value(texts, pdb_term_at(texts->terms, value)));
}

static struct pdb_error *write_json_changes(struct pdb_ir_difference *difference, size_t node, pdb_ir_changes *changes,
                                            struct pdb_json *json)
{
    PDB_TRY(pdb_ir_difference_changes(difference, node, changes));
    pdb_json_int(json, "base_id", earlier_id(difference, node));
    pdb_json_array(json, "changes");
    for (size_t i = 0; i < changes->len; i++) {
        pdb_json_object(json, NULL);
        pdb_json_str(json, "key", changes->items[i].key);
        write_json_value(&difference->texts, json, "base_value", changes->items[i].before);
        write_json_value(&difference->texts, json, "value", changes->items[i].after);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    return NULL;
}

static struct pdb_error *write_json_nodes(struct pdb_ir_difference *difference, const struct section *section,
                                          struct pdb_json *json)
{
    const struct pdb_ir_graph *graph = difference->pairing.graphs[section->side];
    pdb_ir_changes changes = {0};
    pdb_json_array(json, section->name);
    for (size_t i = 0; i < graph->node_count; i++) {
        if (difference->node_marks[section->side][i] != section->mark)
            continue;
        pdb_json_object(json, NULL);
        pdb_ir_json_node(json, &difference->texts, pdb_ir_node(graph, i));
        if (section->mark == PDB_MARK_CHANGED)
            PDB_TRY(write_json_changes(difference, i, &changes, json));
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    return NULL;
}

struct pdb_error *pdb_ir_difference_write_json(struct pdb_ir_difference *difference, struct pdb_out *out)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    for (enum pdb_side_index side = 0; side < PDB_SIDES; side++) {
        pdb_json_object(&json, side == PDB_BEFORE ? "base" : "graph");
        pdb_ir_json_heading(&json, &difference->phases[side].heading);
        pdb_json_end_object(&json);
    }
    pdb_json_text(&json, "paired_by", difference->rules.across_runs ? "content" : "id");
    pdb_json_object(&json, "nodes");
    for (size_t i = 0; i < NODE_SECTIONS; i++)
        PDB_TRY(write_json_nodes(difference, &sections[i], &json));
    pdb_json_end_object(&json);
    pdb_json_object(&json, "edges");
    for (const struct section *section = sections; section < sections + EDGE_SECTIONS; section++) {
        const struct pdb_ir_graph *graph = difference->pairing.graphs[section->side];
        pdb_json_array(&json, section->name);
        for (size_t i = 0; i < graph->edges.len; i++)
            if (difference->edge_marks[section->side][i] == section->mark)
                pdb_ir_json_edge(&json, graph, &graph->edges.items[i]);
        pdb_json_end_array(&json);
    }
    pdb_json_end_object(&json);
    pdb_json_end_object(&json);
    return NULL;
}
