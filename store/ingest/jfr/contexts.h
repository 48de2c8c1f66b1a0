/* The labels that Pyroscope's Java agent sends beside a recording. An event names its own by the id of a context. */
#pragma once

#include "base/interner.h"
#include "schema/catalog.h"
#include "store/ingest/allowance.h"

/** It starts as {0}, which holds no contexts. */
struct pdb_jfr_contexts {
    struct pdb_allowance *allowance;
    struct pdb_int_interner ids;
    PDB_VEC(pdb_label_list) labels;
    struct pdb_int_interner pairs; /* Of a label set and a context. */
    pdb_ids label_sets;            /* For each pair. */
};

/** Reads a LabelsSnapshot message. Set the allowance first. */
struct pdb_error *pdb_jfr_contexts_read(struct pdb_arena *arena, struct pdb_str bytes,
                                        struct pdb_jfr_contexts *contexts);
/** Adds the labels of a context, if it is known, to *label_set. */
struct pdb_error *pdb_jfr_contexts_apply(struct pdb_jfr_contexts *contexts, struct pdb_catalog *catalog, int64_t id,
                                         pdb_id *label_set);
