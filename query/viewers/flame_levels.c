/* The sides' stacks are joined in one tree by name, which is then laid out breadth first. */
#include "query/viewers/flame_levels.h"

#include "query/samples/stacks.h"

enum { DEFAULT_MAX_NODES = 8192 };

struct node {
    pdb_sum self[PDB_MAX_SIDES], total[PDB_MAX_SIDES];
    struct pdb_str name;
    pdb_id parent, first_child, next_sibling; /* The parent's id is lower. */
};

/* A node in a level, with where it starts on each side. */
struct box {
    const struct node *node;
    pdb_sum start[PDB_MAX_SIDES];
};
typedef PDB_VEC(struct box) box_list;

struct builder {
    struct pdb_arena *arena;
    size_t side_count;
    PDB_VEC(struct node) nodes;
    struct pdb_str_interner names; /* These two find the second side's stacks among the first's. */
    struct pdb_int_interner paths;
    pdb_sum threshold;
    struct pdb_flame_levels *result;
};

static pdb_sum rounded(pdb_sum value, int exponent)
{
    pdb_sum divisor = pdb_power_of_ten(-exponent);
    return exponent ? (value + (value < 0 ? -divisor : divisor) / 2) / divisor : value;
}

static struct pdb_error *find_node(struct builder *builder, pdb_id parent, struct pdb_str name, pdb_id *out)
{
    *out = (pdb_id)builder->nodes.len;
    if (builder->side_count > 1) {
        pdb_id name_id;
        PDB_TRY(pdb_intern_str(builder->arena, &builder->names, name, &name_id));
        PDB_TRY(pdb_intern_int(builder->arena, &builder->paths, pdb_id_pair(parent, name_id), out));
        if (++*out < builder->nodes.len)
            return NULL;
    }
    struct node node = {.name = name, .parent = parent, .next_sibling = builder->nodes.items[parent].first_child};
    builder->nodes.items[parent].first_child = *out;
    return PDB_VEC_PUSH(builder->arena, &builder->nodes, node);
}

static struct pdb_error *add_side(struct builder *builder, struct pdb_context *context,
                                  const struct pdb_question *question, size_t side)
{
    struct pdb_translation translation;
    struct pdb_report report;
    struct pdb_stacks stacks;
    PDB_TRY(pdb_question_translate(context, question, 0, &translation));
    PDB_TRY(pdb_stacks_load(&translation.context, &translation.sources, &report, &stacks));
    pdb_id *node_of;
    PDB_TRY(PDB_NEW(builder->arena, stacks.items.len, &node_of));
    PDB_TRY(PDB_VEC_RESERVE(builder->arena, &builder->nodes, stacks.items.len));
    for (pdb_id id = 0; id < stacks.items.len; id++) {
        const struct pdb_stack *stack = &stacks.items.items[id];
        if (id > 0)
            PDB_TRY(find_node(builder, node_of[stack->parent], stacks.names.items[stack->name].label, &node_of[id]));
        struct node *node = &builder->nodes.items[node_of[id]];
        node->total[side] = node->self[side] = rounded(pdb_stacks_self(&stacks, id).value, report.metric->exponent);
    }
    for (struct node *node = builder->nodes.items + builder->nodes.len; --node > builder->nodes.items;)
        builder->nodes.items[node->parent].total[side] += node->total[side];
    return NULL;
}

static pdb_sum size_of(const struct node *node)
{
    return PDB_MAX(pdb_sum_abs(node->total[0]), pdb_sum_abs(node->total[1]));
}

static int compare_largest_first(const void *a, const void *b, PDB_UNUSED void *context)
{
    return PDB_COMPARE(*(const pdb_sum *)b, *(const pdb_sum *)a);
}

/* The root does not count. Nodes of size 0 always go, as viewers find a node's parent by position alone. */
static struct pdb_error *set_threshold(struct builder *builder, size_t max_nodes)
{
    size_t count = builder->nodes.len - 1;
    builder->threshold = 1;
    if (count <= max_nodes)
        return NULL;
    pdb_sum *sizes;
    PDB_TRY(PDB_NEW(builder->arena, count, &sizes));
    for (size_t i = 0; i < count; i++)
        sizes[i] = size_of(&builder->nodes.items[i + 1]);
    PDB_SORT(sizes, count, compare_largest_first, NULL);
    builder->threshold = PDB_MAX(sizes[max_nodes - 1], 1);
    return NULL;
}

static int compare_names(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_str_compare(((const struct box *)a)->node->name, ((const struct box *)b)->node->name);
}

static struct pdb_error *add_children(struct builder *builder, struct box parent, box_list *level)
{
    size_t first = level->len;
    struct node other = {.name = PDB_STR("other")};
    for (pdb_id id = parent.node->first_child; id; id = builder->nodes.items[id].next_sibling) {
        const struct node *child = &builder->nodes.items[id];
        if (size_of(child) >= builder->threshold)
            PDB_TRY(PDB_VEC_PUSH(builder->arena, level, (struct box){.node = child}));
        else
            for (size_t side = 0; side < PDB_MAX_SIDES; side++)
                other.self[side] = other.total[side] += child->total[side];
    }
    if (level->len > first)
        PDB_SORT(level->items + first, level->len - first, compare_names, NULL);
    if (size_of(&other)) {
        struct box last = {0};
        PDB_TRY(PDB_COPY(builder->arena, &other, 1, &last.node));
        PDB_TRY(PDB_VEC_PUSH(builder->arena, level, last));
    }
    for (size_t side = 0; side < PDB_MAX_SIDES; side++) {
        pdb_sum start = parent.start[side] + parent.node->self[side];
        for (size_t i = first; i < level->len; start += level->items[i++].node->total[side])
            level->items[i].start[side] = start;
    }
    return NULL;
}

static struct pdb_error *add_number(struct builder *builder, pdb_flame_level *numbers, pdb_sum value)
{
    /* The sum of the sides must fit too. */
    if (pdb_sum_abs(value) > (builder->side_count == 1 ? INT64_MAX : INT64_MAX / PDB_MAX_SIDES))
        return pdb_error_new(PDB_TOO_LARGE,
                             "the total does not fit in the protocol's 64 bits; ask for a shorter range");
    return PDB_VEC_PUSH(builder->arena, numbers, (int64_t)value);
}

static struct pdb_error *write_level(struct builder *builder, const box_list *level)
{
    struct pdb_flame_levels *result = builder->result;
    pdb_flame_level numbers = {0};
    pdb_sum ends[PDB_MAX_SIDES] = {0};
    for (const struct box *box = level->items; box < level->items + level->len; box++) {
        for (size_t side = 0; side < builder->side_count; side++) {
            PDB_TRY(add_number(builder, &numbers, box->start[side] - ends[side]));
            PDB_TRY(add_number(builder, &numbers, box->node->total[side]));
            PDB_TRY(add_number(builder, &numbers, box->node->self[side]));
            ends[side] = box->start[side] + box->node->total[side];
            result->max_self = PDB_MAX(result->max_self, (int64_t)box->node->self[side]);
        }
        pdb_id name;
        PDB_TRY(pdb_intern_str(builder->arena, &result->names, box->node->name, &name));
        PDB_TRY(add_number(builder, &numbers, name));
    }
    return PDB_VEC_PUSH(builder->arena, &result->levels, numbers);
}

struct pdb_error *pdb_flame_levels_build(struct pdb_context *context, const struct pdb_question *sides,
                                         size_t side_count, int64_t max_nodes, struct pdb_flame_levels *out)
{
    struct builder builder = {.arena = context->arena, .side_count = side_count, .result = out};
    *out = (struct pdb_flame_levels){0};
    PDB_TRY(PDB_VEC_PUSH(builder.arena, &builder.nodes, (struct node){.name = PDB_STR("total")}));
    for (size_t side = 0; side < side_count; side++) {
        PDB_TRY(pdb_error_ignore(add_side(&builder, context, &sides[side], side), PDB_NOT_FOUND));
        out->totals[side] = (int64_t)builder.nodes.items[0].total[side];
    }
    PDB_TRY(set_threshold(&builder, max_nodes ? (size_t)max_nodes : DEFAULT_MAX_NODES));

    box_list levels[2] = {0};
    PDB_TRY(PDB_VEC_PUSH(builder.arena, &levels[0], (struct box){.node = builder.nodes.items}));
    for (size_t depth = 0; levels[depth % 2].len; depth++) {
        box_list *level = &levels[depth % 2], *next = &levels[(depth + 1) % 2];
        PDB_TRY(write_level(&builder, level));
        next->len = 0;
        for (size_t i = 0; i < level->len; i++)
            PDB_TRY(add_children(&builder, level->items[i], next));
    }
    return NULL;
}
