#include "store/locks/claims.h"

#include <xxhash.h>

static bool contains(const struct pdb_claims *claims, int64_t service)
{
    for (size_t i = 0; i < claims->count; i++)
        if (claims->services[i] == service)
            return true;
    return false;
}

static void add(struct pdb_claims *claims, int64_t service)
{
    size_t at = claims->count++;
    for (; at > 0 && claims->services[at - 1] > service; at--)
        claims->services[at] = claims->services[at - 1];
    claims->services[at] = service;
}

void pdb_claims_for(const struct pdb_db *db, const struct pdb_entry *entries, size_t count, struct pdb_claims *out)
{
    out->is_everything = !pdb_db_is_cluster(db);
    out->count = 0;
    for (const struct pdb_entry *entry = entries; entry < entries + count && !out->is_everything; entry++) {
        struct pdb_str name = pdb_labels_text(entry->labels, PDB_STR(PDB_SERVICE_LABEL));
        int64_t service = (int64_t)XXH3_64bits(name.data, name.len);
        /* Source text that comes inside a profile is shared by all services. */
        out->is_everything = entry->profile->sources.len > 0 || out->count == PDB_MAX_CLAIMS;
        if (!out->is_everything && !contains(out, service))
            add(out, service);
    }
}

struct pdb_error *pdb_claims_begin(struct pdb_store *store, const struct pdb_claims *wanted, struct pdb_claims *held)
{
    *held = *wanted;
    if (wanted->is_everything)
        return pdb_store_begin(store);
    PDB_TRY(pdb_store_begin_shared(store));
    struct pdb_error *err = NULL;
    for (size_t i = 0; !err && i < wanted->count; i++)
        err = pdb_db_run(store->db, PDB_SQL_LOCK_SERVICE, PDB_PARAMS(PDB_INT(wanted->services[i])));
    if (err)
        pdb_db_roll_back(store->db);
    return pdb_error_wrap(err, "%s", store->path);
}

struct pdb_error *pdb_claims_try(struct pdb_db *db, const struct pdb_claims *wanted, struct pdb_claims *held,
                                 bool *has_all)
{
    *has_all = held->is_everything;
    if (held->is_everything || wanted->is_everything)
        return NULL;
    for (size_t i = 0; i < wanted->count; i++) {
        int64_t is_taken = false;
        if (contains(held, wanted->services[i]))
            continue;
        if (held->count < PDB_MAX_CLAIMS)
            PDB_TRY(pdb_db_int(db, PDB_SQL_TRY_SERVICE, PDB_PARAMS(PDB_INT(wanted->services[i])), &is_taken));
        if (!is_taken)
            return NULL;
        add(held, wanted->services[i]);
    }
    *has_all = true;
    return NULL;
}
