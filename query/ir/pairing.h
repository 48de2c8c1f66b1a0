/* Decides which node of one graph is which node of another. */
#pragma once

#include "query/compare/side_index.h"
#include "query/ir/changes.h"

struct pdb_ir_pairing {
    const struct pdb_ir_graph *graphs[PDB_SIDES]; /* Their terms are in one table. */
    pdb_id *partners[PDB_SIDES];                  /* By node: its index on the other side, or PDB_NO_ID. */
};

/** Fills in the partners: by id, or across runs by content and surroundings. */
struct pdb_error *pdb_ir_pair(struct pdb_ir_texts *texts, struct pdb_ir_rules rules, struct pdb_ir_pairing *pairing);
