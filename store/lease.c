#include "store/lease.h"

struct pdb_error *pdb_leases_open(PDB_UNUSED const char *location, PDB_UNUSED int64_t lapse, struct pdb_leases **out)
{
    *out = NULL;
    return NULL;
}

void pdb_leases_close(PDB_UNUSED struct pdb_leases *leases)
{
}

struct pdb_error *pdb_lease_hold(PDB_UNUSED struct pdb_leases *leases, PDB_UNUSED struct pdb_str name, bool *is_held)
{
    *is_held = true;
    return NULL;
}

void pdb_lease_release(PDB_UNUSED struct pdb_leases *leases, PDB_UNUSED struct pdb_str name)
{
}
