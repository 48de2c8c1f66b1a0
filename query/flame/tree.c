/* Grows a flame graph from its root, always by the widest box that is still missing. The whole inverted tree, which
 * can be quadratic in the number of stacks, is never built.
 *
 * Top down, a box is one stack with all below it. Inverted, it is a bundle of strands: each stack with samples is a
 * strand that climbs towards the root, by a frame for each row. */
#include "query/flame/tree.h"

struct weight {
    struct pdb_sides total;
    pdb_sum width;
};

struct strand {
    pdb_id at;   /* The stack whose name it shows now. */
    pdb_id next; /* In the same box; 0 for none. */
};

struct candidate {
    struct pdb_flame_box box;
    pdb_id content;                               /* Top down its stack; inverted its first strand. */
    pdb_id parent;                                /* An index into `taken`. */
    pdb_id first_child, last_child, next_sibling; /* Among those taken, as candidates; 0 for none. */
};

struct builder {
    struct pdb_arena *arena;
    const struct pdb_stacks *stacks;
    enum pdb_flame_view view;
    PDB_VEC(struct weight) weights; /* One for each of stacks->selves, then sums of those. */
    pdb_id *weight_below;           /* Top down: by stack. */
    struct strand *strands;         /* Inverted: one for each of stacks->selves. */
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

static void add_weight(struct pdb_sides *total, pdb_sum *width, const struct weight *weight)
{
    total->value += weight->total.value;
    total->base += weight->total.base;
    *width += weight->width;
}

/** Most stacks have one child and no samples. They share the child's weight, which keeps this pass in the cache. */
static struct pdb_error *sum_subtrees(struct builder *builder)
{
    const struct pdb_stack *stacks = builder->stacks->items.items;
    PDB_TRY(PDB_NEW(builder->arena, builder->stacks->items.len, &builder->weight_below));
    pdb_id *below = builder->weight_below;
    for (size_t id = builder->stacks->items.len; id-- > 1;) {
        pdb_id child = stacks[id].first_child;
        if (!child || (!stacks[id].self && !stacks[child].next_sibling)) {
            below[id] = child ? below[child] : stacks[id].self;
            continue;
        }
        struct weight sum = builder->weights.items[stacks[id].self];
        for (; child; child = stacks[child].next_sibling)
            add_weight(&sum.total, &sum.width, &builder->weights.items[below[child]]);
        below[id] = (pdb_id)builder->weights.len;
        PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->weights, sum));
    }
    return NULL;
}

/** Makes the weights and the root's candidate. */
static struct pdb_error *start(struct builder *builder)
{
    const struct pdb_stacks *stacks = builder->stacks;
    PDB_TRY(PDB_NEW(builder->arena, stacks->names.len, &builder->newest_of_name));
    PDB_TRY(PDB_VEC_RESIZE(builder->arena, &builder->weights, stacks->selves.len));
    struct candidate root = {0};
    for (size_t i = 0; i < stacks->selves.len; i++) {
        struct pdb_sides self = stacks->selves.items[i];
        builder->weights.items[i] = (struct weight){self, PDB_MAX(pdb_sum_abs(self.value), pdb_sum_abs(self.base))};
        add_weight(&root.box.total, &root.box.width, &builder->weights.items[i]);
    }
    if (builder->view == PDB_FLAME_TOP_DOWN)
        PDB_TRY(sum_subtrees(builder));
    else
        PDB_TRY(PDB_NEW(builder->arena, stacks->selves.len, &builder->strands));
    PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->candidates, root));
    return push_waiting(builder, 0);
}

/** Appends a candidate for each child of a stack. */
static struct pdb_error *find_callees(struct builder *builder, pdb_id stack)
{
    const struct pdb_stack *stacks = builder->stacks->items.items;
    for (pdb_id id = stacks[stack].first_child; id; id = stacks[id].next_sibling) {
        const struct weight *weight = &builder->weights.items[builder->weight_below[id]];
        struct candidate child = {{.total = weight->total, .width = weight->width, .name = stacks[id].name},
                                  .content = id};
        if (weight->width)
            PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->candidates, child));
    }
    return NULL;
}

/** Moves a strand to the stack `at`, and into the candidate for that name among those from `first` on. */
static struct pdb_error *move_strand(struct builder *builder, pdb_id strand, pdb_id at, size_t first)
{
    const struct weight *weight = &builder->weights.items[strand];
    if (!weight->width || !at)
        return NULL;
    pdb_id name = builder->stacks->items.items[at].name;
    if (builder->newest_of_name[name] < first) {
        builder->newest_of_name[name] = (pdb_id)builder->candidates.len;
        PDB_TRY(PDB_VEC_PUSH(builder->arena, &builder->candidates, (struct candidate){.box.name = name}));
    }
    struct candidate *candidate = &builder->candidates.items[builder->newest_of_name[name]];
    add_weight(&candidate->box.total, &candidate->box.width, weight);
    builder->strands[strand] = (struct strand){at, candidate->content};
    candidate->content = strand;
    return NULL;
}

/** Appends a candidate for each name to which the strands of a box climb. The root has none: they all start there. */
static struct pdb_error *find_callers(struct builder *builder, pdb_id first_strand)
{
    const struct pdb_stack *stacks = builder->stacks->items.items;
    size_t first = builder->candidates.len;
    for (pdb_id id = 1; !first_strand && id < builder->stacks->items.len; id++)
        if (stacks[id].self)
            PDB_TRY(move_strand(builder, stacks[id].self, id, first));
    for (pdb_id strand = first_strand, next; strand; strand = next) {
        next = builder->strands[strand].next;
        PDB_TRY(move_strand(builder, strand, stacks[builder->strands[strand].at].parent, first));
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
    pdb_id content = builder->candidates.items[id].content;
    PDB_TRY(builder->view == PDB_FLAME_TOP_DOWN ? find_callees(builder, content) : find_callers(builder, content));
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

/** Takes the root and the boxes down to the zoomed one, whose children are then all that wait. */
static struct pdb_error *take_zoomed(struct builder *builder, const struct pdb_flame_zoom *zoom, int64_t max_depth,
                                     bool *is_too_deep)
{
    PDB_TRY(take_widest(builder, max_depth, is_too_deep));
    struct candidate *candidates = builder->candidates.items;
    for (size_t level = 0; level < zoom->names.len; level++) {
        pdb_id *waiting = builder->waiting.items, next = 0;
        for (size_t i = 0; i < builder->waiting.len; i++)
            next = candidates[waiting[i]].box.name == zoom->names.items[level] ? waiting[i] : next;
        if (!next)
            return pdb_error_new(PDB_NOT_FOUND, "--zoom: row %zu has no such frame", level + 1);
        waiting[0] = next;
        builder->waiting.len = 1;
        PDB_TRY(take_widest(builder, max_depth, is_too_deep));
        candidates = builder->candidates.items;
    }

    struct pdb_flame_box *zoomed = &candidates[builder->taken.items[zoom->names.len]].box;
    for (int64_t i = 0; i < zoom->skip; i++) {
        if (builder->waiting.len <= 1)
            return pdb_error_new(PDB_NOT_FOUND, "--skip leaves no frame");
        pdb_sum width = candidates[pop_waiting(builder)].box.width;
        zoomed->left_out -= width;
        zoomed->width = zoomed->left_out;
    }
    for (size_t level = 0; level < zoom->names.len; level++) {
        candidates[builder->taken.items[level]].box.width = zoomed->width;
        candidates[builder->taken.items[level]].box.left_out = 0;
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
                                       const struct pdb_flame_zoom *zoom, struct pdb_flame_tree *out)
{
    enum { BOXES_BETWEEN_CHECKS = 256 };
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = context->arena->limit};
    struct builder builder = {.arena = &scratch, .stacks = stacks, .view = view};
    *out = (struct pdb_flame_tree){0};
    PDB_TRY(start(&builder));
    int64_t max_depth = limits->max_depth + (int64_t)zoom->names.len;
    PDB_TRY(take_zoomed(&builder, zoom, max_depth, &out->is_too_deep));
    while (builder.waiting.len && builder.taken.len <= (size_t)limits->max_frames + zoom->names.len) {
        if (builder.taken.len % BOXES_BETWEEN_CHECKS == 0)
            PDB_TRY(pdb_check_cancelled(context));
        PDB_TRY(take_widest(&builder, max_depth, &out->is_too_deep));
    }
    if (builder.waiting.len)
        out->widest_left_out = builder.candidates.items[builder.waiting.items[0]].box.width;
    return list_depth_first(&builder, context->arena, out);
}
