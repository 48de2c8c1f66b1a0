#include "query/graph/calls.h"

struct pdb_error *pdb_calls_mark_outermost(const struct pdb_call *calls, size_t count, size_t functions, bool *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    pdb_id *first_child, *next_sibling, *on_path;
    PDB_TRY(PDB_NEW(&scratch, count, &first_child));
    PDB_TRY(PDB_NEW(&scratch, count, &next_sibling));
    PDB_TRY(PDB_NEW(&scratch, functions, &on_path));
    for (pdb_id id = 1; id < count; id++) {
        next_sibling[id] = first_child[calls[id].parent];
        first_child[calls[id].parent] = id;
    }
    out[0] = true;
    for (pdb_id at = first_child[0]; at;) {
        out[at] = calls[at].function != PDB_NO_ID && on_path[calls[at].function]++ == 0;
        pdb_id next = first_child[at];
        for (; at && !next; at = calls[at].parent) {
            if (calls[at].function != PDB_NO_ID)
                on_path[calls[at].function]--;
            next = next_sibling[at];
        }
        at = next;
    }
    return NULL;
}
