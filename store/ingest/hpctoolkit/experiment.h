/* A version 2 database: experiment.xml as it is written, before its columns are told apart. */
#pragma once

#include "store/ingest/hpctoolkit/run.h"

/** An element of the tree. Element 0 is the root, and a parent precedes its children. */
struct pdb_hpc_element {
    pdb_id parent, scope;
    int64_t id; /* Its row in a .metric-db file, from 1. */
    bool is_statement, is_call, has_children;
};

struct pdb_hpc_value {
    pdb_id element;
    double value;
};

/** A Metric element, with its M elements. */
struct pdb_hpc_column {
    struct pdb_summary summary; /* Without values. */
    enum { PDB_HPC_RAW, PDB_HPC_FINAL, PDB_HPC_ACCUMULATOR, PDB_HPC_DERIVED } kind;
    bool counts_events;
    double period;
    PDB_VEC(struct pdb_hpc_value) values;
};

/** An inclusive column of the .metric-db files. */
struct pdb_hpc_thread_column {
    struct pdb_str name;
    int64_t index;
};

struct pdb_hpc_experiment {
    struct pdb_hpc_run *run;
    PDB_VEC(struct pdb_hpc_element) elements;
    PDB_VEC(struct pdb_hpc_column) columns;
    PDB_VEC(struct pdb_hpc_thread_column) thread_columns;
};

/** One thread's .metric-db file: a matrix of big-endian doubles, with a row for each element. */
struct pdb_hpc_matrix {
    struct pdb_str name, cells;
    uint64_t rows, width;
    pdb_id label_set;
};
typedef PDB_VEC(struct pdb_hpc_matrix) pdb_hpc_matrices;

/** Adds the tree's scopes to the run. Errors name the line. */
struct pdb_error *pdb_hpc_parse_xml(struct pdb_hpc_experiment *experiment, struct pdb_str xml);

/** Finds the .metric-db files of the run's folder, or else those that hpcviewer has packed into an .mdb file. */
struct pdb_error *pdb_hpc_find_matrices(struct pdb_hpc_run *run, pdb_hpc_matrices *out);
/** Copies a column into `values`, which has an item for each element. */
struct pdb_error *pdb_hpc_read_matrix(const struct pdb_hpc_experiment *experiment, const struct pdb_hpc_matrix *matrix,
                                      int64_t column, double *values);
