#include "store/graphs/views.h"

#include <math.h>

#include "schema/graph.h"
#include "schema/inlining.h"
#include "schema/term_text.h"
#include "store/graphs/volume.h"

/** The rows of one graph, group or dump under way. */
struct filler {
    struct pdb_row_batch *batch;
    struct pdb_value key;
    size_t subgraph; /* Counted from 1; 0 outside them. */
    const struct pdb_terms *terms;
    struct pdb_ir_graph graph;
    struct pdb_out text;
};

static void release_volume(void *volume)
{
    pdb_volume_release(volume);
}

/** Loads the term whose address is the current row. Successive batches mostly find it loaded. */
static struct pdb_error *load_term(struct pdb_store *store, const struct pdb_rows *rows, enum pdb_term_kind kind,
                                   struct filler *filler, pdb_id *out)
{
    struct pdb_row_batch *batch = filler->batch;
    struct pdb_volume *volume = *batch->cache;
    if (!volume) {
        PDB_TRY(PDB_NEW(batch->lasting, 1, &volume));
        PDB_TRY(pdb_arena_defer(batch->lasting, release_volume, volume));
        *batch->cache = volume;
    }
    *out = (pdb_id)pdb_rows_int(rows, 2);
    filler->terms = &volume->terms;
    return pdb_volume_load(store, (struct pdb_term_address){pdb_rows_int(rows, 0), pdb_rows_int(rows, 1), *out, kind},
                           volume);
}

/** Puts the key, and the subgraph if any, in front. A batch may outlive the volume, so it takes copies. */
static struct pdb_error *add_row(struct filler *filler, struct pdb_params row)
{
    const struct pdb_value front[] = {filler->key, PDB_INT(filler->subgraph)};
    PDB_TRY(pdb_row_batch_add(filler->batch, (struct pdb_params){front, filler->subgraph ? 2 : 1}));
    size_t first = filler->batch->cells.len;
    PDB_TRY(pdb_row_batch_add(filler->batch, row));
    for (struct pdb_value *cell = filler->batch->cells.items + first; first < filler->batch->cells.len; first++, cell++)
        if (cell->type == PDB_VALUE_TEXT)
            PDB_TRY(pdb_str_copy(filler->batch->arena, cell->bytes, &cell->bytes));
    return NULL;
}

static struct pdb_error *cell_of(struct filler *filler, const struct pdb_term *value, struct pdb_value *out)
{
    if (value->kind == PDB_TERM_NULL) {
        *out = PDB_NULL;
    } else if (value->kind == PDB_TERM_BOOL || value->kind == PDB_TERM_INT || value->kind == PDB_TERM_LONG) {
        *out = PDB_INT(value->numbers[0]);
    } else if ((value->kind == PDB_TERM_FLOAT || value->kind == PDB_TERM_DOUBLE) && isfinite(pdb_term_real(value))) {
        *out = PDB_REAL(pdb_term_real(value));
    } else {
        out->type = PDB_VALUE_TEXT;
        pdb_term_write(&filler->text, filler->terms, value, PDB_DETAIL_LONG);
        return pdb_out_borrow(&filler->text, &out->bytes);
    }
    return NULL;
}

/** Each row has `node` unless that is NULL, and then a key, a type and a value. */
static struct pdb_error *add_properties(struct filler *filler, pdb_id list, const struct pdb_value *node)
{
    const struct pdb_term *properties = pdb_term_at(filler->terms, list);
    for (size_t i = 0; i < properties->part_count; i += 2) {
        const struct pdb_term *value = pdb_term_part(filler->terms, properties, i + 1);
        struct pdb_value row[4];
        size_t length = 0;
        if (node)
            row[length++] = *node;
        row[length++] = PDB_TEXT(pdb_term_part(filler->terms, properties, i)->text);
        row[length++] = PDB_TEXT(pdb_str_of(pdb_term_kind_name(value->kind)));
        PDB_TRY(cell_of(filler, value, &row[length++]));
        PDB_TRY(add_row(filler, (struct pdb_params){row, length}));
    }
    return NULL;
}

static struct pdb_error *fill_dump_properties(struct filler *filler, pdb_id list)
{
    return add_properties(filler, list, NULL);
}

static struct pdb_error *fill_group_properties(struct filler *filler, pdb_id group)
{
    return add_properties(filler, pdb_term_at(filler->terms, group)->parts[PDB_GROUP_PROPERTIES], NULL);
}

static struct pdb_error *open_graph(struct filler *filler, pdb_id term)
{
    return pdb_ir_graph_open(filler->batch->arena, filler->terms, term, &filler->graph);
}

static struct pdb_error *fill_graph_properties(struct filler *filler, pdb_id term)
{
    return add_properties(filler, pdb_term_at(filler->terms, term)->parts[PDB_GRAPH_PROPERTIES], NULL);
}

static struct pdb_error *fill_edges(struct filler *filler, pdb_id term)
{
    const struct pdb_ir_graph *graph = &filler->graph;
    PDB_TRY(open_graph(filler, term));
    for (size_t i = 0; i < graph->edges.len; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[i];
        PDB_TRY(add_row(filler,
                        PDB_PARAMS(PDB_INT(pdb_ir_node_id(graph, edge->from)), PDB_INT(pdb_ir_node_id(graph, edge->to)),
                                   PDB_TEXT(pdb_edge_name(graph->terms, edge)),
                                   edge->index == PDB_NO_ID ? PDB_NULL : PDB_INT(edge->index),
                                   PDB_TEXT(pdb_edge_type(graph->terms, edge)))));
    }
    return NULL;
}

static struct pdb_error *fill_block_edges(struct filler *filler, pdb_id term)
{
    PDB_TRY(open_graph(filler, term));
    for (size_t i = 0; i < filler->graph.block_count; i++) {
        const struct pdb_term *block = pdb_term_at(filler->terms, filler->graph.blocks[i]);
        for (size_t at = pdb_block_members_end(block); at < block->number_count; at++)
            PDB_TRY(add_row(filler, PDB_PARAMS(PDB_INT(block->numbers[PDB_BLOCK_ID]), PDB_INT(block->numbers[at]))));
    }
    return NULL;
}

static int compare_node_ids(const void *a, const void *b, void *graph)
{
    return PDB_COMPARE(pdb_ir_node_id(graph, *(const pdb_id *)a), pdb_ir_node_id(graph, *(const pdb_id *)b));
}

/** In order of id, so that a join can search for a node. */
static struct pdb_error *for_each_node(struct filler *filler, pdb_id term,
                                       struct pdb_error *(*add)(struct filler *, pdb_id index, struct pdb_value id))
{
    pdb_id *order;
    PDB_TRY(open_graph(filler, term));
    PDB_TRY(PDB_NEW(filler->batch->arena, filler->graph.node_count, &order));
    for (pdb_id i = 0; i < filler->graph.node_count; i++)
        order[i] = i;
    PDB_SORT(order, filler->graph.node_count, compare_node_ids, &filler->graph);
    for (size_t i = 0; i < filler->graph.node_count; i++)
        PDB_TRY(add(filler, order[i], PDB_INT(pdb_ir_node_id(&filler->graph, order[i]))));
    return NULL;
}

static struct pdb_error *add_node(struct filler *filler, pdb_id index, struct pdb_value id)
{
    const struct pdb_term *node = pdb_ir_node(&filler->graph, index);
    pdb_id block = filler->graph.block_of[index];
    struct pdb_str label;
    pdb_term_write_label(&filler->text, filler->terms, node);
    PDB_TRY(pdb_out_borrow(&filler->text, &label));
    return add_row(filler, PDB_PARAMS(id, PDB_TEXT(pdb_node_class_name(filler->terms, node)), PDB_TEXT(label),
                                      block == PDB_NO_ID ? PDB_NULL : PDB_INT(pdb_ir_block_id(&filler->graph, block)),
                                      PDB_INT(node->numbers[PDB_NODE_HAS_PREDECESSOR])));
}

static struct pdb_error *add_node_properties(struct filler *filler, pdb_id index, struct pdb_value id)
{
    return add_properties(filler, pdb_ir_node(&filler->graph, index)->parts[PDB_NODE_PROPERTIES], &id);
}

static struct pdb_error *add_node_frames(struct filler *filler, pdb_id index, struct pdb_value id)
{
    const struct pdb_term *origin = pdb_node_origin(filler->terms, pdb_ir_node(&filler->graph, index));
    struct pdb_inlining_walk stack = pdb_inlining_of(filler->terms, origin);
    struct pdb_ir_frame frame;
    for (size_t depth = 0; pdb_inlining_next(&stack, &frame); depth++) {
        struct pdb_str method;
        pdb_ir_frame_write_method(&filler->text, &frame);
        PDB_TRY(pdb_out_borrow(&filler->text, &method));
        PDB_TRY(add_row(filler, PDB_PARAMS(id, PDB_INT(depth), PDB_TEXT(method), PDB_TEXT(frame.file),
                                           frame.line < 0 ? PDB_NULL : PDB_INT(frame.line), PDB_INT(frame.bci))));
    }
    return NULL;
}

/** A graph that is the value of a property. Item 0 of a list stands for the graph around them all. */
struct subgraph {
    pdb_id term;
    struct pdb_value parent, node, key;
};
typedef PDB_VEC(struct subgraph) subgraph_list;

static struct pdb_error *find_subgraphs(struct filler *filler, pdb_id list, struct subgraph found, subgraph_list *all)
{
    const struct pdb_term *properties = pdb_term_at(filler->terms, list);
    for (size_t i = 0; i < properties->part_count; i += 2) {
        found.term = properties->parts[i + 1];
        found.key = PDB_TEXT(pdb_term_part(filler->terms, properties, i)->text);
        if (pdb_term_at(filler->terms, found.term)->kind == PDB_TERM_GRAPH)
            PDB_TRY(PDB_VEC_PUSH(filler->batch->arena, all, found));
    }
    return NULL;
}

/** Level by level, so a parent comes before what it holds. */
static struct pdb_error *list_subgraphs(struct filler *filler, pdb_id outermost, subgraph_list *all)
{
    PDB_TRY(PDB_VEC_PUSH(filler->batch->arena, all, (struct subgraph){.term = outermost}));
    for (size_t i = 0; i < all->len; i++) {
        const struct pdb_term *graph = pdb_term_at(filler->terms, all->items[i].term);
        const struct pdb_term *nodes = pdb_term_part(filler->terms, graph, PDB_GRAPH_NODES);
        struct subgraph found = {.parent = i ? PDB_INT(i) : PDB_NULL, .node = PDB_NULL};
        PDB_TRY(find_subgraphs(filler, graph->parts[PDB_GRAPH_PROPERTIES], found, all));
        for (size_t j = 0; j < nodes->part_count; j++) {
            const struct pdb_term *node = pdb_term_part(filler->terms, nodes, j);
            found.node = PDB_INT(node->numbers[PDB_NODE_ID]);
            PDB_TRY(find_subgraphs(filler, node->parts[PDB_NODE_PROPERTIES], found, all));
        }
    }
    return NULL;
}

static struct pdb_error *fill_subgraphs(struct filler *filler, pdb_id graph)
{
    subgraph_list all = {0};
    PDB_TRY(list_subgraphs(filler, graph, &all));
    for (size_t i = 1; i < all.len; i++)
        PDB_TRY(add_row(filler, PDB_PARAMS(PDB_INT(i), all.items[i].parent, all.items[i].node, all.items[i].key)));
    return NULL;
}

/** How one view gets its rows: `addresses` selects the terms of a key, and one of the two functions takes each. Of a
 * phase, they take the graph, or else each of its subgraphs. */
struct recipe {
    enum pdb_sql addresses;
    enum pdb_term_kind kind;
    bool takes_subgraphs;
    struct pdb_error *(*fill)(struct filler *filler, pdb_id term);
    struct pdb_error *(*add_node)(struct filler *filler, pdb_id index, struct pdb_value id);
};

static struct pdb_error *fill(struct filler *filler, const struct recipe *recipe, pdb_id term)
{
    return recipe->fill ? recipe->fill(filler, term) : for_each_node(filler, term, recipe->add_node);
}

static struct pdb_error *fill_each_subgraph(struct filler *filler, const struct recipe *recipe, pdb_id graph)
{
    subgraph_list all = {0};
    PDB_TRY(list_subgraphs(filler, graph, &all));
    for (filler->subgraph = 1; filler->subgraph < all.len; filler->subgraph++)
        PDB_TRY(fill(filler, recipe, all.items[filler->subgraph].term));
    return NULL;
}

static struct pdb_error *load(struct pdb_store *store, int64_t key, struct pdb_row_batch *batch, struct recipe recipe)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    struct filler filler = {.batch = batch, .key = PDB_INT(key), .text.arena = batch->arena};
    PDB_TRY(pdb_db_query(pdb_store_db(store), recipe.addresses, PDB_PARAMS(filler.key), &rows));
    while (pdb_rows_next(&rows)) {
        pdb_id term;
        PDB_TRY(load_term(store, &rows, recipe.kind, &filler, &term));
        if (recipe.kind == PDB_TERM_PHASE)
            term = pdb_term_at(filler.terms, term)->parts[PDB_PHASE_GRAPH];
        PDB_TRY(recipe.takes_subgraphs ? fill_each_subgraph(&filler, &recipe, term) : fill(&filler, &recipe, term));
    }
    return pdb_rows_finish(&rows);
}

#define DEFINE_LOADER(name, ...)                                                                     \
    static struct pdb_error *name(struct pdb_store *store, int64_t key, struct pdb_row_batch *batch) \
    {                                                                                                \
        return load(store, key, batch, (struct recipe){__VA_ARGS__});                                \
    }

/* What a graph holds has two views: graph_NAME, and subgraph_NAME for the graphs inside it. */
#define DEFINE_LOADERS(name, function)                                             \
    DEFINE_LOADER(load_graph_##name, PDB_SQL_GRAPH_TERM, PDB_TERM_PHASE, function) \
    DEFINE_LOADER(load_subgraph_##name, PDB_SQL_GRAPH_TERM, PDB_TERM_PHASE, .takes_subgraphs = true, function)
#define GRAPH_VIEWS(name, is_sorted, columns)                                                                         \
    {"graph_" #name, "graph INTEGER, " columns, PDB_SQL_GRAPH_IDS, is_sorted, load_graph_##name},                     \
    {                                                                                                                 \
        "subgraph_" #name, "graph INTEGER, subgraph INTEGER, " columns, PDB_SQL_GRAPH_IDS, true, load_subgraph_##name \
    }

DEFINE_LOADER(load_dump_properties, PDB_SQL_DUMP_PROPERTY_TERMS, PDB_TERM_PROPERTIES, .fill = fill_dump_properties)
DEFINE_LOADER(load_group_properties, PDB_SQL_GRAPH_GROUP_TERM, PDB_TERM_GROUP, .fill = fill_group_properties)
DEFINE_LOADER(load_subgraphs, PDB_SQL_GRAPH_TERM, PDB_TERM_PHASE, .fill = fill_subgraphs)
DEFINE_LOADERS(properties, .fill = fill_graph_properties)
DEFINE_LOADERS(edges, .fill = fill_edges)
DEFINE_LOADERS(block_edges, .fill = fill_block_edges)
DEFINE_LOADERS(nodes, .add_node = add_node)
DEFINE_LOADERS(node_properties, .add_node = add_node_properties)
DEFINE_LOADERS(node_frames, .add_node = add_node_frames)

#define PROPERTY_COLUMNS "key TEXT, type TEXT, value"

const struct pdb_sql_view pdb_graph_views[] = {
    {"dump_properties", "dump INTEGER, " PROPERTY_COLUMNS, PDB_SQL_DUMP_IDS, false, load_dump_properties},
    {"graph_group_properties", "graph_group INTEGER, " PROPERTY_COLUMNS, PDB_SQL_GRAPH_GROUP_IDS, false,
     load_group_properties},
    {"subgraphs", "graph INTEGER, id INTEGER, parent INTEGER, node INTEGER, key TEXT", PDB_SQL_GRAPH_IDS, true,
     load_subgraphs},
    GRAPH_VIEWS(properties, false, PROPERTY_COLUMNS),
    GRAPH_VIEWS(nodes, true, "id INTEGER, class TEXT, label TEXT, block INTEGER, has_predecessor INTEGER"),
    GRAPH_VIEWS(node_properties, true, "node INTEGER, " PROPERTY_COLUMNS),
    GRAPH_VIEWS(node_frames, true, "node INTEGER, depth INTEGER, method TEXT, file TEXT, line INTEGER, bci INTEGER"),
    GRAPH_VIEWS(edges, false, "source INTEGER, target INTEGER, name TEXT, position INTEGER, type TEXT"),
    GRAPH_VIEWS(block_edges, false, "source INTEGER, target INTEGER"),
    {0},
};
