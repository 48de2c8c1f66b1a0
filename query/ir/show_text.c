/* `ir show` as text: each node with its edges, its inlining stack and its properties. */
#include <inttypes.h>

#include "base/escape.h"
#include "query/ir/places.h"
#include "query/ir/show.h"
#include "query/render/table.h"
#include "schema/term_text.h"

struct writer {
    struct pdb_arena *arena;
    struct pdb_out *out;
    const struct pdb_ir_shown *shown;
    struct pdb_ir_texts texts;
    struct pdb_ir_links links;
    pdb_ir_places places;
    struct pdb_ir_snippets snippets;
    struct pdb_out draft;
};

static struct pdb_error *write_properties(struct writer *writer, pdb_id list, const struct pdb_term *skipped)
{
    const struct pdb_terms *terms = writer->texts.terms;
    const struct pdb_term *properties = pdb_term_at(terms, list);
    for (size_t i = 0; i < properties->part_count && !pdb_out_failed(writer->out); i += 2) {
        const struct pdb_term *value = pdb_term_part(terms, properties, i + 1);
        if (value == skipped && value->kind != PDB_TERM_NULL)
            continue;
        uint64_t key = pdb_id_pair(properties->parts[i], properties->parts[i + 1]);
        struct pdb_str line = pdb_ir_snippet(&writer->snippets, key);
        if (!line.len) {
            pdb_out_text(&writer->draft, "    ");
            pdb_escape_text(&writer->draft, pdb_term_part(terms, properties, i)->text);
            pdb_out_text(&writer->draft, " = ");
            pdb_escape_text(&writer->draft, pdb_ir_value(&writer->texts, value));
            pdb_out_char(&writer->draft, '\n');
            PDB_TRY(pdb_ir_snippet_keep(&writer->snippets, key, &writer->draft, &line));
        }
        pdb_out_str(writer->out, line);
    }
    return NULL;
}

static struct pdb_error *draft_stack(struct writer *writer, size_t node, const struct pdb_term *origin)
{
    struct pdb_out *out = &writer->draft;
    PDB_TRY(pdb_ir_places_of_node(writer->arena, writer->shown->graph, node, false, &writer->places));
    for (size_t i = 0; i < writer->places.len && writer->places.items[i].is_guest; i++) {
        pdb_out_text(out, "    at ");
        pdb_escape_text(out, writer->places.items[i].frame.file);
        pdb_out_printf(out, ":%" PRId64 "\n", writer->places.items[i].frame.line);
    }
    struct pdb_inlining_walk stack = pdb_inlining_of(writer->texts.terms, origin);
    struct pdb_ir_frame frame;
    while (pdb_inlining_next(&stack, &frame) && !pdb_out_failed(out)) {
        pdb_ir_frame_write(&writer->texts.buffer, &frame);
        pdb_out_text(out, "    at ");
        pdb_escape_text(out, pdb_ir_take(&writer->texts));
        pdb_out_char(out, '\n');
    }
    return NULL;
}

static struct pdb_error *write_stack(struct writer *writer, size_t node, const struct pdb_term *origin)
{
    pdb_id key = pdb_term_id(writer->texts.terms, origin); /* No property has a key this low. */
    struct pdb_str lines = pdb_ir_snippet(&writer->snippets, key);
    if (!lines.len) {
        PDB_TRY(draft_stack(writer, node, origin));
        PDB_TRY(pdb_ir_snippet_keep(&writer->snippets, key, &writer->draft, &lines));
    }
    pdb_out_str(writer->out, lines);
    return NULL;
}

enum side { INPUTS, USERS, PREDECESSORS, SUCCESSORS, SIDE_COUNT };

static void write_edges(struct writer *writer, pdb_id node, enum side side)
{
    static const char *const headings[] = {"    inputs: ", "    used by: ", "    follows: ", "    successors: "};
    const struct pdb_ir_graph *graph = writer->shown->graph;
    bool is_incoming = side == INPUTS || side == PREDECESSORS, is_owner = side == INPUTS || side == SUCCESSORS;
    size_t count = 0;
    for (pdb_id i = writer->links.starts[node]; i < writer->links.starts[node + 1]; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[writer->links.edges[i]];
        if ((is_incoming ? edge->to : edge->from) != node ||
            pdb_edge_is_control(graph->terms, edge) != (side >= PREDECESSORS))
            continue;
        pdb_out_text(writer->out, count++ ? ", " : headings[side]);
        if (is_owner) {
            pdb_ir_write_port(writer->out, graph->terms, edge);
            pdb_out_char(writer->out, '=');
        }
        pdb_out_int(writer->out, pdb_ir_node_id(graph, is_incoming ? edge->from : edge->to));
    }
    pdb_out_text(writer->out, count ? "\n" : "");
}

static struct pdb_error *write_node(struct writer *writer, pdb_id index)
{
    const struct pdb_ir_graph *graph = writer->shown->graph;
    const struct pdb_term *node = pdb_ir_node(graph, index);
    struct pdb_out *out = writer->out;
    pdb_out_printf(out, "\n%" PRId64 " ", node->numbers[PDB_NODE_ID]);
    pdb_escape_text(out, pdb_ir_label(&writer->texts, node));
    pdb_out_text(out, "  (");
    pdb_escape_text(out, pdb_simple_class_name(pdb_node_class_name(graph->terms, node)));
    if (graph->block_of[index] != PDB_NO_ID)
        pdb_out_printf(out, " in B%" PRId64, pdb_ir_block_id(graph, graph->block_of[index]));
    pdb_out_text(out, writer->shown->visibility[index] == PDB_CHOSEN ? ")  <--\n" : ")\n");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        write_edges(writer, index, side);
    const struct pdb_term *origin = pdb_node_origin(graph->terms, node);
    PDB_TRY(write_stack(writer, index, origin));
    return write_properties(writer, node->parts[PDB_NODE_PROPERTIES], origin);
}

static void write_blocks(const struct pdb_ir_graph *graph, struct pdb_out *out)
{
    pdb_out_text(out, graph->block_count ? "\n" : "");
    for (size_t i = 0; i < graph->block_count; i++) {
        const struct pdb_term *block = pdb_term_at(graph->terms, graph->blocks[i]);
        size_t members_end = pdb_block_members_end(block);
        pdb_out_printf(out, "B%" PRId64 ":", block->numbers[PDB_BLOCK_ID]);
        for (size_t at = PDB_BLOCK_IDS; at < block->number_count; at++) {
            pdb_out_text(out, at == members_end ? " ->" : "");
            if (at >= members_end || pdb_slot_is_used(block->numbers[at]))
                pdb_out_printf(out, " %s%" PRId64, at < members_end ? "" : "B", block->numbers[at]);
        }
        pdb_out_char(out, '\n');
    }
}

static struct pdb_error *write_summary(struct pdb_context *context, const struct pdb_ir_shown *shown)
{
    const struct pdb_column columns[] = {{PDB_STR("nodes"), PDB_ALIGN_RIGHT}, {PDB_STR("class"), PDB_ALIGN_LEFT}};
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < shown->classes.len; i++) {
        pdb_table_printf(&table, "%zu", shown->classes.items[i].count);
        pdb_table_add(&table, shown->classes.items[i].name);
    }
    pdb_out_char(context->out, '\n');
    return pdb_table_write(&table, context->out);
}

static struct pdb_error *write_graph(struct writer *writer)
{
    const struct pdb_ir_graph *graph = writer->shown->graph;
    PDB_TRY(pdb_ir_links_build(writer->arena, graph, &writer->links));
    PDB_TRY(write_properties(writer, graph->properties, NULL));
    for (pdb_id i = 0; i < graph->node_count && !pdb_out_failed(writer->out); i++)
        if (writer->shown->visibility[i] != PDB_HIDDEN)
            PDB_TRY(write_node(writer, i));
    if (writer->shown->node_count == graph->node_count)
        write_blocks(graph, writer->out);
    return NULL;
}

struct pdb_error *pdb_ir_show_text(struct pdb_context *context, const struct pdb_ir_shown *shown)
{
    const struct pdb_ir_graph *graph = shown->graph;
    pdb_escape_text(context->out, shown->heading->name);
    pdb_out_printf(context->out, "\n%zu nodes, %zu edges, %zu blocks", graph->node_count, graph->edges.len,
                   graph->block_count);
    if (shown->deleted_references)
        pdb_out_printf(context->out, "; references to deleted nodes, left out: %zu", shown->deleted_references);
    if (shown->node_count < graph->node_count)
        pdb_out_printf(context->out, "; showing %zu nodes", shown->node_count);
    pdb_out_char(context->out, '\n');
    if (shown->is_summary)
        return write_summary(context, shown);
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = PDB_IR_MAX_MEMORY};
    struct writer writer = {.arena = &scratch,
                            .out = context->out,
                            .shown = shown,
                            .snippets.arena = &scratch,
                            .draft.arena = &scratch,
                            .texts = {.terms = graph->terms, .buffer.arena = &scratch}};
    return pdb_ir_texts_finish(&writer.texts, write_graph(&writer));
}
