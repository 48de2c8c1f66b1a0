#include "query/scopes/view.h"

#include "base/interner.h"

const char *const pdb_view_kinds[] = {"top-down", "bottom-up", "flat", NULL};

struct builder {
    struct pdb_arena *arena, *scratch;
    struct pdb_view *view;
    const struct pdb_tree *tree;
    const struct pdb_tree_node *nodes;
    pdb_id *frames; /* By node: the procedure's frame that it is or lies in; 0 under an entry. */
    struct pdb_index rows;
};

/** The row that shows a node as it is. */
static struct pdb_view_row row_for(const struct builder *builder, pdb_id node, pdb_id parent)
{
    return (struct pdb_view_row){.parent = parent,
                                 .place = builder->nodes[node].place,
                                 .site = builder->nodes[node].site,
                                 .procedure = builder->nodes[builder->frames[builder->nodes[node].parent]].place,
                                 .kind = pdb_tree_place(builder->tree, node)->kind,
                                 .is_inlined = builder->nodes[node].is_inlined};
}

static struct pdb_error *add_row(struct builder *builder, struct pdb_view_row row, pdb_id *out)
{
    *out = (pdb_id)builder->view->rows.len;
    row.depth = builder->view->rows.items[row.parent].depth + 1;
    builder->view->rows.items[row.parent].has_children = true;
    return PDB_VEC_PUSH(builder->arena, &builder->view->rows, row);
}

static struct pdb_error *find_row(struct builder *builder, struct pdb_view_row row, pdb_id *out)
{
    struct pdb_probe probe;
    uint64_t hash = pdb_hash_int(pdb_hash_int(0, pdb_id_pair(row.parent, row.place)), row.site);
    PDB_TRY(pdb_index_probe(builder->scratch, &builder->rows, hash, &probe));
    while (pdb_probe_next(&probe, out)) {
        const struct pdb_view_row *other = &builder->view->rows.items[*out];
        if (other->parent == row.parent && other->place == row.place && other->site == row.site) {
            /* A line that both calls and inlines one procedure has one row, which is not marked as inlined. */
            builder->view->rows.items[*out].is_inlined &= row.is_inlined;
            return NULL;
        }
    }
    PDB_TRY(add_row(builder, row, out));
    pdb_probe_insert(&probe, *out);
    return NULL;
}

/** A row's instances must arrive in the order of their nodes, which puts an outer one before those inside it. */
static struct pdb_error *add_instance(struct builder *builder, pdb_id node, pdb_id row)
{
    pdb_id *covered = &builder->view->rows.items[row].covered;
    struct pdb_instance instance = {node, row, node >= *covered};
    if (instance.is_outermost)
        *covered = builder->nodes[node].end;
    return PDB_VEC_PUSH(builder->arena, &builder->view->instances, instance);
}

static struct pdb_error *build_top_down(struct builder *builder)
{
    for (pdb_id node = 1, row; node < builder->tree->nodes.len; node++) {
        PDB_TRY(add_row(builder, row_for(builder, node, builder->nodes[node].parent), &row));
        PDB_TRY(add_instance(builder, node, row));
    }
    return NULL;
}

/** The flat view's modules, or its files. */
struct headings {
    enum pdb_place_kind kind;
    struct pdb_str_interner names;
    struct pdb_int_interner keys; /* Of the parent row and the name, */
    pdb_ids rows;
};

struct flat_builder {
    struct builder *builder;
    struct headings modules, files;
    pdb_id *procedure_rows; /* By place. */
    pdb_id *bodies;         /* By node: the row under which its loops, lines and calls go; 0 for none. */
};

static struct pdb_error *find_heading(struct builder *builder, struct headings *headings, struct pdb_str name,
                                      struct pdb_view_row row, pdb_id *out)
{
    pdb_id name_id, key;
    PDB_TRY(pdb_intern_str(builder->scratch, &headings->names, name, &name_id));
    PDB_TRY(pdb_intern_int(builder->scratch, &headings->keys, pdb_id_pair(row.parent, name_id), &key));
    if (key == headings->rows.len) {
        row.kind = headings->kind;
        PDB_TRY(add_row(builder, row, out));
        PDB_TRY(PDB_VEC_PUSH(builder->scratch, &headings->rows, *out));
    }
    *out = headings->rows.items[key];
    return NULL;
}

/** A frame is an instance of its procedure, its file and its module. */
static struct pdb_error *add_flat_frame(struct flat_builder *flat, pdb_id node)
{
    struct builder *builder = flat->builder;
    struct pdb_view_row row = {.place = builder->nodes[node].place, .kind = PDB_PLACE_PROCEDURE};
    pdb_id *procedure = &flat->procedure_rows[row.place];
    if (!*procedure) {
        const struct pdb_place *place = pdb_tree_place(builder->tree, node);
        PDB_TRY(find_heading(builder, &flat->modules, place->module, row, &row.parent));
        PDB_TRY(find_heading(builder, &flat->files, place->file, row, &row.parent));
        PDB_TRY(add_row(builder, row, procedure));
    }
    flat->bodies[node] = *procedure;
    for (pdb_id at = *procedure; at; at = builder->view->rows.items[at].parent)
        PDB_TRY(add_instance(builder, node, at));
    return NULL;
}

static struct pdb_error *build_flat(struct builder *builder)
{
    struct flat_builder flat = {.builder = builder, .modules.kind = PDB_PLACE_MODULE, .files.kind = PDB_PLACE_FILE};
    PDB_TRY(PDB_NEW(builder->scratch, builder->tree->places.list.len, &flat.procedure_rows));
    PDB_TRY(PDB_NEW(builder->scratch, builder->tree->nodes.len, &flat.bodies));
    for (pdb_id node = 1; node < builder->tree->nodes.len; node++) {
        struct pdb_view_row row = row_for(builder, node, flat.bodies[builder->nodes[node].parent]);
        bool is_frame = row.kind == PDB_PLACE_PROCEDURE;
        if (row.parent && row.kind != PDB_PLACE_ENTRY) {
            row.kind = is_frame ? PDB_PLACE_CALL : row.kind;
            PDB_TRY(find_row(builder, row, &flat.bodies[node]));
            PDB_TRY(add_instance(builder, node, flat.bodies[node]));
        }
        if (is_frame)
            PDB_TRY(add_flat_frame(&flat, node));
    }
    return NULL;
}

/** An instance of a top-level procedure, on its way up through its callers. */
struct climber {
    pdb_id node, row;
    pdb_id reached; /* The frame that the row names. */
};
typedef PDB_VEC(struct climber) climber_list;

static pdb_id caller_of(const struct builder *builder, pdb_id frame)
{
    return builder->frames[builder->nodes[frame].parent];
}

/** Adds a level, and keeps the climbers that can go further. */
static struct pdb_error *climb(struct builder *builder, climber_list *climbers)
{
    size_t count = climbers->len;
    climbers->len = 0;
    for (size_t i = 0; i < count; i++) {
        struct climber climber = climbers->items[i];
        struct pdb_view_row row = row_for(builder, climber.reached, climber.row);
        row.kind = PDB_PLACE_CALL;
        row.place = row.procedure;
        climber.reached = caller_of(builder, climber.reached);
        PDB_TRY(find_row(builder, row, &climber.row));
        PDB_TRY(add_instance(builder, climber.node, climber.row));
        if (!caller_of(builder, climber.reached))
            continue;
        builder->view->rows.items[climber.row].has_children = true;
        climbers->items[climbers->len++] = climber;
    }
    return NULL;
}

static struct pdb_error *build_bottom_up(struct builder *builder, struct pdb_view_extent extent)
{
    struct pdb_view *view = builder->view;
    climber_list climbers = {0};
    for (pdb_id node = 1; node < builder->tree->nodes.len; node++) {
        struct pdb_view_row row = {.place = builder->nodes[node].place, .kind = PDB_PLACE_PROCEDURE};
        struct climber climber = {.node = node, .reached = node};
        if (builder->frames[node] != node)
            continue;
        PDB_TRY(find_row(builder, row, &climber.row));
        PDB_TRY(add_instance(builder, node, climber.row));
        view->rows.items[climber.row].has_children |= caller_of(builder, node) != 0;
        if (caller_of(builder, node) && (!extent.climbs || extent.climbs[row.place]))
            PDB_TRY(PDB_VEC_PUSH(builder->scratch, &climbers, climber));
    }
    size_t levels = 1;
    for (; climbers.len && levels < extent.levels; levels++) {
        bool is_too_large = view->instances.len + climbers.len > PDB_MAX_INSTANCES;
        if (levels >= 2 && extent.enough_rows && (is_too_large || view->rows.len >= extent.enough_rows))
            break;
        if (levels >= 2 && is_too_large)
            return pdb_error_new(PDB_TOO_LARGE,
                                 "the bottom-up view is too large beyond %zu levels; give --depth %zu, "
                                 "or narrow it with --focus",
                                 levels, levels);
        PDB_TRY(climb(builder, &climbers));
    }
    view->levels_shown = climbers.len ? levels : 0;
    return NULL;
}

struct pdb_error *pdb_view_build(struct pdb_arena *arena, const struct pdb_tree *tree, enum pdb_view_kind kind,
                                 struct pdb_view_extent extent, struct pdb_view *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    struct builder builder = {
        .arena = arena, .scratch = &scratch, .view = out, .tree = tree, .nodes = tree->nodes.items};
    *out = (struct pdb_view){.kind = kind, .tree = tree};
    PDB_TRY(PDB_NEW(&scratch, tree->nodes.len, &builder.frames));
    for (pdb_id node = 1; node < tree->nodes.len; node++) {
        bool is_procedure = pdb_tree_place(tree, node)->kind == PDB_PLACE_PROCEDURE;
        builder.frames[node] = is_procedure ? node : builder.frames[builder.nodes[node].parent];
    }
    PDB_TRY(PDB_VEC_RESIZE(arena, &out->rows, 1));
    PDB_TRY(add_instance(&builder, 0, 0));
    PDB_TRY(kind == PDB_TOP_DOWN ? build_top_down(&builder)
            : kind == PDB_FLAT   ? build_flat(&builder)
                                 : build_bottom_up(&builder, extent));
    return pdb_groups_build(arena, &out->instances.items[0].node, sizeof(struct pdb_instance), out->instances.len,
                            tree->nodes.len, &out->instances_at);
}
