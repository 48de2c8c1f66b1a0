#include "query/scopes/tree.h"

#include "base/interner.h"
#include "query/scopes/groups.h"

/** Where the steps of a scope and its ancestors lead. */
struct position {
    pdb_id node;
    pdb_id line;    /* The place of the last step, if that was a line: it is a leaf or the site of a call. */
    uint32_t copy;  /* Of that line. */
    bool is_hidden; /* Inside an inlined frame, under --noinlines. */
};

struct builder {
    struct pdb_tree *tree;
    const struct pdb_tree_spec *spec;
    struct pdb_arena *scratch;
    struct pdb_index index;
    pdb_ids first_children; /* Most nodes have one child, which needs no place in the index. */
};

static bool is_same_step(const struct pdb_tree_node *a, const struct pdb_tree_node *b)
{
    return a->parent == b->parent && a->place == b->place && a->site == b->site && a->copy == b->copy &&
           a->is_inlined == b->is_inlined;
}

static struct pdb_error *find_node(struct builder *builder, struct pdb_tree_node node, pdb_id *out)
{
    struct pdb_tree *tree = builder->tree;
    pdb_id new_id = (pdb_id)tree->nodes.len;
    *out = builder->first_children.items[node.parent];
    if (*out == 0) {
        builder->first_children.items[node.parent] = new_id;
    } else if (is_same_step(&tree->nodes.items[*out], &node)) {
        return NULL;
    } else {
        uint64_t hash =
            pdb_hash_int(pdb_hash_int(0, pdb_id_pair(node.parent, node.place)), pdb_id_pair(node.site, node.copy));
        struct pdb_probe probe;
        PDB_TRY(pdb_index_probe(builder->scratch, &builder->index, hash, &probe));
        while (pdb_probe_next(&probe, out))
            if (is_same_step(&tree->nodes.items[*out], &node))
                return NULL;
        pdb_probe_insert(&probe, new_id);
    }
    *out = new_id;
    PDB_TRY(PDB_VEC_PUSH(builder->scratch, &builder->first_children, 0));
    return PDB_VEC_PUSH(tree->arena, &tree->nodes, node);
}

static struct pdb_error *take_step(struct builder *builder, struct pdb_place_step step, struct position *at)
{
    const struct pdb_place *place = &builder->tree->places.list.items[step.place];
    if (pdb_place_is_frame(place))
        at->is_hidden = step.is_inlined && builder->spec->options->noinlines;
    if (at->is_hidden)
        return NULL;
    uint32_t copy = builder->spec->keeps_copies ? step.copy : 0;
    if (place->kind == PDB_PLACE_LINE) {
        at->line = step.place;
        at->copy = copy;
        return NULL;
    }
    struct pdb_tree_node node = {.parent = at->node, .place = step.place, .copy = copy};
    if (pdb_places_are_coarse(builder->spec->options)) {
        if (builder->tree->nodes.items[at->node].place == step.place)
            return NULL;
    } else if (place->kind == PDB_PLACE_PROCEDURE) {
        node.site = at->line;
        node.copy = at->copy;
        node.is_inlined = step.is_inlined;
    }
    at->line = at->copy = 0;
    return find_node(builder, node, &at->node);
}

/** Gives the runs that pass through each scope, and through each location. */
static struct pdb_error *spread_runs(struct pdb_arena *arena, const struct pdb_catalog *catalog, const uint8_t *own,
                                     uint8_t **scopes, uint8_t **locations)
{
    PDB_TRY(PDB_COPY(arena, own, catalog->scopes.len, scopes));
    PDB_TRY(PDB_NEW(arena, catalog->locations.len, locations));
    for (size_t i = catalog->scopes.len; i-- > 1;) {
        (*scopes)[catalog->scopes.items[i].parent] |= (*scopes)[i];
        (*locations)[catalog->scopes.items[i].location] |= (*scopes)[i];
    }
    return NULL;
}

static struct pdb_error *add_nodes(struct pdb_tree *tree, const struct pdb_catalog *catalog,
                                   const struct pdb_tree_spec *spec)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = tree->arena->limit};
    struct builder builder = {.tree = tree, .spec = spec, .scratch = &scratch};
    uint8_t *scope_runs, *location_runs;
    struct position *positions;
    PDB_TRY(spread_runs(&scratch, catalog, spec->runs, &scope_runs, &location_runs));
    PDB_TRY(pdb_places_build(tree->arena, catalog, location_runs, spec->options, &tree->places));
    PDB_TRY(PDB_NEW(&scratch, catalog->scopes.len, &positions));
    PDB_TRY(PDB_VEC_RESIZE(&scratch, &builder.first_children, 1));

    const size_t *first_steps = tree->places.first_steps;
    for (size_t i = 0; i < catalog->scopes.len; i++) {
        struct pdb_scope scope = catalog->scopes.items[i];
        struct position *at = &positions[i];
        if (i > 0 && scope_runs[i]) {
            *at = positions[scope.parent];
            for (size_t k = first_steps[scope.location]; k < first_steps[scope.location + 1]; k++)
                PDB_TRY(take_step(&builder, tree->places.steps.items[k], at));
        }
        tree->of_scope.items[i] = spec->runs[i] ? at->node : PDB_NO_ID;
        if (spec->runs[i] && at->line)
            PDB_TRY(find_node(&builder, (struct pdb_tree_node){.parent = at->node, .place = at->line, .copy = at->copy},
                              &tree->of_scope.items[i]));
    }
    return NULL;
}

struct pdb_error *pdb_tree_build(struct pdb_arena *arena, const struct pdb_catalog *catalog,
                                 const struct pdb_tree_spec *spec, struct pdb_tree *out)
{
    *out = (struct pdb_tree){.arena = arena};
    PDB_TRY(PDB_VEC_RESIZE(arena, &out->nodes, 1));
    PDB_TRY(PDB_VEC_RESIZE(arena, &out->of_scope, catalog->scopes.len));
    PDB_TRY(add_nodes(out, catalog, spec));
    return pdb_tree_arrange(out);
}

/** Moves the cost, loops and lines that the root has to an entry of their own. */
static struct pdb_error *clear_root(struct pdb_tree *tree)
{
    pdb_id outside = 1;
    while (outside < tree->nodes.len && tree->nodes.items[outside].place != PDB_OUTSIDE_PLACE)
        outside++;
    if (outside == tree->nodes.len)
        PDB_TRY(PDB_VEC_PUSH(tree->arena, &tree->nodes, (struct pdb_tree_node){.place = PDB_OUTSIDE_PLACE}));
    for (pdb_id i = 1; i < tree->nodes.len; i++)
        if (tree->nodes.items[i].parent == 0 && !pdb_place_is_frame(pdb_tree_place(tree, i)))
            tree->nodes.items[i].parent = outside;
    for (size_t i = 0; i < tree->of_scope.len; i++)
        if (tree->of_scope.items[i] == 0)
            tree->of_scope.items[i] = outside;
    return NULL;
}

static int compare_siblings(const void *left, const void *right, void *nodes)
{
    pdb_id a_id = *(const pdb_id *)left, b_id = *(const pdb_id *)right;
    const struct pdb_tree_node *a = (const struct pdb_tree_node *)nodes + a_id;
    const struct pdb_tree_node *b = (const struct pdb_tree_node *)nodes + b_id;
    int order = PDB_COMPARE(a->place, b->place);
    order = order ? order : PDB_COMPARE(a->site, b->site);
    order = order ? order : PDB_COMPARE(a->copy, b->copy);
    order = order ? order : PDB_COMPARE(a->is_inlined, b->is_inlined);
    return order ? order : PDB_COMPARE(a_id, b_id);
}

/** The nodes that lead to some cost, in their new order. */
static struct pdb_error *list_nodes(const struct pdb_tree *tree, struct pdb_arena *scratch, pdb_ids *out)
{
    pdb_id *parents;
    PDB_TRY(PDB_NEW(scratch, tree->nodes.len, &parents));
    memset(parents, 0xff, tree->nodes.len * sizeof *parents);
    for (size_t i = 0; i < tree->of_scope.len; i++)
        for (pdb_id at = tree->of_scope.items[i]; at && at != PDB_NO_ID && parents[at] == PDB_NO_ID; at = parents[at])
            parents[at] = tree->nodes.items[at].parent;

    struct pdb_groups children;
    PDB_TRY(pdb_groups_build(scratch, parents, sizeof *parents, tree->nodes.len, tree->nodes.len, &children));
    pdb_groups_sort(&children, compare_siblings, tree->nodes.items);
    return pdb_groups_preorder(scratch, &children, out);
}

struct pdb_error *pdb_tree_arrange(struct pdb_tree *tree)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = tree->arena->limit};
    pdb_ids order;
    pdb_id *new_ids;
    struct pdb_tree_node *old;
    PDB_TRY(clear_root(tree));
    PDB_TRY(list_nodes(tree, &scratch, &order));
    PDB_TRY(PDB_NEW(&scratch, tree->nodes.len, &new_ids));
    PDB_TRY(PDB_COPY(&scratch, tree->nodes.items, tree->nodes.len, &old));

    struct pdb_tree_node *nodes = tree->nodes.items;
    tree->nodes.len = order.len;
    for (pdb_id i = 0; i < order.len; i++) {
        new_ids[order.items[i]] = i;
        nodes[i] = old[order.items[i]];
        nodes[i].parent = new_ids[nodes[i].parent];
        nodes[i].end = i + 1;
    }
    for (size_t i = order.len; i-- > 1;)
        nodes[nodes[i].parent].end = PDB_MAX(nodes[nodes[i].parent].end, nodes[i].end);
    for (size_t i = 0; i < tree->of_scope.len; i++)
        if (tree->of_scope.items[i] != PDB_NO_ID)
            tree->of_scope.items[i] = new_ids[tree->of_scope.items[i]];
    return NULL;
}
