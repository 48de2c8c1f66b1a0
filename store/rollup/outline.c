#include "store/rollup/outline.h"

/* An outline space is full at this many scopes and label sets. */
enum { MAX_ENTRIES = 250000 };
/* Its symbols can go only with its last track, so it takes no space that was opened this long after its first. */
#define MAX_AGE (90 * PDB_DAY)

struct pdb_error *pdb_outline_assign(struct pdb_db *db, struct pdb_track *track)
{
    int64_t is_sealed;
    PDB_TRY(pdb_db_int(db, PDB_SQL_IS_SEALED, PDB_PARAMS(PDB_INT(track->space)), &is_sealed));
    if (!is_sealed)
        return NULL;
    PDB_TRY(pdb_db_int(db, PDB_SQL_FIND_OUTLINE_SPACE,
                       PDB_PARAMS(PDB_INT(track->space), PDB_INT(MAX_ENTRIES), PDB_INT(MAX_AGE)), &track->outline));
    if (!track->outline)
        PDB_TRY(pdb_db_insert(db, PDB_SQL_ADD_OUTLINE_SPACE, PDB_PARAMS(PDB_INT(track->space)), &track->outline));
    return pdb_db_run(db, PDB_SQL_SET_OUTLINE, PDB_PARAMS(PDB_INT(track->id), PDB_INT(track->outline)));
}

struct pdb_error *pdb_outline_drop(struct pdb_db *db, const struct pdb_track *track)
{
    PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_OUTLINES, PDB_PARAMS(PDB_INT(track->outline), PDB_INT(track->id))));
    PDB_TRY(pdb_db_run(db, PDB_SQL_SET_OUTLINE, PDB_PARAMS(PDB_INT(track->id), PDB_INT(0))));
    return pdb_db_run(db, PDB_SQL_DROP_UNUSED_SPACE, PDB_PARAMS(PDB_INT(track->outline)));
}
