#include "schema/inlining.h"

#include <ctype.h>

#include "schema/graph.h"

const struct pdb_term *pdb_node_origin(const struct pdb_terms *terms, const struct pdb_term *node)
{
    const struct pdb_term *value = pdb_node_property(terms, node, "nodeSourcePosition");
    return value->kind == PDB_TERM_POSITION || value->kind == PDB_TERM_STRING ? value : pdb_term_at(terms, 0);
}

struct pdb_inlining_walk pdb_inlining_of(const struct pdb_terms *terms, const struct pdb_term *origin)
{
    return (struct pdb_inlining_walk){.terms = terms, .position = origin, .text = origin->text};
}

bool pdb_location_is_java(const struct pdb_terms *terms, const struct pdb_term *location)
{
    return pdb_str_is(pdb_term_part(terms, location, PDB_LOCATION_LANGUAGE)->text, "Java");
}

static struct pdb_ir_frame frame_of_position(const struct pdb_terms *terms, const struct pdb_term *position)
{
    struct pdb_ir_frame frame = {.line = -1, .bci = position->numbers[0]};
    const struct pdb_term *method = pdb_term_part(terms, position, PDB_POSITION_METHOD);
    if (method->kind == PDB_TERM_METHOD) {
        frame.holder = pdb_term_part(terms, method, PDB_MEMBER_CLASS)->text;
        method = pdb_term_part(terms, method, PDB_MEMBER_NAME);
    }
    frame.method = method->text;
    if (position->part_count == PDB_POSITION_LOCATIONS)
        return frame;
    const struct pdb_term *location = pdb_term_part(terms, position, PDB_POSITION_LOCATIONS);
    if (pdb_location_is_java(terms, location)) {
        frame.file = pdb_term_part(terms, location, PDB_LOCATION_URI)->text;
        frame.line = location->numbers[PDB_LOCATION_LINE];
    }
    return frame;
}

/** Drops a loader and a module, as in "app//Shop.total". A slash before a digit belongs to a generated class. */
static struct pdb_str without_module(struct pdb_str name)
{
    for (size_t i = name.len; i > 1; i--)
        if (name.data[i - 2] == '/' && !isdigit((uint8_t)name.data[i - 1]))
            return pdb_str_slice(name, i - 1, name.len);
    return name;
}

/** Reads "at java.lang.Math.min(Math.java:1336) [bci: 2]". The parentheses may hold parameter types instead. */
static bool parse_frame(struct pdb_str line, struct pdb_ir_frame *out)
{
    struct pdb_str name, place = {0}, bci;
    *out = (struct pdb_ir_frame){.line = -1, .bci = -1};
    line = pdb_str_trim(line);
    pdb_str_skip(&line, PDB_STR("at "));
    if (!pdb_str_split(&line, '(', &name) || !pdb_str_split(&line, ')', &place))
        return false;
    out->method = without_module(name);
    size_t dot = pdb_str_find_last(out->method, '.'), colon = pdb_str_find_last(place, ':');
    if (dot != PDB_NOWHERE) {
        out->holder = pdb_str_slice(out->method, 0, dot);
        out->method = pdb_str_slice(out->method, dot + 1, out->method.len);
    }
    int64_t number;
    if (colon != PDB_NOWHERE && pdb_str_to_int(pdb_str_slice(place, colon + 1, place.len), &number)) {
        out->file = pdb_str_slice(place, 0, colon);
        out->line = number;
    }
    if (pdb_str_skip(&line, PDB_STR(" [bci: ")) && pdb_str_split(&line, ']', &bci) && pdb_str_to_int(bci, &number))
        out->bci = number;
    return true;
}

bool pdb_inlining_next(struct pdb_inlining_walk *stack, struct pdb_ir_frame *out)
{
    if (stack->position->kind == PDB_TERM_POSITION) {
        *out = frame_of_position(stack->terms, stack->position);
        stack->position = pdb_term_part(stack->terms, stack->position, PDB_POSITION_CALLER);
        return true;
    }
    struct pdb_str line;
    while (pdb_str_split(&stack->text, '\n', &line))
        if (parse_frame(line, out))
            return true;
    return false;
}

void pdb_ir_frame_write_method(struct pdb_out *out, const struct pdb_ir_frame *frame)
{
    pdb_out_str(out, frame->holder);
    pdb_out_text(out, frame->holder.len ? "." : "");
    pdb_out_str(out, frame->method);
}

void pdb_ir_frame_write(struct pdb_out *out, const struct pdb_ir_frame *frame)
{
    pdb_ir_frame_write_method(out, frame);
    pdb_out_char(out, '(');
    pdb_out_str(out, frame->file);
    if (frame->line >= 0) {
        pdb_out_char(out, ':');
        pdb_out_int(out, frame->line);
    }
    pdb_out_text(out, ") [bci: ");
    pdb_out_int(out, frame->bci);
    pdb_out_char(out, ']');
}
