#include "query/scopes/meter.h"

struct pdb_node_cost {
    pdb_sum inclusive;
    pdb_sum body;   /* Its own cost and that of all below it, without passing through a frame. */
    pdb_sum direct; /* For a loop: its own, and that of the lines and anonymous blocks directly in it. */
};

struct pdb_error *pdb_meter_init(struct pdb_meter *meter, struct pdb_arena *arena, const struct pdb_view *view,
                                 const struct pdb_samples *samples)
{
    size_t nodes = view->tree->nodes.len, rows = view->rows.len;
    *meter = (struct pdb_meter){.view = view, .samples = samples};
    PDB_TRY(PDB_NEW(arena, nodes, &meter->costs));
    PDB_TRY(PDB_NEW(arena, nodes, &meter->is_node_touched));
    PDB_TRY(PDB_VEC_RESERVE(arena, &meter->touched_nodes, nodes));
    PDB_TRY(PDB_NEW(arena, rows, &meter->values[PDB_INCLUSIVE]));
    PDB_TRY(PDB_NEW(arena, rows, &meter->values[PDB_EXCLUSIVE]));
    PDB_TRY(PDB_NEW(arena, rows, &meter->is_row_touched));
    return PDB_VEC_RESERVE(arena, &meter->touched_rows, rows);
}

/** Lists the node and those of its ancestors that are not listed yet, from the top down. */
static void touch_path(struct pdb_meter *meter, pdb_id node)
{
    const struct pdb_tree_node *nodes = meter->view->tree->nodes.items;
    size_t end = meter->touched_nodes.len;
    for (pdb_id at = node; !meter->is_node_touched[at]; at = nodes[at].parent) {
        meter->is_node_touched[at] = true;
        end++;
    }
    for (size_t i = end; i-- > meter->touched_nodes.len; node = nodes[node].parent)
        meter->touched_nodes.items[i] = node;
    meter->touched_nodes.len = end;
}

static void add_to_rows(struct pdb_meter *meter, pdb_id node, pdb_sum inclusive, pdb_sum exclusive)
{
    const struct pdb_view *view = meter->view;
    const pdb_id *members = pdb_group_members(&view->instances_at, node);
    for (size_t i = pdb_group_size(&view->instances_at, node); i-- > 0;) {
        const struct pdb_instance *instance = &view->instances.items[members[i]];
        if (!meter->is_row_touched[instance->row]) {
            meter->is_row_touched[instance->row] = true;
            meter->touched_rows.items[meter->touched_rows.len++] = instance->row;
        }
        if (instance->is_outermost)
            meter->values[PDB_INCLUSIVE][instance->row] += inclusive;
        if (pdb_view_has_exclusive(view, instance->row))
            meter->values[PDB_EXCLUSIVE][instance->row] += exclusive;
    }
}

/** Call it for a node once all its children have been settled. */
static void settle(struct pdb_meter *meter, pdb_id node)
{
    const struct pdb_tree *tree = meter->view->tree;
    const struct pdb_place *place = pdb_tree_place(tree, node);
    struct pdb_node_cost cost = meter->costs[node], *parent = &meter->costs[tree->nodes.items[node].parent];
    meter->costs[node] = (struct pdb_node_cost){0};
    meter->is_node_touched[node] = false;
    if (node == 0) {
        add_to_rows(meter, node, cost.inclusive, cost.inclusive);
        return;
    }
    add_to_rows(meter, node, cost.inclusive, place->kind == PDB_PLACE_LOOP ? cost.direct : cost.body);
    parent->inclusive += cost.inclusive;
    if (!pdb_place_is_frame(place))
        parent->body += cost.body;
    if (place->kind == PDB_PLACE_LINE || place->is_anonymous)
        parent->direct += cost.body;
}

void pdb_meter_read(struct pdb_meter *meter, size_t metric, const struct pdb_groups *samples, size_t group)
{
    while (meter->touched_rows.len) {
        pdb_id row = meter->touched_rows.items[--meter->touched_rows.len];
        meter->values[PDB_INCLUSIVE][row] = meter->values[PDB_EXCLUSIVE][row] = 0;
        meter->is_row_touched[row] = false;
    }
    const pdb_id *members = pdb_group_members(samples, group);
    for (size_t i = 0; i < pdb_group_size(samples, group); i++) {
        pdb_sum value = pdb_samples_row(meter->samples, members[i])[metric];
        pdb_id node = meter->view->tree->of_scope.items[meter->samples->keys.items[members[i]].scope];
        if (value == 0)
            continue;
        touch_path(meter, node);
        meter->costs[node].inclusive += value;
        meter->costs[node].body += value;
        meter->costs[node].direct += value;
    }
    while (meter->touched_nodes.len)
        settle(meter, meter->touched_nodes.items[--meter->touched_nodes.len]);
}
