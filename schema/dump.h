/* A dump is a sequence of records: groups, the graphs in them, and properties of the whole. Usually a group is one
 * compilation, and a graph is its state after one phase. Files and the store give the same records. */
#pragma once

#include "schema/terms.h"

enum pdb_record_kind { PDB_RECORD_GRAPH, PDB_RECORD_GROUP, PDB_RECORD_PROPERTIES };

enum { PDB_NO_RECORD = -1 };

struct pdb_record {
    enum pdb_record_kind kind;
    int64_t id;            /* In the store; 0 in a file. */
    int64_t index;         /* Among the dump's records of this kind, from 0. */
    int64_t group;         /* The index of the group that holds it, or PDB_NO_RECORD. */
    struct pdb_str name;   /* A graph's title, or a group's short name. */
    struct pdb_str method; /* What a group compiles or inlines, as profilers name it; may be empty. */

    /* So that memory is bounded, a long dump has several tables of terms, one after the other: its volumes. */
    int64_t volume;
    pdb_id term; /* A phase, a group or a list of properties. */

    /* Of a graph. */

    int64_t number;   /* The compiler's, which may repeat; -1 if there is none. */
    int64_t previous; /* The index of the phase before: its group's last graph of the same type. Or PDB_NO_RECORD. */
    int64_t nodes, edges, blocks;
    bool is_duplicate; /* Its nodes and blocks were dumped with the same bytes as those of the phase before. */
};
