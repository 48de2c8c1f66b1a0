/* A flame graph as Pyroscope's viewers take it: a list of numbers for each depth, of one question or of two. */
#pragma once

#include "base/interner.h"
#include "query/viewers/question.h"

enum { PDB_MAX_SIDES = 2 };

typedef PDB_VEC(int64_t) pdb_flame_level;

struct pdb_flame_levels {
    struct pdb_str_interner names;   /* "total" first. */
    PDB_VEC(pdb_flame_level) levels; /* For each node: gap, total and self on each side, then the index of its name. */
    int64_t totals[PDB_MAX_SIDES], max_self;
};

/** Nodes smaller than the max_nodes-th largest become leaves named "other". 0 means 8,192, and less keeps all. */
struct pdb_error *pdb_flame_levels_build(struct pdb_context *context, const struct pdb_question *sides,
                                         size_t side_count, int64_t max_nodes, struct pdb_flame_levels *out);
