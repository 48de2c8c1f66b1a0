/* The difference between two graphs, and its writers. */
#pragma once

#include "query/ir/drawing.h"
#include "query/ir/pairing.h"

/** Everything is by side. Only the earlier graph has marks for what was removed, and only the later for the rest. */
struct pdb_ir_difference {
    struct pdb_ir_phase phases[PDB_SIDES];
    struct pdb_ir_texts texts;
    struct pdb_ir_rules rules;
    struct pdb_ir_pairing pairing;
    enum pdb_mark *node_marks[PDB_SIDES], *edge_marks[PDB_SIDES];
};

/** Replaces *out with the changes of a node of the later graph that has a partner. */
struct pdb_error *pdb_ir_difference_changes(struct pdb_ir_difference *difference, size_t node, pdb_ir_changes *out);

struct pdb_error *pdb_ir_difference_write_text(struct pdb_ir_difference *difference, struct pdb_out *out);
struct pdb_error *pdb_ir_difference_write_json(struct pdb_ir_difference *difference, struct pdb_out *out);
