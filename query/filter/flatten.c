#include "query/filter/flatten.h"

const struct pdb_option_group pdb_flatten_group = {.title = "Flattening"};

void pdb_flatten_needs(PDB_UNUSED const struct pdb_context *context, PDB_UNUSED struct pdb_needs *needs)
{
}

struct pdb_error *pdb_flatten(PDB_UNUSED struct pdb_context *context, PDB_UNUSED const struct pdb_needs *needs,
                              PDB_UNUSED struct pdb_loaded *loaded)
{
    return NULL;
}
