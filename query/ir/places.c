#include "query/ir/places.h"

#include "schema/term_text.h"

/** The innermost frame lists the guest's locations for the whole stack, each many times in a row. */
static struct pdb_error *add_guest_places(struct pdb_arena *arena, const struct pdb_terms *terms,
                                          const struct pdb_term *position, pdb_ir_places *places)
{
    for (size_t i = PDB_POSITION_LOCATIONS; i < position->part_count; i++) {
        const struct pdb_term *location = pdb_term_part(terms, position, i);
        struct pdb_ir_frame frame = {.file = pdb_term_part(terms, location, PDB_LOCATION_URI)->text,
                                     .line = location->numbers[PDB_LOCATION_LINE],
                                     .bci = -1};
        const struct pdb_ir_frame *last = places->len ? &places->items[places->len - 1].frame : NULL;
        if (!pdb_location_is_java(terms, location) &&
            !(last && last->line == frame.line && pdb_str_equal(last->file, frame.file)))
            PDB_TRY(PDB_VEC_PUSH(arena, places, (struct pdb_ir_place){frame, true}));
    }
    return NULL;
}

struct pdb_error *pdb_ir_places_of_node(struct pdb_arena *arena, const struct pdb_ir_graph *graph, size_t node,
                                        bool interpreter, pdb_ir_places *out)
{
    const struct pdb_term *origin = pdb_node_origin(graph->terms, pdb_ir_node(graph, node));
    out->len = 0;
    if (!interpreter)
        PDB_TRY(add_guest_places(arena, graph->terms, origin, out));
    if (out->len)
        return NULL;
    struct pdb_inlining_walk stack = pdb_inlining_of(graph->terms, origin);
    struct pdb_ir_place place = {0};
    while (pdb_inlining_next(&stack, &place.frame))
        PDB_TRY(PDB_VEC_PUSH(arena, out, place));
    return NULL;
}

bool pdb_ir_place_of_state(const struct pdb_terms *terms, const struct pdb_term *state, struct pdb_ir_place *out)
{
    const struct pdb_term *file = pdb_node_property(terms, state, "sourceFile");
    const struct pdb_term *line = pdb_node_property(terms, state, "sourceLine");
    if (file->kind != PDB_TERM_STRING || line->kind != PDB_TERM_INT)
        return false;
    *out = (struct pdb_ir_place){.frame = {.file = file->text, .line = line->numbers[0], .bci = -1}};

    /* Such as "ResolvedJavaMethodBytecode<Shop.fib(int)>", without the package. */
    struct pdb_str code = pdb_node_property(terms, state, "code")->text;
    size_t start = pdb_str_find(code, PDB_STR("<")), end = pdb_str_find(code, PDB_STR("("));
    if (start < end && end != PDB_NOWHERE)
        out->frame.method = pdb_str_slice(code, start + 1, end);
    return true;
}

void pdb_ir_place_write_path(struct pdb_out *out, const struct pdb_ir_place *place)
{
    struct pdb_str file = place->frame.file, holder = place->frame.holder;
    if (pdb_str_starts_with(file, PDB_STR("file:///")))
        pdb_str_skip(&file, PDB_STR("file://"));
    else if (pdb_str_starts_with(file, PDB_STR("file:/")))
        pdb_str_skip(&file, PDB_STR("file:"));
    if (file.len && pdb_str_find_last(file, '/') == PDB_NOWHERE) {
        struct pdb_str package = pdb_str_slice(holder, 0, holder.len - pdb_simple_class_name(holder).len), part;
        while (pdb_str_split(&package, '.', &part)) {
            pdb_out_str(out, part);
            pdb_out_char(out, '/');
        }
    }
    pdb_out_str(out, file);
}

bool pdb_ir_places_are_known(const struct pdb_ir_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++)
        if (pdb_node_origin(graph->terms, pdb_ir_node(graph, i))->kind != PDB_TERM_NULL)
            return true;
    return false;
}
