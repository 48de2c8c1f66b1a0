/* What the sweeps do to a database. */
#pragma once

#include "tests/faults/sweep.h"

void pdb_workloads_init(void);

/** Acknowledges what it failed to commit, which a sweep must notice. */
extern const struct pdb_workload pdb_careless_workload;
/** Ends with one that has no name. */
extern const struct pdb_workload pdb_workloads[];
