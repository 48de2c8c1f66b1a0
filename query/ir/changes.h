/* How a node differs from an earlier state of it. Both are terms of one table. */
#pragma once

#include "query/ir/phase.h"

struct pdb_ir_rules {
    bool all_properties; /* Otherwise the schedule is ignored, as every phase that has one would change every node. */
    bool across_runs;    /* Then ids, addresses and identity hashes mean nothing. */
};

struct pdb_ir_change {
    struct pdb_str key;   /* Of a property, or "class". */
    pdb_id before, after; /* PDB_NO_ID where the property is absent. */
};
typedef PDB_VEC(struct pdb_ir_change) pdb_ir_changes;

bool pdb_ir_rules_ignore(struct pdb_ir_rules rules, struct pdb_str key);
/** A digest of what counts in a value when runs are compared. It is the same in every process. */
uint64_t pdb_ir_value_digest(struct pdb_ir_texts *texts, const struct pdb_term *value);
/** Adds to such a digest what counts in a text, or all of some bytes. */
uint64_t pdb_ir_text_digest(uint64_t digest, struct pdb_str text);
uint64_t pdb_ir_digest(uint64_t digest, struct pdb_str bytes);

/** Appends the changes of class and of properties, the latter in order of key. Edges are not compared. */
struct pdb_error *pdb_ir_changes_find(struct pdb_ir_texts *texts, struct pdb_ir_rules rules,
                                      const struct pdb_term *before, const struct pdb_term *after,
                                      pdb_ir_changes *changes);

/** "stamp: i32 -> i32 [0 - 9]", not escaped, to texts->buffer. */
void pdb_ir_change_write(struct pdb_ir_texts *texts, const struct pdb_ir_change *change);
