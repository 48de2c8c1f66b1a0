#include "query/listing/ledger.h"

struct pdb_error *pdb_ledger_open(struct pdb_arena *arena, const struct pdb_loaded *loaded, bool mean,
                                  struct pdb_ledger *out)
{
    const struct pdb_catalog *catalog = &loaded->profile->catalog;
    const struct pdb_samples *samples = &loaded->profile->samples;
    *out = (struct pdb_ledger){.arena = arena, .catalog = catalog};
    bool *is_reached;
    PDB_TRY(PDB_NEW(arena, catalog->scopes.len, &is_reached));
    PDB_TRY(PDB_NEW(arena, catalog->scopes.len, &out->scopes));
    PDB_TRY(PDB_NEW(arena, catalog->locations.len, &out->is_used));
    PDB_TRY(PDB_NEW(arena, catalog->locations.len, &out->last_charges));

    for (size_t i = 0; i < samples->keys.len; i++) {
        const pdb_sum *row = pdb_samples_row(samples, i);
        pdb_id scope = samples->keys.items[i].scope;
        out->scopes[scope].flat += mean && row[0] ? row[loaded->metric] / row[0] : row[loaded->metric];
        is_reached[scope] |= row[loaded->metric] != 0;
    }
    for (size_t i = catalog->scopes.len; i-- > 1;) {
        struct pdb_scope scope = catalog->scopes.items[i];
        out->scopes[i].cum += out->scopes[i].flat;
        out->scopes[scope.parent].cum += out->scopes[i].cum;
        is_reached[scope.parent] |= is_reached[i];
        out->is_used[scope.location] |= is_reached[i];
    }
    return NULL;
}

struct pdb_error *pdb_ledger_new_account(struct pdb_ledger *ledger, pdb_id *out)
{
    *out = (pdb_id)ledger->accounts.len;
    return PDB_VEC_PUSH(ledger->arena, &ledger->accounts, (struct pdb_cost){0});
}

struct pdb_error *pdb_ledger_charge(struct pdb_ledger *ledger, pdb_id location, pdb_id account, bool takes_flat)
{
    PDB_TRY(PDB_VEC_PUSH(ledger->arena, &ledger->charges,
                         (struct pdb_charge){account, ledger->last_charges[location], takes_flat}));
    ledger->last_charges[location] = (pdb_id)ledger->charges.len;
    return NULL;
}

struct account_state {
    size_t open_charges;   /* On the path from the root to the present scope. */
    pdb_id last_flat_from; /* A scope. */
};

static void visit(struct pdb_ledger *ledger, struct account_state *states, pdb_id scope, bool is_leaving)
{
    pdb_id next = ledger->last_charges[ledger->catalog->scopes.items[scope].location];
    for (; next; next = ledger->charges.items[next - 1].previous) {
        const struct pdb_charge *charge = &ledger->charges.items[next - 1];
        struct account_state *state = &states[charge->account];
        struct pdb_cost *account = &ledger->accounts.items[charge->account];
        if (is_leaving) {
            state->open_charges--;
            continue;
        }
        if (state->open_charges++ == 0)
            account->cum += ledger->scopes[scope].cum;
        if (charge->takes_flat && state->last_flat_from != scope) {
            account->flat += ledger->scopes[scope].flat;
            state->last_flat_from = scope;
        }
    }
}

struct pdb_error *pdb_ledger_settle(struct pdb_ledger *ledger)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_scope *scopes = ledger->catalog->scopes.items;
    size_t count = ledger->catalog->scopes.len;
    struct account_state *states;
    pdb_id *unvisited, *siblings; /* By scope: its next child to enter, and its parent's child after it. */
    PDB_TRY(PDB_NEW(&scratch, ledger->accounts.len, &states));
    PDB_TRY(PDB_NEW(&scratch, count, &unvisited));
    PDB_TRY(PDB_NEW(&scratch, count, &siblings));
    for (pdb_id id = 1; id < count; id++) {
        siblings[id] = unvisited[scopes[id].parent];
        unvisited[scopes[id].parent] = id;
    }

    for (pdb_id at = 0; at || unvisited[0];) {
        pdb_id child = unvisited[at];
        visit(ledger, states, child ? child : at, !child);
        unvisited[at] = siblings[child];
        at = child ? child : scopes[at].parent;
    }
    return NULL;
}
