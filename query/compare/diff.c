#include "query/compare/diff.h"

#include <math.h>

#include "base/interner.h"
#include "query/compare/generated.h"

/** Gives nodes that print alike one id, so that a stack counts once for their common name. */
static struct pdb_error *rename_nodes(struct pdb_arena *arena, struct pdb_frames *frames,
                                      struct pdb_str_interner *names)
{
    pdb_id *ids;
    PDB_TRY(PDB_NEW(arena, frames->nodes.len, &ids));
    for (size_t node = 0; node < frames->nodes.len; node++) {
        struct pdb_str name;
        PDB_TRY(pdb_name_without_generated_tail(arena, frames->nodes.items[node].label, &name));
        PDB_TRY(pdb_intern_str(arena, names, name, &ids[node]));
    }
    for (size_t i = 1; i < frames->frames.len; i++)
        frames->frames.items[i].node = ids[frames->frames.items[i].node];
    return PDB_VEC_RESIZE(arena, &frames->nodes, names->keys.len);
}

static struct pdb_error *add_side(struct pdb_arena *arena, struct pdb_diff *diff, const struct pdb_side *side,
                                  const struct pdb_node_options *options, struct pdb_str_interner *names)
{
    struct pdb_frames_spec spec = {.options = options, .metric = side->loaded.metric, .ignore_inlined = true};
    struct pdb_frames frames;
    struct pdb_cost *costs;
    PDB_TRY(pdb_frames_build(arena, side->loaded.profile, &spec, &frames));
    PDB_TRY(rename_nodes(arena, &frames, names));
    PDB_TRY(pdb_frames_costs(arena, &frames, &costs));
    PDB_TRY(PDB_VEC_RESIZE(arena, &diff->changes, names->keys.len));
    for (size_t id = 0; id < names->keys.len; id++) {
        struct pdb_change *change = &diff->changes.items[id];
        change->name = names->keys.items[id];
        *(side == &diff->comparison.sides[PDB_BEFORE] ? &change->base : &change->new) = costs[id];
    }
    return NULL;
}

static int compare_changes(const void *left, const void *right, void *by_cum)
{
    const struct pdb_change *a = left, *b = right;
    int flat_order = PDB_COMPARE(fabs(b->flat), fabs(a->flat)), cum_order = PDB_COMPARE(fabs(b->cum), fabs(a->cum));
    int order = flat_order && !(cum_order && *(const bool *)by_cum) ? flat_order : cum_order;
    return order ? order : pdb_str_compare(a->name, b->name);
}

struct pdb_error *pdb_diff_compute(struct pdb_arena *arena, struct pdb_diff *diff,
                                   const struct pdb_node_options *options, bool by_cum)
{
    const struct pdb_side *base = &diff->comparison.sides[PDB_BEFORE], *new = &diff->comparison.sides[PDB_AFTER];
    struct pdb_str_interner names = {0};
    PDB_TRY(add_side(arena, diff, base, options, &names));
    PDB_TRY(add_side(arena, diff, new, options, &names));

    size_t kept = 0;
    for (size_t i = 0; i < diff->changes.len; i++) {
        struct pdb_change change = diff->changes.items[i];
        change.flat = (double)change.new.flat / new->denominator - (double)change.base.flat / base->denominator;
        change.cum = (double)change.new.cum / new->denominator - (double)change.base.cum / base->denominator;
        if (change.base.flat || change.base.cum || change.new.flat || change.new.cum)
            diff->changes.items[kept++] = change;
    }
    diff->changes.len = kept;
    PDB_SORT(diff->changes.items, kept, compare_changes, &by_cum);
    return NULL;
}
