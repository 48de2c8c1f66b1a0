#include "store/ingest/allowance.h"

/* Few profiles have a location with more lines than usual, and the others need no pass over their scopes. */
enum { USUAL_LINES = 16, FRAME_COST = 32 };

struct pdb_error *pdb_allowance_spend_on_inlining(struct pdb_allowance *allowance, const struct pdb_catalog *catalog)
{
    const struct pdb_location *locations = catalog->locations.items;
    size_t most_lines = 0;
    for (size_t i = 0; i < catalog->locations.len; i++)
        most_lines = PDB_MAX(most_lines, locations[i].line_count);
    for (size_t i = 0; most_lines > USUAL_LINES && i < catalog->scopes.len; i++) {
        size_t lines = locations[catalog->scopes.items[i].location].line_count;
        if (lines > USUAL_LINES)
            PDB_TRY(pdb_allowance_spend(allowance, lines * FRAME_COST));
    }
    return NULL;
}
