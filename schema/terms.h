/* Compiler graphs are made of terms. A term has a kind, a text, numbers, and parts, which are earlier terms: a string
 * is a term, and so are a method, a source position, a list of properties, a node and a whole graph.
 *
 * A table holds each distinct term once. So what successive phases share costs nothing, equal content means equal ids,
 * and one forward pass answers a question for every term. A term is checked against its kind when it is added. */
#pragma once

#include "base/hash.h"

/* These numbers are stored: only append to them. Parts and numbers are named by the enums below. */
enum pdb_term_kind {
    PDB_TERM_NULL,
    PDB_TERM_STRING,
    PDB_TERM_BOOL, /* This and the next four have one number; for floating point, its IEEE 754 bits. */
    PDB_TERM_INT,
    PDB_TERM_LONG,
    PDB_TERM_FLOAT,
    PDB_TERM_DOUBLE,
    PDB_TERM_ARRAY,     /* Parts: the elements. */
    PDB_TERM_CLASS,     /* Text: the name. Parts: the names of its values, if its one number says that it is an enum. */
    PDB_TERM_ENUM,      /* A member, whose number is its ordinal. */
    PDB_TERM_FIELD,     /* A member, whose number is its modifiers. */
    PDB_TERM_METHOD,    /* The same. Text: the bytecode. */
    PDB_TERM_SIGNATURE, /* Parts: the types of the parameters, then that of the result. */
    PDB_TERM_LOCATION,  /* A place in a source file. */
    PDB_TERM_POSITION,  /* One frame of an inlining stack, whose number is its bytecode offset. */
    PDB_TERM_PORT,      /* A named input or successor of a node class. */
    PDB_TERM_NODE_CLASS, /* A class, a template for labels, and ports. */
    PDB_TERM_MENTION,    /* A node as the value of a property: its id, and its node class as the only part. */
    PDB_TERM_PROPERTIES, /* Parts: key, value, key, value... */
    PDB_TERM_NODE,
    PDB_TERM_BLOCK,
    PDB_TERM_NODES,  /* Parts: the nodes of a graph. */
    PDB_TERM_BLOCKS, /* Parts: its blocks. */
    PDB_TERM_GRAPH,
    PDB_TERM_ARGUMENTS, /* Parts: the values in a title. */
    PDB_TERM_PHASE,     /* A graph with its title, whose number is the compiler's id for it. */
    PDB_TERM_GROUP,     /* Its number is a bytecode offset. */
    PDB_TERM_KIND_COUNT
};

/* Parts. A plural at the end stands for all the rest. */
enum { PDB_MEMBER_CLASS, PDB_MEMBER_NAME, PDB_MEMBER_TYPE /* Not of an enum value. */ };
enum { PDB_LOCATION_URI, PDB_LOCATION_LANGUAGE };
enum { PDB_POSITION_METHOD, PDB_POSITION_CALLER, PDB_POSITION_LOCATIONS };
enum { PDB_PORT_NAME, PDB_PORT_TYPE };
enum { PDB_NODE_CLASS_CLASS, PDB_NODE_CLASS_TEMPLATE, PDB_NODE_CLASS_PORTS };
enum { PDB_NODE_CLASS, PDB_NODE_PROPERTIES };
enum { PDB_GRAPH_PROPERTIES, PDB_GRAPH_NODES, PDB_GRAPH_BLOCKS };
enum { PDB_PHASE_FORMAT, PDB_PHASE_ARGUMENTS, PDB_PHASE_GRAPH };
enum { PDB_GROUP_NAME, PDB_GROUP_SHORT_NAME, PDB_GROUP_METHOD, PDB_GROUP_PROPERTIES };

/* Numbers. A node's slots hold node ids, or -1: one for each single port, and for each list its length and then its
 * items. A block's ids are those of its members, then those of its successors. */
enum { PDB_LOCATION_LINE, PDB_LOCATION_START, PDB_LOCATION_END };
enum { PDB_PORT_IS_INPUT, PDB_PORT_IS_LIST };
enum { PDB_NODE_ID, PDB_NODE_HAS_PREDECESSOR, PDB_NODE_SLOTS };
enum { PDB_BLOCK_ID, PDB_BLOCK_MEMBER_COUNT, PDB_BLOCK_IDS };

/** How deep graphs may nest as the values of properties. */
enum { PDB_MAX_GRAPH_DEPTH = 64 };

struct pdb_term {
    enum pdb_term_kind kind;
    uint32_t part_count, number_count;
    const pdb_id *parts;
    const int64_t *numbers;
    struct pdb_str text;
};

struct pdb_terms {
    struct pdb_arena *arena;
    PDB_VEC(struct pdb_term) all; /* By id; item 0 is the null term. Adding moves the items, but not their content. */
    struct pdb_index index;
    size_t indexed; /* Built on demand, so a table that is only appended to pays nothing. */
};

struct pdb_error *pdb_terms_init(struct pdb_terms *terms, struct pdb_arena *arena);
/** Gives the id of the equal term, or else adds a copy. PDB_MALFORMED if the term does not fit its kind. */
struct pdb_error *pdb_terms_intern(struct pdb_terms *terms, const struct pdb_term *term, pdb_id *out);
/** Adds a copy of a term that is known to be new, with the same check. */
struct pdb_error *pdb_terms_append(struct pdb_terms *terms, const struct pdb_term *term);

/** Replaces each id of `from` with that of the equal term in `to`, adding what is missing there. */
struct pdb_error *pdb_terms_import(struct pdb_terms *to, const struct pdb_terms *from, pdb_id *ids, size_t count);

/** Such as "string" or "node class". */
const char *pdb_term_kind_name(enum pdb_term_kind kind);

static inline const struct pdb_term *pdb_term_at(const struct pdb_terms *terms, pdb_id id)
{
    return &terms->all.items[id];
}

static inline pdb_id pdb_term_id(const struct pdb_terms *terms, const struct pdb_term *term)
{
    return (pdb_id)(term - terms->all.items);
}

static inline const struct pdb_term *pdb_term_part(const struct pdb_terms *terms, const struct pdb_term *term,
                                                   size_t index)
{
    return pdb_term_at(terms, term->parts[index]);
}

/** The id of the value under this key in a list of properties; 0, the null term, if there is none. */
pdb_id pdb_term_property(const struct pdb_terms *terms, pdb_id properties, struct pdb_str key);
