/* `ir show` as JSON. A subgraph is written in place, like the graph around it. */
#include <math.h>

#include "query/ir/show.h"
#include "schema/inlining.h"
#include "schema/term_text.h"

struct writer {
    struct pdb_json json;
    struct pdb_ir_texts texts;
    struct pdb_ir_snippets snippets;
    struct pdb_out draft;
    unsigned depth;
};

static struct pdb_error *write_graph(struct writer *writer, const struct pdb_ir_graph *graph,
                                     const enum pdb_visibility *visibility);

static struct pdb_error *write_subgraph(struct writer *writer, pdb_id term)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_ir_graph graph;
    if (writer->depth == PDB_MAX_GRAPH_DEPTH)
        return pdb_error_new(PDB_CORRUPT, "subgraphs are nested more than %d deep", PDB_MAX_GRAPH_DEPTH);
    PDB_TRY(pdb_ir_graph_open(&scratch, writer->texts.terms, term, &graph));
    writer->depth++;
    pdb_json_object(&writer->json, NULL);
    PDB_TRY(write_graph(writer, &graph, NULL));
    pdb_json_end_object(&writer->json);
    writer->depth--;
    return NULL;
}

/** Of any kind but a graph. */
static void write_value(struct pdb_ir_texts *texts, const struct pdb_term *value, struct pdb_json *json)
{
    bool is_real = value->kind == PDB_TERM_FLOAT || value->kind == PDB_TERM_DOUBLE;
    if (value->kind == PDB_TERM_ARRAY) {
        pdb_json_array(json, NULL);
        for (size_t i = 0; i < value->part_count && !pdb_out_failed(json->out); i++)
            write_value(texts, pdb_term_part(texts->terms, value, i), json);
        pdb_json_end_array(json);
    } else if (value->kind == PDB_TERM_NULL || value->kind == PDB_TERM_BOOL || value->kind == PDB_TERM_INT ||
               value->kind == PDB_TERM_LONG || (is_real && isfinite(pdb_term_real(value)))) {
        pdb_json_raw(json, NULL, pdb_ir_value(texts, value)); /* Java spells these as JSON does. */
    } else {
        pdb_json_str(json, NULL, pdb_ir_value(texts, value));
    }
}

static struct pdb_error *write_property(struct writer *writer, pdb_id key, pdb_id value)
{
    const struct pdb_terms *terms = writer->texts.terms;
    enum pdb_term_kind kind = pdb_term_at(terms, value)->kind;
    if (kind == PDB_TERM_GRAPH || kind == PDB_TERM_ARRAY) { /* These can be too long to draft. */
        pdb_json_key(&writer->json, pdb_term_at(terms, key)->text);
        if (kind == PDB_TERM_GRAPH)
            return write_subgraph(writer, value);
        write_value(&writer->texts, pdb_term_at(terms, value), &writer->json);
        return NULL;
    }
    struct pdb_str member = pdb_ir_snippet(&writer->snippets, pdb_id_pair(key, value));
    if (!member.len) {
        struct pdb_json draft = {.out = &writer->draft, .depth = 1};
        pdb_json_key(&draft, pdb_term_at(terms, key)->text);
        write_value(&writer->texts, pdb_term_at(terms, value), &draft);
        PDB_TRY(pdb_ir_snippet_keep(&writer->snippets, pdb_id_pair(key, value), &writer->draft, &member));
    }
    pdb_json_raw(&writer->json, NULL, member);
    return NULL;
}

static struct pdb_error *write_properties(struct writer *writer, pdb_id list)
{
    const struct pdb_term *properties = pdb_term_at(writer->texts.terms, list);
    pdb_json_object(&writer->json, "properties");
    for (size_t i = 0; i < properties->part_count && !pdb_out_failed(writer->json.out); i += 2)
        PDB_TRY(write_property(writer, properties->parts[i], properties->parts[i + 1]));
    pdb_json_end_object(&writer->json);
    return NULL;
}

static void write_frame(struct pdb_ir_texts *texts, const struct pdb_ir_frame *frame, struct pdb_json *json)
{
    pdb_json_object(json, NULL);
    pdb_ir_frame_write_method(&texts->buffer, frame);
    pdb_json_str(json, "method", pdb_ir_take(texts));
    pdb_json_str(json, "file", frame->file);
    pdb_json_int(json, "line", frame->line);
    pdb_json_int(json, "bci", frame->bci);
    pdb_json_end_object(json);
}

static struct pdb_error *write_stack(struct writer *writer, const struct pdb_term *origin)
{
    struct pdb_inlining_walk stack = pdb_inlining_of(writer->texts.terms, origin);
    struct pdb_ir_frame frame;
    pdb_json_array(&writer->json, "position");
    while (origin->kind == PDB_TERM_STRING && pdb_inlining_next(&stack, &frame))
        write_frame(&writer->texts, &frame, &writer->json);
    for (; origin->kind == PDB_TERM_POSITION; origin = pdb_term_part(stack.terms, origin, PDB_POSITION_CALLER)) {
        pdb_id key = pdb_term_id(stack.terms, origin); /* No property has a key this low. */
        struct pdb_str object = pdb_ir_snippet(&writer->snippets, key);
        stack.position = origin;
        if (!object.len && pdb_inlining_next(&stack, &frame)) {
            write_frame(&writer->texts, &frame, &(struct pdb_json){.out = &writer->draft, .depth = 1});
            PDB_TRY(pdb_ir_snippet_keep(&writer->snippets, key, &writer->draft, &object));
        }
        pdb_json_raw(&writer->json, NULL, object);
    }
    pdb_json_end_array(&writer->json);
    return NULL;
}

/** Those of the innermost frame, unless its own line of Java is all that there is. */
static void write_locations(const struct pdb_terms *terms, const struct pdb_term *origin, struct pdb_json *json)
{
    if (origin->part_count <= PDB_POSITION_LOCATIONS ||
        (origin->part_count == PDB_POSITION_LOCATIONS + 1 &&
         pdb_location_is_java(terms, pdb_term_part(terms, origin, PDB_POSITION_LOCATIONS))))
        return;
    pdb_json_array(json, "locations");
    for (size_t i = PDB_POSITION_LOCATIONS; i < origin->part_count; i++) {
        const struct pdb_term *location = pdb_term_part(terms, origin, i);
        pdb_json_object(json, NULL);
        pdb_json_str(json, "file", pdb_term_part(terms, location, PDB_LOCATION_URI)->text);
        pdb_json_str(json, "language", pdb_term_part(terms, location, PDB_LOCATION_LANGUAGE)->text);
        pdb_json_int(json, "line", location->numbers[PDB_LOCATION_LINE]);
        pdb_json_int(json, "start", location->numbers[PDB_LOCATION_START]);
        pdb_json_int(json, "end", location->numbers[PDB_LOCATION_END]);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

static struct pdb_error *write_node(struct writer *writer, const struct pdb_ir_graph *graph, size_t index,
                                    bool is_chosen)
{
    struct pdb_json *json = &writer->json;
    const struct pdb_term *node = pdb_ir_node(graph, index);
    const struct pdb_term *origin = pdb_node_origin(graph->terms, node);
    pdb_json_object(json, NULL);
    pdb_ir_json_node(json, &writer->texts, node);
    pdb_json_bool(json, "has_predecessor", node->numbers[PDB_NODE_HAS_PREDECESSOR]);
    if (is_chosen)
        pdb_json_bool(json, "chosen", true);
    if (graph->block_of[index] != PDB_NO_ID)
        pdb_json_int(json, "block", pdb_ir_block_id(graph, graph->block_of[index]));
    if (origin->kind != PDB_TERM_NULL)
        PDB_TRY(write_stack(writer, origin));
    write_locations(graph->terms, origin, json);
    PDB_TRY(write_properties(writer, node->parts[PDB_NODE_PROPERTIES]));
    pdb_json_end_object(json);
    return NULL;
}

static void write_block(struct pdb_json *json, const struct pdb_term *block)
{
    size_t members_end = pdb_block_members_end(block);
    pdb_json_object(json, NULL);
    pdb_json_int(json, "id", block->numbers[PDB_BLOCK_ID]);
    pdb_json_array(json, "nodes");
    for (size_t i = PDB_BLOCK_IDS; i < members_end; i++)
        if (pdb_slot_is_used(block->numbers[i]))
            pdb_json_int(json, NULL, block->numbers[i]);
    pdb_json_end_array(json);
    pdb_json_array(json, "successors");
    for (size_t i = members_end; i < block->number_count; i++)
        pdb_json_int(json, NULL, block->numbers[i]);
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

/** A NULL visibility shows every node. */
static struct pdb_error *write_graph(struct writer *writer, const struct pdb_ir_graph *graph,
                                     const enum pdb_visibility *visibility)
{
    struct pdb_json *json = &writer->json;
    PDB_TRY(write_properties(writer, graph->properties));
    pdb_json_array(json, "nodes");
    for (size_t i = 0; i < graph->node_count && !pdb_out_failed(json->out); i++)
        if (!visibility || visibility[i] != PDB_HIDDEN)
            PDB_TRY(write_node(writer, graph, i, visibility && visibility[i] == PDB_CHOSEN));
    pdb_json_end_array(json);
    pdb_json_array(json, "edges");
    for (size_t i = 0; i < graph->edges.len; i++)
        if (!visibility || pdb_ir_shows_edge(visibility, &graph->edges.items[i]))
            pdb_ir_json_edge(json, graph, &graph->edges.items[i]);
    pdb_json_end_array(json);
    pdb_json_array(json, "blocks");
    for (size_t i = 0; i < graph->block_count; i++)
        write_block(json, pdb_term_at(graph->terms, graph->blocks[i]));
    pdb_json_end_array(json);
    return NULL;
}

struct pdb_error *pdb_ir_show_json(struct pdb_context *context, const struct pdb_ir_shown *shown)
{
    struct writer writer = {.json.out = context->out,
                            .snippets.arena = context->arena,
                            .draft.arena = context->arena,
                            .texts = {.terms = shown->graph->terms, .buffer.arena = context->arena}};
    struct pdb_json *json = &writer.json;
    pdb_json_object(json, NULL);
    pdb_ir_json_heading(json, shown->heading);
    pdb_json_int(json, "deleted_references", shown->deleted_references);
    pdb_json_array(json, "classes");
    for (size_t i = 0; i < shown->classes.len; i++) {
        pdb_json_object(json, NULL);
        pdb_json_str(json, "class", shown->classes.items[i].name);
        pdb_json_int(json, "nodes", shown->classes.items[i].count);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    if (!shown->is_summary)
        PDB_TRY(pdb_ir_texts_finish(&writer.texts, write_graph(&writer, shown->graph, shown->visibility)));
    pdb_json_end_object(json);
    return NULL;
}
