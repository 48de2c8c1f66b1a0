/* Across runs, ids mean nothing, and most nodes have look-alikes. So every node gets a ladder of keys, from one that
 * covers its surroundings down to its bare label. Nodes pair up where a key is unique on both sides, the surest keys
 * first, and each pair then vouches for its neighbours. */
#include "query/ir/pairing.h"

#include "query/ir/view.h"
#include "schema/inlining.h"
#include "schema/term_text.h"

enum key {
    KEY_LABEL,   /* Class and label. */
    KEY_ORIGIN,  /* Those and the inlining stack. */
    KEY_CONTENT, /* Class and properties. Each key above this adds the neighbours' key before it. */
    KEY_WIDEST = KEY_CONTENT + 3,
    KEY_COUNT
};

struct candidate {
    uint64_t key;
    enum pdb_side_index side;
    pdb_id node;
};
typedef PDB_VEC(struct candidate) candidates;

struct matcher {
    struct pdb_arena *arena;
    struct pdb_ir_texts *texts;
    struct pdb_ir_rules rules;
    struct pdb_ir_pairing *pairing;
    struct pdb_ir_links links[PDB_SIDES];
    uint64_t *keys[PDB_SIDES][KEY_COUNT];
    uint64_t *value_digests; /* By term; 0 until known. */
    pdb_ids paired;          /* Nodes of the earlier graph, in the order in which they were paired. */
    size_t spread;           /* So many of those have vouched for their neighbours. */
    candidates neighbours;
};

static uint64_t mix(uint64_t digest, uint64_t value)
{
    return pdb_ir_digest(digest, (struct pdb_str){(const char *)&value, sizeof value});
}

static uint64_t value_digest(struct matcher *matcher, const struct pdb_term *value)
{
    uint64_t *digest = &matcher->value_digests[pdb_term_id(matcher->texts->terms, value)];
    if (!*digest)
        *digest = pdb_ir_value_digest(matcher->texts, value);
    return *digest;
}

static void set_own_keys(struct matcher *matcher, enum pdb_side_index side, size_t index)
{
    const struct pdb_terms *terms = matcher->texts->terms;
    const struct pdb_term *node = pdb_ir_node(matcher->pairing->graphs[side], index);
    const struct pdb_term *properties = pdb_term_part(terms, node, PDB_NODE_PROPERTIES);
    uint64_t kind = pdb_ir_digest(0, pdb_simple_class_name(pdb_node_class_name(terms, node)));

    struct pdb_str template =
        pdb_term_part(terms, pdb_term_part(terms, node, PDB_NODE_CLASS), PDB_NODE_CLASS_TEMPLATE)->text;
    bool label_has_ids = pdb_str_contains(template, PDB_STR("{i#"));
    uint64_t label = label_has_ids ? kind : pdb_ir_text_digest(kind, pdb_ir_label(matcher->texts, node));
    uint64_t content = kind;
    for (size_t i = 0; i < properties->part_count; i += 2) { /* A sum, as their order means nothing. */
        struct pdb_str key = pdb_term_part(terms, properties, i)->text;
        if (!pdb_ir_rules_ignore(matcher->rules, key))
            content += pdb_ir_digest(value_digest(matcher, pdb_term_part(terms, properties, i + 1)), key);
    }
    matcher->keys[side][KEY_LABEL][index] = label;
    matcher->keys[side][KEY_ORIGIN][index] = mix(label, value_digest(matcher, pdb_node_origin(terms, node)));
    matcher->keys[side][KEY_CONTENT][index] = mix(label, content);
}

/** What the node at one end of an edge is to the node at the other. */
static uint64_t neighbour_key(const struct pdb_ir_graph *graph, const struct pdb_ir_edge *edge, pdb_id neighbour,
                              const uint64_t *keys)
{
    uint64_t way = pdb_id_pair(edge->index, neighbour == edge->from);
    return pdb_ir_digest(mix(keys[neighbour], way), pdb_edge_name(graph->terms, edge));
}

static struct pdb_error *set_keys(struct matcher *matcher, enum pdb_side_index side)
{
    const struct pdb_ir_graph *graph = matcher->pairing->graphs[side];
    uint64_t **keys = matcher->keys[side];
    PDB_TRY(pdb_ir_links_build(matcher->arena, graph, &matcher->links[side]));
    for (size_t key = 0; key < KEY_COUNT; key++)
        PDB_TRY(PDB_NEW(matcher->arena, graph->node_count, &keys[key]));
    for (size_t i = 0; i < graph->node_count; i++)
        set_own_keys(matcher, side, i);
    for (size_t key = KEY_CONTENT + 1; key < KEY_COUNT; key++) {
        for (size_t i = 0; i < graph->node_count; i++)
            keys[key][i] = mix(keys[key - 1][i], key);
        for (size_t i = 0; i < graph->edges.len; i++) {
            const struct pdb_ir_edge *edge = &graph->edges.items[i];
            keys[key][edge->from] += neighbour_key(graph, edge, edge->to, keys[key - 1]);
            keys[key][edge->to] += neighbour_key(graph, edge, edge->from, keys[key - 1]);
        }
    }
    return NULL;
}

static int compare_candidates(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct candidate *a = left, *b = right;
    return a->key != b->key ? PDB_COMPARE(a->key, b->key)
                            : PDB_COMPARE(pdb_id_pair(a->side, a->node), pdb_id_pair(b->side, b->node));
}

static bool is_free(const struct matcher *matcher, const struct candidate *candidate)
{
    return matcher->pairing->partners[candidate->side][candidate->node] == PDB_NO_ID;
}

static void join(struct matcher *matcher, pdb_id before, pdb_id after)
{
    matcher->pairing->partners[PDB_BEFORE][before] = after;
    matcher->pairing->partners[PDB_AFTER][after] = before;
    matcher->paired.items[matcher->paired.len++] = before;
}

/** The candidates that share the key of items[start]: those of the earlier graph end at `middle`. */
struct tie {
    size_t start, middle, end;
};

static bool next_tie(const candidates *list, struct tie *tie)
{
    if (tie->end == list->len)
        return false;
    tie->start = tie->middle = tie->end;
    for (; tie->end < list->len && list->items[tie->end].key == list->items[tie->start].key; tie->end++)
        tie->middle += list->items[tie->end].side == PDB_BEFORE;
    return true;
}

static void pair_unique(struct matcher *matcher, const candidates *list)
{
    PDB_SORT(list->items, list->len, compare_candidates, NULL);
    for (struct tie tie = {0}; next_tie(list, &tie);) {
        const struct candidate *first = &list->items[tie.start];
        if (tie.middle == tie.start + 1 && tie.end == tie.start + 2 && is_free(matcher, first) &&
            is_free(matcher, first + 1))
            join(matcher, first[0].node, first[1].node);
    }
}

static struct pdb_error *add_neighbours(struct matcher *matcher, enum pdb_side_index side, pdb_id node, enum key key,
                                        candidates *list)
{
    const struct pdb_ir_graph *graph = matcher->pairing->graphs[side];
    const struct pdb_ir_links *links = &matcher->links[side];
    for (pdb_id i = links->starts[node]; i < links->starts[node + 1]; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[links->edges[i]];
        pdb_id other = edge->from == node ? edge->to : edge->from;
        struct candidate candidate = {neighbour_key(graph, edge, other, matcher->keys[side][key]), side, other};
        if (is_free(matcher, &candidate))
            PDB_TRY(PDB_VEC_PUSH(matcher->arena, list, candidate));
    }
    return NULL;
}

/** Pairs the neighbours of new pairs, and theirs in turn. */
static struct pdb_error *spread(struct matcher *matcher, enum key key)
{
    for (; matcher->spread < matcher->paired.len; matcher->spread++) {
        pdb_id node = matcher->paired.items[matcher->spread];
        matcher->neighbours.len = 0;
        PDB_TRY(add_neighbours(matcher, PDB_BEFORE, node, key, &matcher->neighbours));
        PDB_TRY(add_neighbours(matcher, PDB_AFTER, matcher->pairing->partners[PDB_BEFORE][node], key,
                               &matcher->neighbours));
        pair_unique(matcher, &matcher->neighbours);
    }
    return NULL;
}

/** Nothing tells these apart, so any choice will do, as long as the neighbours follow it. */
static struct pdb_error *pair_in_order(struct matcher *matcher, const candidates *list)
{
    for (struct tie tie = {0}; next_tie(list, &tie);) {
        const struct candidate *before = &list->items[tie.start], *after = &list->items[tie.middle];
        while (before < list->items + tie.middle && after < list->items + tie.end) {
            if (!is_free(matcher, before)) {
                before++;
            } else if (!is_free(matcher, after)) {
                after++;
            } else {
                join(matcher, before->node, after->node);
                PDB_TRY(spread(matcher, KEY_CONTENT));
            }
        }
    }
    return NULL;
}

static const struct step {
    enum { UNIQUE, NEIGHBOURS, IN_ORDER } rule;
    enum key key;
} steps[] = {
    {UNIQUE, KEY_WIDEST},     {UNIQUE, KEY_WIDEST - 1},  {NEIGHBOURS, KEY_WIDEST}, {NEIGHBOURS, KEY_CONTENT},
    {IN_ORDER, KEY_WIDEST},   {UNIQUE, KEY_CONTENT + 1}, {UNIQUE, KEY_CONTENT},    {NEIGHBOURS, KEY_CONTENT},
    {NEIGHBOURS, KEY_ORIGIN}, {UNIQUE, KEY_ORIGIN},      {NEIGHBOURS, KEY_LABEL},  {IN_ORDER, KEY_CONTENT},
    {NEIGHBOURS, KEY_LABEL},
};

static struct pdb_error *take_step(struct matcher *matcher, struct step step, candidates *list)
{
    if (step.rule == NEIGHBOURS) {
        matcher->spread = 0;
        return spread(matcher, step.key);
    }
    list->len = 0;
    for (enum pdb_side_index side = 0; side < PDB_SIDES; side++) {
        for (pdb_id i = 0; i < matcher->pairing->graphs[side]->node_count; i++) {
            struct candidate candidate = {matcher->keys[side][step.key][i], side, i};
            if (is_free(matcher, &candidate))
                PDB_TRY(PDB_VEC_PUSH(matcher->arena, list, candidate));
        }
    }
    pair_unique(matcher, list);
    return step.rule == IN_ORDER ? pair_in_order(matcher, list) : NULL;
}

static struct pdb_error *pair_by_content(struct matcher *matcher)
{
    candidates list = {0};
    PDB_TRY(PDB_NEW(matcher->arena, matcher->texts->terms->all.len, &matcher->value_digests));
    PDB_TRY(PDB_VEC_RESERVE(matcher->arena, &matcher->paired, matcher->pairing->graphs[PDB_BEFORE]->node_count));
    PDB_TRY(set_keys(matcher, PDB_BEFORE));
    PDB_TRY(set_keys(matcher, PDB_AFTER));
    for (size_t i = 0; i < PDB_COUNT_OF(steps); i++)
        PDB_TRY(take_step(matcher, steps[i], &list));
    return NULL;
}

struct pdb_error *pdb_ir_pair(struct pdb_ir_texts *texts, struct pdb_ir_rules rules, struct pdb_ir_pairing *pairing)
{
    for (enum pdb_side_index side = 0; side < PDB_SIDES; side++) {
        const struct pdb_ir_graph *graph = pairing->graphs[side];
        PDB_TRY(PDB_NEW(texts->buffer.arena, graph->node_count, &pairing->partners[side]));
        for (size_t i = 0; i < graph->node_count; i++)
            pairing->partners[side][i] =
                rules.across_runs ? PDB_NO_ID : pdb_ir_find_node(pairing->graphs[!side], pdb_ir_node_id(graph, i));
    }
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct matcher matcher = {.arena = &scratch, .texts = texts, .rules = rules, .pairing = pairing};
    return rules.across_runs ? pair_by_content(&matcher) : NULL;
}
