/* Builds the tree of names from the frame tree. */
#include "query/samples/stacks.h"

#include "query/samples/samples.h"

static int compare_labels(const void *a, const void *b, void *context)
{
    const struct pdb_node *nodes = context;
    return pdb_str_compare(nodes[*(const pdb_id *)a].label, nodes[*(const pdb_id *)b].label);
}

/** Gives the name of each node. Nodes that print alike, such as one file in two binaries, share theirs. */
static struct pdb_error *sort_names(struct pdb_arena *arena, const pdb_nodes *nodes, pdb_nodes *names, pdb_id **out)
{
    pdb_id *order;
    PDB_TRY(PDB_NEW(arena, nodes->len, &order));
    PDB_TRY(PDB_NEW(arena, nodes->len, out));
    for (pdb_id id = 0; id < nodes->len; id++)
        order[id] = id;
    PDB_SORT(order, nodes->len, compare_labels, nodes->items);

    PDB_TRY(PDB_VEC_RESERVE(arena, names, nodes->len));
    for (size_t i = 0; i < nodes->len; i++) {
        const struct pdb_node *node = &nodes->items[order[i]];
        if (i == 0 || !pdb_str_equal(node->label, names->items[names->len - 1].label))
            names->items[names->len++] = *node;
        (*out)[order[i]] = (pdb_id)names->len - 1;
    }
    return NULL;
}

static void link_as_first_child(struct pdb_stacks *stacks, pdb_id id)
{
    struct pdb_stack *stack = &stacks->items.items[id], *parent = &stacks->items.items[stack->parent];
    stack->next_sibling = parent->first_child;
    parent->first_child = id;
}

/** Adds a stack for each distinct path of names, and gives the stack of each frame. */
static struct pdb_error *add_stacks(struct pdb_arena *arena, const struct pdb_frames *frames, struct pdb_stacks *stacks,
                                    pdb_id **out)
{
    pdb_id *name_of_node;
    PDB_TRY(sort_names(arena, &frames->nodes, &stacks->names, &name_of_node));
    PDB_TRY(PDB_NEW(arena, frames->frames.len, out));
    PDB_TRY(PDB_VEC_RESERVE(arena, &stacks->items, frames->frames.len));
    stacks->items.items[stacks->items.len++] = (struct pdb_stack){0};

    bool paths_may_repeat = stacks->names.len < frames->nodes.len;
    struct pdb_int_interner paths = {0};
    for (pdb_id frame = 1; frame < frames->frames.len; frame++) {
        pdb_id parent = (*out)[frames->frames.items[frame].parent];
        pdb_id name = name_of_node[frames->frames.items[frame].node];
        pdb_id path = frame - 1;
        if (paths_may_repeat)
            PDB_TRY(pdb_intern_int(arena, &paths, pdb_id_pair(parent, name), &path));
        (*out)[frame] = path + 1;
        if (path + 1 < stacks->items.len)
            continue;
        uint32_t depth = stacks->items.items[parent].depth + 1;
        stacks->items.items[stacks->items.len++] = (struct pdb_stack){.parent = parent, .name = name, .depth = depth};
        link_as_first_child(stacks, path + 1);
        stacks->max_depth = PDB_MAX(stacks->max_depth, depth);
    }
    return NULL;
}

static struct pdb_error *add_samples(struct pdb_arena *arena, const struct pdb_loaded *loaded, const pdb_id *of_scope,
                                     const pdb_id *of_frame, struct pdb_stacks *stacks)
{
    const struct pdb_catalog *catalog = &loaded->profile->catalog;
    bool *is_base;
    PDB_TRY(PDB_NEW(arena, catalog->label_sets.len, &is_base));
    for (size_t id = 0; id < catalog->label_sets.len; id++)
        is_base[id] = pdb_str_is(pdb_labels_text(catalog->label_sets.items[id], PDB_STR(PDB_BASE_LABEL)), "true");

    PDB_TRY(PDB_VEC_RESIZE(arena, &stacks->selves, 1));
    const struct pdb_samples *samples = &loaded->profile->samples;
    for (size_t i = 0; i < samples->keys.len; i++) {
        struct pdb_sample key = samples->keys.items[i];
        pdb_sum value = pdb_samples_row(samples, i)[loaded->metric];
        if (!value)
            continue;
        struct pdb_stack *stack = &stacks->items.items[of_frame[of_scope[key.scope]]];
        if (!stack->self) {
            stack->self = (pdb_id)stacks->selves.len;
            PDB_TRY(PDB_VEC_PUSH(arena, &stacks->selves, (struct pdb_sides){0}));
        }
        struct pdb_sides *self = &stacks->selves.items[stack->self];
        if (is_base[key.label_set])
            self->base -= value;
        else
            self->value += value;
        stacks->has_base |= is_base[key.label_set];
    }
    for (size_t i = 0; i < stacks->selves.len; i++)
        stacks->has_negative |= stacks->selves.items[i].value < 0 || stacks->selves.items[i].base < 0;
    return NULL;
}

struct pdb_error *pdb_stacks_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_report *report,
                                  struct pdb_stacks *out)
{
    struct pdb_arena *arena = context->arena;
    struct pdb_needs needs = {.only_nodes = true};
    PDB_TRY(PDB_VEC_PUSH(arena, &needs.labels, PDB_STR(PDB_BASE_LABEL)));
    PDB_TRY(pdb_report_load(context, sources, &needs, report));
    if (report->options.mean)
        return pdb_error_new(PDB_USAGE, "--mean does not fit this format, whose readers add stacks up");

    struct pdb_frames_spec spec =
        pdb_report_frames_spec(report, pdb_request_options(context->request, &pdb_node_group));
    spec.ignore_inlined = true;
    struct pdb_frames frames;
    PDB_TRY(pdb_frames_build(arena, report->loaded.profile, &spec, &frames));

    *out = (struct pdb_stacks){0};
    pdb_id *of_frame;
    PDB_TRY(add_stacks(arena, &frames, out, &of_frame));
    return add_samples(arena, &report->loaded, frames.of_scope, of_frame, out);
}

struct pdb_error *pdb_stacks_sort(struct pdb_arena *arena, struct pdb_stacks *stacks)
{
    /* A counting sort by name. Linking from its end leaves each list of children in order. */
    struct pdb_stack *items = stacks->items.items;
    pdb_id *starts, *order;
    PDB_TRY(PDB_NEW(arena, stacks->names.len + 1, &starts));
    PDB_TRY(PDB_NEW(arena, stacks->items.len, &order));
    for (pdb_id id = 1; id < stacks->items.len; id++) {
        starts[items[id].name + 1]++;
        items[items[id].parent].first_child = 0;
    }
    for (size_t name = 1; name < stacks->names.len; name++)
        starts[name] += starts[name - 1];
    for (pdb_id id = 1; id < stacks->items.len; id++)
        order[starts[items[id].name]++] = id;
    for (size_t i = stacks->items.len - 1; i-- > 0;)
        link_as_first_child(stacks, order[i]);
    return NULL;
}

struct pdb_error *pdb_stacks_check_size(const struct pdb_stacks *stacks)
{
    pdb_sum frames = 0;
    for (pdb_id id = 0; id < stacks->items.len; id++)
        if (pdb_stacks_has_cost(stacks, id))
            frames += stacks->items.items[id].depth;
    return pdb_samples_check_frames(frames);
}

pdb_id pdb_stacks_next(const struct pdb_stacks *stacks, pdb_id id)
{
    const struct pdb_stack *items = stacks->items.items;
    if (items[id].first_child)
        return items[id].first_child;
    while (id && !items[id].next_sibling)
        id = items[id].parent;
    return items[id].next_sibling;
}
