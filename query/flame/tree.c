/* Grows a flame graph from its root, always by the widest box that is still missing. The whole inverted tree, which
 * can be quadratic in the number of stacks, is never built.
 *
 * A box is made of strands, one for each stack that it stands for. Top down that is a single stack with all below it.
 * Inverted, each stack with samples is a strand that climbs towards the root, a frame for each row. */
#include "query/flame/tree.h"

struct strand {
    struct pdb_sides total;
    pdb_sum width;
    pdb_id at;   /* The stack whose name it shows now. */
    pdb_id next; /* In the same box; 0 for none. */
};

struct candidate {
    struct pdb_flame_box box;
    pdb_id first_strand;
    pdb_id parent;                                /* An index into `taken`. */
    pdb_id first_child, last_child, next_sibling; /* Among those taken, as candidates; 0 for none. */
};

struct builder {
    struct pdb_arena *arena;
    const struct pdb_stacks *stacks;
    enum pdb_flame_view view;
    struct strand *strands; /* By stack. */
    PDB_VEC(struct candidate) candidates;
    pdb_id *newest_of_name; /* The last candidate that was made for each name. */
    pdb_ids waiting, taken; /* Candidates: a heap, and the order in which they left it. */
};

static bool goes_before(const struct builder *builder, pdb_id left, pdb_id right)
{
    const struct candidate *a = &builder->candidates.items[left], *b = &builder->candidates.items[right];
    if (a->box.width != b->box.width)
        return a->box.width > b->box.width;
    return a->parent != b->parent ? a->parent < b->parent : a->box.name < b->box.name;
}

static struct pdb_error *push_waiting(struct builder *builder, pdb_id id)
{
    PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->waiting, id));
    pdb_id *heap = builder->waiting.items;
    size_t at = builder->waiting.len - 1;
    for (; at && goes_before(builder, id, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = id;
    return NULL;
}

static pdb_id pop_waiting(struct builder *builder)
{
    pdb_id *heap = builder->waiting.items;
    size_t len = --builder->waiting.len, at = 0;
    pdb_id widest = heap[0], last = heap[len];
    for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
        child += child + 1 < len && goes_before(builder, heap[child + 1], heap[child]);
        if (!goes_before(builder, heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return widest;
}

static void add_strand(struct pdb_sides *total, pdb_sum *width, const struct strand *strand)
{
    total->value += strand->total.value;
    total->base += strand->total.base;
    *width += strand->width;
}

/** Makes the strands and the root's candidate. */
static struct pdb_error *start(struct builder *builder)
{
    const struct pdb_stacks *stacks = builder->stacks;
    PDB_TRY(PDB_NEW(builder->arena, stacks->names.len, &builder->newest_of_name));
    PDB_TRY(PDB_NEW(builder->arena, stacks->items.len, &builder->strands));
    struct candidate root = {0};
    for (size_t id = stacks->items.len; id-- > 0;) {
        const struct pdb_stack *stack = &stacks->items.items[id];
        struct strand own = {stack->self, PDB_MAX(pdb_sum_abs(stack->self.value), pdb_sum_abs(stack->self.base)), 0, 0};
        struct strand *strand = &builder->strands[id], *parent = &builder->strands[stack->parent];
        add_strand(&root.box.total, &root.box.width, &own);
        add_strand(&strand->total, &strand->width, &own);
        if (id && builder->view == PDB_FLAME_TOP_DOWN)
            add_strand(&parent->total, &parent->width, strand);
    }
    PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->candidates, root));
    return push_waiting(builder, 0);
}

/** Moves a strand to the stack `at`, and into the candidate for that name among those from `first` on. */
static struct pdb_error *move_strand(struct builder *builder, pdb_id id, pdb_id at, size_t first)
{
    struct strand *strand = &builder->strands[id];
    if (!strand->width || !at)
        return NULL;
    pdb_id name = builder->stacks->items.items[at].name;
    if (builder->newest_of_name[name] < first) {
        builder->newest_of_name[name] = (pdb_id)builder->candidates.len;
        PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->candidates, (struct candidate){.box.name = name}));
    }
    struct candidate *candidate = &builder->candidates.items[builder->newest_of_name[name]];
    add_strand(&candidate->box.total, &candidate->box.width, strand);
    strand->at = at;
    strand->next = candidate->first_strand;
    candidate->first_strand = id;
    return NULL;
}

/** Appends a candidate for each child of a box. */
static struct pdb_error *find_children(struct builder *builder, pdb_id box)
{
    const struct pdb_stack *stacks = builder->stacks->items.items;
    size_t first = builder->candidates.len;
    pdb_id first_strand = builder->candidates.items[box].first_strand;
    if (builder->view == PDB_FLAME_TOP_DOWN) {
        for (pdb_id id = stacks[first_strand].first_child; id; id = stacks[id].next_sibling)
            PDB_TRY(move_strand(builder, id, id, first));
    } else if (box == 0) {
        for (pdb_id id = 1; id < builder->stacks->items.len; id++)
            PDB_TRY(move_strand(builder, id, id, first));
    } else {
        for (pdb_id id = first_strand, next; id; id = next) {
            next = builder->strands[id].next;
            PDB_TRY(move_strand(builder, id, stacks[builder->strands[id].at].parent, first));
        }
    }
    return NULL;
}

static void attach_to_parent(struct builder *builder, pdb_id id)
{
    struct candidate *candidates = builder->candidates.items;
    struct candidate *parent = &candidates[builder->taken.items[candidates[id].parent]];
    *(parent->last_child ? &candidates[parent->last_child].next_sibling : &parent->first_child) = id;
    parent->last_child = id;
    parent->box.left_out -= candidates[id].box.width;
}

/** Takes the widest waiting candidate into the graph, and lets its children wait in turn. */
static struct pdb_error *take_widest(struct builder *builder, int64_t max_depth, bool *is_too_deep)
{
    pdb_id id = pop_waiting(builder);
    PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->taken, id));
    if (id)
        attach_to_parent(builder, id);

    pdb_id first = (pdb_id)builder->candidates.len;
    PDB_TRY(find_children(builder, id));
    struct pdb_flame_box *box = &builder->candidates.items[id].box;
    box->self = box->total.value;
    for (pdb_id child_id = first; child_id < builder->candidates.len; child_id++) {
        struct candidate *child = &builder->candidates.items[child_id];
        child->parent = (pdb_id)builder->taken.len - 1;
        child->box.depth = box->depth + 1;
        box->self -= child->box.total.value;
        box->left_out += child->box.width;
        if (child->box.depth > max_depth)
            *is_too_deep = true;
        else
            PDB_TRY(push_waiting(builder, child_id));
    }
    return NULL;
}

static struct pdb_error *list_depth_first(const struct builder *builder, struct pdb_arena *arena,
                                          struct pdb_flame_tree *tree)
{
    const struct candidate *candidates = builder->candidates.items;
    PDB_TRY(PDB_VEC_RESERVE(arena, &tree->boxes, builder->taken.len));
    pdb_id id = 0;
    do {
        tree->boxes.items[tree->boxes.len++] = candidates[id].box;
        if (candidates[id].first_child) {
            id = candidates[id].first_child;
            continue;
        }
        while (id && !candidates[id].next_sibling)
            id = builder->taken.items[candidates[id].parent];
        id = candidates[id].next_sibling;
    } while (id);
    return NULL;
}

struct pdb_error *pdb_flame_tree_build(struct pdb_context *context, const struct pdb_stacks *stacks,
                                       enum pdb_flame_view view, const struct pdb_flame_limits *limits,
                                       struct pdb_flame_tree *out)
{
    enum { BOXES_BETWEEN_CHECKS = 256 };
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = context->arena->limit};
    struct builder builder = {.arena = &scratch, .stacks = stacks, .view = view};
    *out = (struct pdb_flame_tree){0};
    PDB_TRY(start(&builder));
    while (builder.waiting.len && builder.taken.len <= (size_t)limits->max_frames) {
        if (builder.taken.len % BOXES_BETWEEN_CHECKS == 0)
            PDB_TRY(pdb_check_cancelled(context));
        PDB_TRY(take_widest(&builder, limits->max_depth, &out->is_too_deep));
    }
    if (builder.waiting.len)
        out->widest_left_out = builder.candidates.items[builder.waiting.items[0]].box.width;
    return list_depth_first(&builder, context->arena, out);
}
