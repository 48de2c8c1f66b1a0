/* What detection works on: one tree of calls, and observations of the cost in it. It knows nothing of profiles, so the
 * evaluation can feed it simulated fleets. */
#pragma once

#include "base/interner.h"
#include "query/compare/sides.h"
#include "query/graph/calls.h"

/** A long history has millions, so they have no padding. */
struct __attribute__((packed)) pdb_amount {
    pdb_id id;
    double value;
};
typedef PDB_VEC(struct pdb_amount) pdb_amounts;

/** A profile, or several in a row of one run. A run is a process or a host: what has noise of its own. */
struct pdb_observation {
    pdb_id run;
    double profiles, denominator;
    double total, effort;  /* Its whole cost; and its work, or else its duration, or else its profiles. */
    pdb_amounts calls;     /* Own costs; a call may repeat. */
    pdb_amounts functions; /* Cum, which pdb_evidence_sum fills in. */
};
typedef PDB_VEC(const struct pdb_observation *) pdb_observations;

struct pdb_evidence {
    struct pdb_arena *arena;
    struct pdb_str_interner names; /* Of the functions. */
    PDB_VEC(struct pdb_call) calls;
    struct pdb_int_interner call_keys;

    double quantum;     /* What one sample adds to a cost; 1 if that is not known. */
    bool is_share;      /* The denominator is the total. */
    bool is_level;      /* The profiles of one run repeat its samples. */
    bool unrest_passes; /* What makes the profiles of a run differ says nothing of a lasting gap between the sides. */
};

struct pdb_error *pdb_evidence_init(struct pdb_evidence *evidence, struct pdb_arena *arena);
/** Finds or adds a call. */
struct pdb_error *pdb_evidence_call(struct pdb_evidence *evidence, struct pdb_call call, pdb_id *out);
/** Sums observations by function, each in time linear in the part of the tree that it touches. */
struct pdb_error *pdb_evidence_sum(const struct pdb_evidence *evidence, struct pdb_arena *arena,
                                   struct pdb_observation *observations, size_t count);

/** A cost on both sides, each over its denominator. */
struct pdb_pair {
    double base, new;
};

static inline void pdb_pair_add(struct pdb_pair *sum, struct pdb_pair part)
{
    sum->base += part.base;
    sum->new += part.new;
}

static inline struct pdb_pair pdb_pair_less(struct pdb_pair whole, struct pdb_pair part)
{
    return (struct pdb_pair){whole.base - part.base, whole.new - part.new};
}

static inline double pdb_growth(struct pdb_pair pair)
{
    return pair.new - pair.base;
}
