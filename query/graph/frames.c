/* Builds the frame tree in three passes over the scopes, and sums it by node. */
#include "query/graph/frames.h"

#include "base/interner.h"
#include "query/graph/calls.h"

struct builder {
    struct pdb_arena *arena;
    const struct pdb_frames_spec *spec;
    struct pdb_frames *tree;
    /* Finds every child but a parent's first. Most frames are only children, so most look-ups never get here. */
    struct pdb_index later_children;
    struct pdb_arena *scratch;
};

static bool is_step(const struct builder *builder, const struct pdb_frame *frame, struct pdb_step step)
{
    return frame->node == step.node && (frame->is_inline == step.is_inline || builder->spec->ignore_inlined);
}

static struct pdb_error *add_frame(struct builder *builder, pdb_id parent, struct pdb_step step, pdb_id *out)
{
    *out = (pdb_id)builder->tree->frames.len;
    return PDB_VEC_PUSH(builder->arena, &builder->tree->frames,
                        (struct pdb_frame){.parent = parent, .node = step.node, .is_inline = step.is_inline});
}

static struct pdb_error *find_child(struct builder *builder, pdb_id parent, struct pdb_step step, pdb_id *out)
{
    struct pdb_frame *frames = builder->tree->frames.items;
    pdb_id first = *out = frames[parent].first_child;
    if (!first) {
        frames[parent].first_child = (pdb_id)builder->tree->frames.len;
        return add_frame(builder, parent, step, out);
    }
    if (is_step(builder, &frames[first], step))
        return NULL;

    struct pdb_probe probe;
    uint64_t hash = pdb_hash_int(0, pdb_id_pair(parent, step.node));
    PDB_TRY(pdb_index_probe(builder->scratch, &builder->later_children, hash, &probe));
    while (pdb_probe_next(&probe, out))
        if (frames[*out].parent == parent && is_step(builder, &frames[*out], step))
            return NULL;
    PDB_TRY(add_frame(builder, parent, step, out));
    pdb_probe_insert(&probe, *out);
    return NULL;
}

/* Moves *frame down through the frames of one location. */
static struct pdb_error *descend(struct builder *builder, struct pdb_steps steps, pdb_id *frame)
{
    bool merges_into_parent = pdb_granularity_is_class_or_package(builder->spec->options->granularity);
    for (const struct pdb_step *step = steps.items; step < steps.items + steps.len; step++) {
        if (merges_into_parent && builder->tree->frames.items[*frame].node == step->node)
            continue;
        PDB_TRY(find_child(builder, *frame, *step, frame));
        if (!step->is_inline)
            builder->tree->frames.items[*frame].is_inline = false;
    }
    return NULL;
}

/* Sets the mark of every scope that a counted sample passes through. */
static void mark_used_scopes(const struct pdb_profile *profile, const struct pdb_frames_spec *spec, pdb_id *marks)
{
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        struct pdb_weight weight = pdb_sample_weight(&profile->samples, i, spec);
        marks[profile->samples.keys.items[i].scope] |= weight.value || weight.divisor;
    }
    for (size_t scope = profile->catalog.scopes.len - 1; scope > 0; scope--)
        marks[profile->catalog.scopes.items[scope].parent] |= marks[scope];
    marks[0] = 0;
}

static void add_samples(const struct pdb_samples *samples, const struct pdb_frames_spec *spec, struct pdb_frames *tree)
{
    struct pdb_frame *frames = tree->frames.items;
    for (size_t i = 0; i < samples->keys.len; i++)
        pdb_weight_add(&frames[tree->of_scope[samples->keys.items[i].scope]].flat, pdb_sample_weight(samples, i, spec));
    for (size_t i = tree->frames.len - 1; i > 0; i--) {
        pdb_weight_add(&frames[i].cum, frames[i].flat);
        pdb_weight_add(&frames[frames[i].parent].cum, frames[i].cum);
    }
    pdb_weight_add(&frames[0].cum, frames[0].flat);
}

struct pdb_error *pdb_frames_build(struct pdb_arena *arena, const struct pdb_profile *profile,
                                   const struct pdb_frames_spec *spec, struct pdb_frames *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    const struct pdb_catalog *catalog = &profile->catalog;
    struct builder builder = {.arena = arena, .spec = spec, .tree = out, .scratch = &scratch};
    struct pdb_node_table table;
    *out = (struct pdb_frames){0};
    PDB_TRY(pdb_node_table_init(&table, arena, catalog, spec->options));
    PDB_TRY(PDB_NEW(arena, catalog->scopes.len, &out->of_scope));
    PDB_TRY(PDB_VEC_PUSH(arena, &out->frames, (struct pdb_frame){.node = PDB_NO_ID}));

    mark_used_scopes(profile, spec, out->of_scope);
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        if (!out->of_scope[id])
            continue;
        struct pdb_scope scope = catalog->scopes.items[id];
        struct pdb_steps steps;
        PDB_TRY(pdb_node_table_steps(&table, scope.location, &steps));
        out->of_scope[id] = out->of_scope[scope.parent];
        PDB_TRY(descend(&builder, steps, &out->of_scope[id]));
    }
    out->nodes = table.nodes;
    add_samples(&profile->samples, spec, out);
    return NULL;
}

struct pdb_error *pdb_frames_costs(struct pdb_arena *arena, const struct pdb_frames *frames, struct pdb_cost **out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    const struct pdb_frame *items = frames->frames.items;
    size_t count = frames->frames.len;
    struct pdb_call *calls;
    bool *is_outermost;
    PDB_TRY(PDB_NEW(&scratch, count, &calls));
    PDB_TRY(PDB_NEW(&scratch, count, &is_outermost));
    for (size_t id = 0; id < count; id++)
        calls[id] = (struct pdb_call){items[id].parent, items[id].node};
    PDB_TRY(pdb_calls_mark_outermost(calls, count, frames->nodes.len, is_outermost));

    PDB_TRY(PDB_NEW(arena, frames->nodes.len, out));
    for (size_t id = 1; id < count; id++) {
        struct pdb_cost *cost = &(*out)[items[id].node];
        cost->flat += items[id].flat.value;
        cost->cum += is_outermost[id] ? items[id].cum.value : 0;
    }
    return NULL;
}
