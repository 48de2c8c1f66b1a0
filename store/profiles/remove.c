/* Removes one profile, and what it was the last to use. It reads no block, so a damaged profile can go too. */
#include "store/artifacts/hooks.h"
#include "store/profiles/change.h"
#include "store/rollup/upkeep.h"

static struct pdb_error *drop_track(struct pdb_db *db, const struct pdb_track *track)
{
    PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_TRACK, PDB_PARAMS(PDB_INT(track->id))));
    PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_UNUSED_SERIES, PDB_PARAMS(PDB_INT(track->series))));
    PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_UNUSED_HEADER, PDB_PARAMS(PDB_INT(track->header_id))));
    return pdb_db_run(db, PDB_SQL_DROP_UNUSED_SPACE, PDB_PARAMS(PDB_INT(track->space)));
}

static struct pdb_error *note_removal(struct pdb_db *db, const struct pdb_track *track, int64_t id)
{
    struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(db, PDB_SQL_GET_TIME_AND_SIZE, PDB_PARAMS(PDB_INT(id)), &rows));
    int64_t time = pdb_rows_int(&rows, 0);
    uint32_t sample_count = (uint32_t)pdb_rows_int(&rows, 1);
    pdb_rows_close(&rows);
    PDB_TRY(pdb_rollups_note_change(db, track, -1, time, sample_count));
    /* Its neighbours usually go next, so new rollups wait for new profiles, or for the writer to catch up. */
    return pdb_db_run(db, PDB_SQL_PUT_OFF_UPKEEP, PDB_PARAMS(PDB_INT(track->id)));
}

struct pdb_error *pdb_store_remove(struct pdb_store *store, int64_t id, bool *existed)
{
    struct pdb_db *db = store->db;
    struct pdb_track track;
    PDB_TRY(pdb_track_find(db, PDB_SQL_TRACK_OF_PROFILE, PDB_PARAMS(PDB_INT(id)), &track));
    *existed = track.id != 0;
    if (!*existed)
        return NULL;
    PDB_TRY(note_removal(db, &track, id));
    PDB_TRY(pdb_artifacts_remove_profile(db, id));
    PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_SAMPLES, PDB_PARAMS(PDB_INT(track.space), PDB_INT(id))));
    PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_PROFILE, PDB_PARAMS(PDB_INT(id))));
    if (track.profiles == 1)
        return drop_track(db, &track);
    return pdb_db_run(db, PDB_SQL_SHRINK_TRACK, PDB_PARAMS(PDB_INT(track.id)));
}
