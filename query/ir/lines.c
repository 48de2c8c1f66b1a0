#include "query/ir/lines.h"

struct builder {
    struct pdb_arena *arena;
    struct pdb_ir_lines *result;
    struct pdb_out key;
    struct pdb_str_interner routines;
    struct pdb_int_interner lines, stacks;
    pdb_ids last_counted; /* By line: the last node, plus one, that was counted as inlined there. */
};

static struct pdb_error *find_routine(struct builder *builder, const struct pdb_ir_place *place, pdb_id *out)
{
    struct pdb_str key;
    pdb_ir_frame_write_method(&builder->key, &place->frame);
    size_t name_length = builder->key.buffer.len;
    pdb_out_char(&builder->key, '\0');
    pdb_ir_place_write_path(&builder->key, place);
    PDB_TRY(pdb_out_borrow(&builder->key, &key));
    PDB_TRY(pdb_intern_str(builder->arena, &builder->routines, key, out));
    if (*out < builder->result->routines.len)
        return NULL;
    key = builder->routines.keys.items[*out];
    struct pdb_ir_routine routine = {.name = pdb_str_slice(key, 0, name_length),
                                     .file = place->frame.file,
                                     .path = pdb_str_slice(key, name_length + 1, key.len)};
    return PDB_VEC_PUSH(builder->arena, &builder->result->routines, routine);
}

static struct pdb_error *find_line(struct builder *builder, const struct pdb_ir_place *place, pdb_id *out)
{
    struct pdb_ir_lines *result = builder->result;
    struct pdb_ir_line line = {.number = PDB_MAX(place->frame.line, 0)};
    PDB_TRY(find_routine(builder, place, &line.routine));
    PDB_TRY(pdb_intern_int(builder->arena, &builder->lines, pdb_id_pair(line.routine, (pdb_id)line.number), out));
    if (*out < result->lines.len)
        return NULL;
    PDB_TRY(PDB_VEC_PUSH(builder->arena, &result->routines.items[line.routine].lines, *out));
    PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->last_counted, 0));
    return PDB_VEC_PUSH(builder->arena, &result->lines, line);
}

static struct pdb_error *add_node(struct builder *builder, pdb_id node, const pdb_ir_places *places)
{
    struct pdb_ir_lines *result = builder->result;
    pdb_id stack = PDB_NO_ID, line = 0;
    for (size_t i = places->len; i-- > 0;) {
        pdb_id caller = stack;
        PDB_TRY(find_line(builder, &places->items[i], &line));
        PDB_TRY(pdb_intern_int(builder->arena, &builder->stacks, pdb_id_pair(line, caller), &stack));
        if (stack == result->stacks.len)
            PDB_TRY(
                PDB_VEC_PUSH(builder->arena, &result->stacks, (struct pdb_ir_stack){.line = line, .caller = caller}));
        if (i > 0 && builder->last_counted.items[line] != node + 1) {
            builder->last_counted.items[line] = node + 1;
            result->lines.items[line].inlined++;
        }
    }
    pdb_ids *nodes = &result->stacks.items[stack].nodes;
    if (nodes->len == 0)
        PDB_TRY(PDB_VEC_PUSH(builder->arena, &result->lines.items[line].stacks, stack));
    return PDB_VEC_PUSH(builder->arena, nodes, node);
}

static int compare_lines(const void *a, const void *b, void *context)
{
    const struct pdb_ir_line *lines = context;
    return PDB_COMPARE(lines[*(const pdb_id *)a].number, lines[*(const pdb_id *)b].number);
}

/** Places the nodes of the guest program, or the others. */
static struct pdb_error *add_nodes(struct builder *builder, const struct pdb_ir_graph *graph, bool interpreter,
                                   bool of_guest)
{
    pdb_ir_places places = {0};
    for (pdb_id i = 0; i < graph->node_count; i++) {
        struct pdb_ir_place state;
        PDB_TRY(pdb_ir_places_of_node(builder->arena, graph, i, interpreter, &places));
        if (builder->result->is_from_states && pdb_ir_place_of_state(graph->terms, pdb_ir_node(graph, i), &state))
            PDB_TRY(PDB_VEC_PUSH(builder->arena, &places, state));
        if (places.len && places.items[0].is_guest == of_guest) {
            PDB_TRY(add_node(builder, i, &places));
            builder->result->unplaced--;
        }
    }
    return NULL;
}

struct pdb_error *pdb_ir_lines_build(struct pdb_arena *arena, const struct pdb_ir_graph *graph, bool interpreter,
                                     struct pdb_ir_lines *out)
{
    struct builder builder = {.arena = arena, .result = out, .key.arena = arena};
    *out = (struct pdb_ir_lines){.unplaced = graph->node_count, .is_from_states = !pdb_ir_places_are_known(graph)};
    PDB_TRY(add_nodes(&builder, graph, interpreter, true));
    if (out->routines.len == 0)
        PDB_TRY(add_nodes(&builder, graph, interpreter, false));
    for (size_t i = 0; i < out->routines.len; i++)
        PDB_SORT(out->routines.items[i].lines.items, out->routines.items[i].lines.len, compare_lines, out->lines.items);
    return NULL;
}
