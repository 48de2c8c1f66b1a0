#include "query/ir/method.h"

#include "query/ir/places.h"

enum answer { UNKNOWN, NO, YES };

struct matcher {
    const struct pdb_terms *terms;
    struct pdb_regex *pattern;
    uint32_t *answers; /* By node and by origin. */
    struct pdb_out name;
};

static struct pdb_error *match_frame(struct matcher *matcher, const struct pdb_ir_frame *frame, bool *out)
{
    struct pdb_str name;
    pdb_ir_frame_write_method(&matcher->name, frame);
    PDB_TRY(pdb_out_borrow(&matcher->name, &name));
    return pdb_regex_match(matcher->pattern, name, out);
}

static struct pdb_error *match_node(struct matcher *matcher, const struct pdb_term *node, bool *out)
{
    const struct pdb_term *origin = pdb_node_origin(matcher->terms, node);
    struct pdb_ir_place place;
    if (origin->kind == PDB_TERM_NULL)
        return pdb_ir_place_of_state(matcher->terms, node, &place) ? match_frame(matcher, &place.frame, out) : NULL;
    uint32_t *answer = &matcher->answers[pdb_term_id(matcher->terms, origin)];
    struct pdb_inlining_walk stack = pdb_inlining_of(matcher->terms, origin);
    *out = *answer == YES;
    while (*answer == UNKNOWN && !*out && pdb_inlining_next(&stack, &place.frame))
        PDB_TRY(match_frame(matcher, &place.frame, out));
    *answer = *out ? YES : NO;
    return NULL;
}

struct pdb_error *pdb_ir_has_method(const struct pdb_ir_entry *entry, struct pdb_regex *pattern, bool *out)
{
    *out = !pattern;
    for (int64_t group = entry->graph->group; group != PDB_NO_RECORD && !*out; group = entry->groups[group].group)
        if (entry->groups[group].method.len)
            PDB_TRY(pdb_regex_match(pattern, entry->groups[group].method, out));
    if (*out)
        return NULL;

    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct matcher matcher = {.pattern = pattern, .name.arena = &scratch};
    const struct pdb_term *nodes;
    PDB_TRY(pdb_ir_entry_nodes(entry, &matcher.terms, &nodes));
    PDB_TRY(pdb_ir_entry_memo(entry, PDB_MEMO_METHOD, &matcher.answers));
    for (size_t i = 0; i < nodes->part_count && !*out; i++) {
        uint32_t *answer = &matcher.answers[nodes->parts[i]];
        *out = *answer == YES;
        if (*answer == UNKNOWN)
            PDB_TRY(match_node(&matcher, pdb_term_part(matcher.terms, nodes, i), out));
        *answer = *out ? YES : NO;
    }
    return NULL;
}
