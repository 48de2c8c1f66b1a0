#include "store/views/view.h"

struct pdb_error *pdb_row_batch_add(struct pdb_row_batch *batch, struct pdb_params row)
{
    for (size_t i = 0; i < row.len; i++)
        PDB_TRY(PDB_VEC_PUSH(batch->arena, &batch->cells, row.items[i]));
    return NULL;
}
