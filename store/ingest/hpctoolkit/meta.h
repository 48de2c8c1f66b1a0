/* meta.db of a version 4 database: what the numbers in profile.db refer to. */
#pragma once

#include "base/interner.h"
#include "store/ingest/hpctoolkit/run.h"

/** A node of the tree. Context 0 is the root. */
struct pdb_hpc_context {
    pdb_id parent, scope;
    bool is_lexical; /* It is inside its parent, not called from it. */
};

/** What a value id or a statistic id stands for. */
struct pdb_hpc_meaning {
    enum {
        PDB_HPC_UNUSED,
        PDB_HPC_FUNCTION,  /* The cost of a context and of what lies inside it, without calls. */
        PDB_HPC_EXECUTION, /* The cost of its whole subtree. */
    } propagation;
    size_t metric;
};
typedef PDB_VEC(struct pdb_hpc_meaning) pdb_hpc_meanings;

struct pdb_hpc_meta {
    pdb_strs id_kinds; /* In lower case: "node", "rank", "thread"... */
    pdb_hpc_meanings values, sums;
    struct pdb_int_interner context_ids; /* Numbers the file's ids as indexes of `contexts`. */
    PDB_VEC(struct pdb_hpc_context) contexts;
};

/** Adds the metrics and the scopes to the run. */
struct pdb_error *pdb_hpc_read_meta(struct pdb_hpc_run *run, struct pdb_str file, struct pdb_hpc_meta *out);
