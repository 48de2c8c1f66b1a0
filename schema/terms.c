#include "schema/terms.h"

#define KIND(name) (UINT32_C(1) << PDB_TERM_##name)
/* Compilers write null or a string for what they cannot describe. */
#define NAME (KIND(NULL) | KIND(STRING))
#define HOLDER (NAME | KIND(CLASS))
#define ELEMENT                                                                                             \
    (HOLDER | KIND(BOOL) | KIND(INT) | KIND(LONG) | KIND(FLOAT) | KIND(DOUBLE) | KIND(ENUM) | KIND(FIELD) | \
     KIND(METHOD) | KIND(SIGNATURE) | KIND(POSITION) | KIND(NODE_CLASS) | KIND(MENTION))
#define VALUE (ELEMENT | KIND(ARRAY) | KIND(GRAPH))

enum { MAX_FIXED_PARTS = 4 };

/** What a term of one kind must look like. Parts are given as sets of kinds. */
static const struct shape {
    const char *name;
    uint32_t min_numbers;
    uint32_t fixed[MAX_FIXED_PARTS];
    uint32_t rest;
} shapes[PDB_TERM_KIND_COUNT] = {
    [PDB_TERM_NULL] = {.name = "null"},
    [PDB_TERM_STRING] = {.name = "string"},
    [PDB_TERM_BOOL] = {"boolean", 1, {0}, 0},
    [PDB_TERM_INT] = {"int", 1, {0}, 0},
    [PDB_TERM_LONG] = {"long", 1, {0}, 0},
    [PDB_TERM_FLOAT] = {"float", 1, {0}, 0},
    [PDB_TERM_DOUBLE] = {"double", 1, {0}, 0},
    [PDB_TERM_ARRAY] = {"array", 0, {0}, ELEMENT},
    [PDB_TERM_CLASS] = {"class", 1, {0}, NAME},
    [PDB_TERM_ENUM] = {"enum", 1, {KIND(CLASS), NAME}, 0},
    [PDB_TERM_FIELD] = {"field", 1, {HOLDER, NAME, HOLDER}, 0},
    [PDB_TERM_METHOD] = {"method", 1, {HOLDER, NAME, NAME | KIND(SIGNATURE)}, 0},
    [PDB_TERM_SIGNATURE] = {"signature", 0, {HOLDER}, HOLDER},
    [PDB_TERM_LOCATION] = {"location", 3, {KIND(STRING), NAME}, 0},
    [PDB_TERM_POSITION] = {"position", 1, {NAME | KIND(METHOD), KIND(NULL) | KIND(POSITION)}, KIND(LOCATION)},
    [PDB_TERM_PORT] = {"port", 2, {NAME, HOLDER | KIND(ENUM)}, 0},
    [PDB_TERM_NODE_CLASS] = {"node class", 0, {KIND(STRING) | KIND(CLASS), NAME}, KIND(PORT)},
    [PDB_TERM_MENTION] = {"node", 1, {KIND(NODE_CLASS)}, 0},
    [PDB_TERM_PROPERTIES] = {"list of properties", 0, {0}, VALUE},
    [PDB_TERM_NODE] = {"graph node", PDB_NODE_SLOTS, {KIND(NODE_CLASS), KIND(PROPERTIES)}, 0},
    [PDB_TERM_BLOCK] = {"block", PDB_BLOCK_IDS, {0}, 0},
    [PDB_TERM_NODES] = {"list of nodes", 0, {0}, KIND(NODE)},
    [PDB_TERM_BLOCKS] = {"list of blocks", 0, {0}, KIND(BLOCK)},
    [PDB_TERM_GRAPH] = {"graph", 0, {KIND(PROPERTIES), KIND(NODES), KIND(BLOCKS)}, 0},
    [PDB_TERM_ARGUMENTS] = {"list of arguments", 0, {0}, VALUE},
    [PDB_TERM_PHASE] = {"phase", 1, {NAME, KIND(ARGUMENTS), KIND(GRAPH)}, 0},
    [PDB_TERM_GROUP] = {"group", 1, {NAME, NAME, ELEMENT, KIND(PROPERTIES)}, 0},
};

const char *pdb_term_kind_name(enum pdb_term_kind kind)
{
    return shapes[kind].name;
}

static bool slots_fit_ports(const struct pdb_terms *terms, const struct pdb_term *node)
{
    const struct pdb_term *node_class = pdb_term_part(terms, node, PDB_NODE_CLASS);
    size_t slot = PDB_NODE_SLOTS;
    for (size_t i = PDB_NODE_CLASS_PORTS; i < node_class->part_count; i++) {
        if (slot == node->number_count)
            return false;
        bool is_list = pdb_term_part(terms, node_class, i)->numbers[PDB_PORT_IS_LIST];
        uint64_t items = is_list ? (uint64_t)node->numbers[slot] : 0;
        if (items > node->number_count - ++slot)
            return false;
        slot += items;
    }
    return slot == node->number_count;
}

static bool counts_fit(const struct pdb_terms *terms, const struct pdb_term *term)
{
    if (term->number_count < shapes[term->kind].min_numbers)
        return false;
    switch (term->kind) {
    case PDB_TERM_PROPERTIES:
        return term->part_count % 2 == 0;
    case PDB_TERM_NODE:
        return slots_fit_ports(terms, term);
    case PDB_TERM_BLOCK:
        return (uint64_t)term->numbers[PDB_BLOCK_MEMBER_COUNT] <= term->number_count - PDB_BLOCK_IDS;
    default:
        return true;
    }
}

static struct pdb_error *check(const struct pdb_terms *terms, const struct pdb_term *term)
{
    const struct shape *shape = &shapes[term->kind];
    for (size_t i = 0; i < term->part_count; i++) {
        uint32_t allowed = i < MAX_FIXED_PARTS && shape->fixed[i] ? shape->fixed[i] : shape->rest;
        if (term->kind == PDB_TERM_PROPERTIES && i % 2 == 0)
            allowed = KIND(STRING);
        if (term->parts[i] >= terms->all.len)
            return pdb_error_new(PDB_MALFORMED, "part %zu of this %s does not exist", i, shape->name);
        enum pdb_term_kind kind = pdb_term_part(terms, term, i)->kind;
        if (!(allowed >> kind & 1))
            return pdb_error_new(PDB_MALFORMED, "part %zu of this %s cannot be of the kind \"%s\"", i, shape->name,
                                 shapes[kind].name);
    }
    if ((term->part_count < MAX_FIXED_PARTS && shape->fixed[term->part_count]) || !counts_fit(terms, term))
        return pdb_error_new(PDB_MALFORMED, "this %s has the wrong length", shape->name);
    return NULL;
}

struct pdb_error *pdb_terms_init(struct pdb_terms *terms, struct pdb_arena *arena)
{
    *terms = (struct pdb_terms){.arena = arena};
    return PDB_VEC_PUSH(arena, &terms->all, (struct pdb_term){.kind = PDB_TERM_NULL});
}

static struct pdb_str number_bytes(const struct pdb_term *term)
{
    return (struct pdb_str){(const char *)term->numbers, term->number_count * sizeof *term->numbers};
}

static struct pdb_str part_bytes(const struct pdb_term *term)
{
    return (struct pdb_str){(const char *)term->parts, term->part_count * sizeof *term->parts};
}

static const void *place(char **next, struct pdb_str bytes)
{
    char *start = *next;
    if (bytes.len)
        memcpy(start, bytes.data, bytes.len);
    *next += bytes.len;
    return start;
}

struct pdb_error *pdb_terms_append(struct pdb_terms *terms, const struct pdb_term *term)
{
    PDB_TRY(check(terms, term));
    char *memory;
    PDB_TRY(
        pdb_arena_alloc_raw(terms->arena, number_bytes(term).len + part_bytes(term).len + term->text.len, 1, &memory));
    struct pdb_term copy = *term;
    copy.numbers = place(&memory, number_bytes(term));
    copy.parts = place(&memory, part_bytes(term));
    copy.text.data = place(&memory, term->text);
    return PDB_VEC_PUSH(terms->arena, &terms->all, copy);
}

static uint64_t hash_of(const struct pdb_term *term)
{
    uint64_t hash = pdb_hash_int(0, term->kind);
    if (term->number_count)
        hash = pdb_hash_str(hash, number_bytes(term));
    if (term->part_count)
        hash = pdb_hash_str(hash, part_bytes(term));
    return term->text.len ? pdb_hash_str(hash, term->text) : hash;
}

static bool are_equal(const struct pdb_term *a, const struct pdb_term *b)
{
    return a->kind == b->kind && pdb_str_equal(number_bytes(a), number_bytes(b)) &&
           pdb_str_equal(part_bytes(a), part_bytes(b)) && pdb_str_equal(a->text, b->text);
}

/** Gives PDB_NO_ID, and a probe that is ready to insert, if no indexed term is equal. */
static struct pdb_error *find(struct pdb_terms *terms, const struct pdb_term *term, struct pdb_probe *probe,
                              pdb_id *out)
{
    PDB_TRY(pdb_index_probe(terms->arena, &terms->index, hash_of(term), probe));
    while (pdb_probe_next(probe, out))
        if (are_equal(pdb_term_at(terms, *out), term))
            return NULL;
    *out = PDB_NO_ID;
    return NULL;
}

struct pdb_error *pdb_terms_intern(struct pdb_terms *terms, const struct pdb_term *term, pdb_id *out)
{
    struct pdb_probe probe;
    for (; terms->indexed < terms->all.len; terms->indexed++) {
        PDB_TRY(find(terms, &terms->all.items[terms->indexed], &probe, out));
        if (*out == PDB_NO_ID)
            pdb_probe_insert(&probe, (pdb_id)terms->indexed);
    }
    PDB_TRY(find(terms, term, &probe, out));
    if (*out != PDB_NO_ID)
        return NULL;
    PDB_TRY(pdb_terms_append(terms, term));
    *out = (pdb_id)terms->indexed++;
    pdb_probe_insert(&probe, *out);
    return NULL;
}

struct pdb_error *pdb_terms_import(struct pdb_terms *to, const struct pdb_terms *from, pdb_id *ids, size_t count)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    pdb_id *new_ids; /* At first, not 0 for each term that is needed. */
    PDB_TRY(PDB_NEW(&scratch, from->all.len, &new_ids));
    for (size_t i = 0; i < count; i++)
        new_ids[ids[i]] = 1;
    for (size_t id = from->all.len; id-- > 0;)
        for (size_t i = 0; new_ids[id] && i < from->all.items[id].part_count; i++)
            new_ids[from->all.items[id].parts[i]] = 1;

    pdb_ids parts = {0};
    for (size_t id = 0; id < from->all.len; id++) {
        if (!new_ids[id])
            continue;
        struct pdb_term term = from->all.items[id];
        parts.len = 0;
        for (size_t i = 0; i < term.part_count; i++)
            PDB_TRY(PDB_VEC_PUSH(&scratch, &parts, new_ids[term.parts[i]]));
        term.parts = parts.items;
        PDB_TRY(pdb_terms_intern(to, &term, &new_ids[id]));
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = new_ids[ids[i]];
    return NULL;
}

pdb_id pdb_term_property(const struct pdb_terms *terms, pdb_id properties, struct pdb_str key)
{
    const struct pdb_term *list = pdb_term_at(terms, properties);
    for (size_t i = list->part_count; i > 0; i -= 2) /* Of a key that repeats, the last value counts. */
        if (pdb_str_equal(pdb_term_part(terms, list, i - 2)->text, key))
            return list->parts[i - 1];
    return 0;
}
