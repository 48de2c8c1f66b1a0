/* Costs for listings. A location is charged to any number of accounts: its line, its function, its instruction. An
 * account's cum counts a sample once, however many of the sample's frames are charged to it, so recursion never gives
 * more than the total. Settling takes one walk of the scope tree. */
#pragma once

#include "query/report/report.h"

struct pdb_charge {
    pdb_id account;
    pdb_id previous; /* The location's charge before this one, plus one. */
    bool takes_flat;
};

struct pdb_ledger {
    struct pdb_arena *arena;
    const struct pdb_catalog *catalog;
    struct pdb_cost *scopes; /* Each scope's own value, and that with all below it. */
    bool *is_used;           /* By location: some sample with a value passes through it. */
    pdb_id *last_charges;    /* By location, plus one. */
    PDB_VEC(struct pdb_charge) charges;
    PDB_VEC(struct pdb_cost) accounts; /* Zero until the ledger is settled. */
};

/** With `mean`, each sample's value is first divided by its own value in column 0. */
struct pdb_error *pdb_ledger_open(struct pdb_arena *arena, const struct pdb_loaded *loaded, bool mean,
                                  struct pdb_ledger *out);
struct pdb_error *pdb_ledger_new_account(struct pdb_ledger *ledger, pdb_id *out);
/** With `takes_flat`, samples that end at the location count for the account's flat too. */
struct pdb_error *pdb_ledger_charge(struct pdb_ledger *ledger, pdb_id location, pdb_id account, bool takes_flat);
struct pdb_error *pdb_ledger_settle(struct pdb_ledger *ledger);

static inline bool pdb_cost_is_zero(struct pdb_cost cost)
{
    return cost.flat == 0 && cost.cum == 0;
}
