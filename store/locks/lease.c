/* A group is a lock that its members share, so that the server's list of locks is also the list of who is alive. */
#include "store/locks/lease.h"

#include "base/time.h"
#include "store/db.h"

static struct pdb_error *join(struct pdb_leases *leases, int64_t group)
{
    if (!leases->db) {
        PDB_TRY(pdb_db_open(leases->location, PDB_DB_WRITE, &leases->db));
        PDB_TRY(pdb_db_run(leases->db, PDB_SQL_SET_LEASE_LAPSE, PDB_PARAMS(PDB_INT(leases->lapse / PDB_MILLISECOND))));
    } else if (group == leases->group) {
        return NULL;
    } else {
        PDB_TRY(pdb_db_run(leases->db, PDB_SQL_LEAVE_GROUP, PDB_PARAMS(PDB_INT(leases->group))));
    }
    leases->group = group;
    return pdb_db_run(leases->db, PDB_SQL_JOIN_GROUP, PDB_PARAMS(PDB_INT(group)));
}

struct pdb_error *pdb_leases_meet(struct pdb_leases *leases, struct pdb_arena *arena, int64_t group,
                                  struct pdb_members *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    *out = (struct pdb_members){0};
    PDB_TRY(join(leases, group));
    PDB_TRY(pdb_db_query(leases->db, PDB_SQL_LIST_GROUP, PDB_PARAMS(PDB_INT(group)), &rows));
    while (pdb_rows_next(&rows)) {
        PDB_TRY(PDB_VEC_PUSH(arena, &out->all, pdb_rows_int(&rows, 0)));
        out->self = pdb_rows_int(&rows, 1);
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_lease_take(struct pdb_leases *leases, int64_t key, bool *is_taken)
{
    int64_t answer;
    PDB_TRY(pdb_db_int(leases->db, PDB_SQL_TAKE_LEASE, PDB_PARAMS(PDB_INT(key)), &answer));
    *is_taken = answer != 0;
    return NULL;
}

struct pdb_error *pdb_lease_release(struct pdb_leases *leases, int64_t key)
{
    return pdb_db_run(leases->db, PDB_SQL_RELEASE_LEASE, PDB_PARAMS(PDB_INT(key)));
}

void pdb_leases_drop(struct pdb_leases *leases)
{
    pdb_db_close(leases->db);
    leases->db = NULL;
}
