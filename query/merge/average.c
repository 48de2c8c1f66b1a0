#include "query/merge/average.h"

#include "query/merge/levels.h"
#include "schema/canonical.h"
#include "schema/tally.h"

bool pdb_is_averaged(const struct pdb_selection *selection, enum pdb_aggregate aggregate,
                     const struct pdb_metric *metric)
{
    if (selection->pieces.len == 1 && selection->pieces.items->part.profiles == 1)
        return false;
    return aggregate == PDB_AGGREGATE_AUTO ? selection->store && metric->is_level : aggregate == PDB_AGGREGATE_AVG;
}

static struct pdb_error *list_programs(struct pdb_arena *arena, const pdb_pieces *pieces, struct pdb_average *average)
{
    PDB_TRY(pdb_catalog_init(&average->programs, arena));
    for (const struct pdb_piece *piece = pieces->items; piece < pieces->items + pieces->len; piece++) {
        pdb_id ignored;
        if (piece->part.header->mappings.len)
            PDB_TRY(pdb_catalog_mapping(&average->programs, piece->part.header->mappings.items, &ignored));
    }
    average->no_program = (pdb_id)average->programs.mappings.len;
    return NULL;
}

struct pdb_error *pdb_average_begin(struct pdb_arena *arena, struct pdb_selection *selection,
                                    enum pdb_aggregate aggregate, const struct pdb_columns *columns,
                                    struct pdb_average *out)
{
    *out = (struct pdb_average){0};
    PDB_TRY(PDB_NEW(arena, columns->metrics.len, &out->of_column));
    PDB_TRY(PDB_NEW(arena, columns->metrics.len, &out->carries));
    for (size_t column = 0; column < columns->metrics.len; column++) {
        out->of_column[column] = pdb_is_averaged(selection, aggregate, &columns->metrics.items[column]);
        out->is_needed |= out->of_column[column];
        /* A little over a half, because weights are rounded down. */
        out->carries[column] = PDB_UNIT_WEIGHT / 2 + PDB_UNIT_WEIGHT / 1024;
    }
    if (!out->is_needed)
        return NULL;
    PDB_TRY(pdb_levels_weigh(arena, selection->store, &selection->pieces));
    return list_programs(arena, &selection->pieces, out);
}

struct pdb_error *pdb_average_find_programs(struct pdb_average *average, const struct pdb_catalog *catalog,
                                            pdb_id **out)
{
    pdb_id none = average->no_program, *of_mapping;
    PDB_TRY(PDB_NEW(catalog->arena, catalog->mappings.len, &of_mapping));
    for (size_t id = 0; id < catalog->mappings.len; id++) {
        if (id > 0)
            PDB_TRY(pdb_catalog_mapping(&average->programs, &catalog->mappings.items[id], &of_mapping[id]));
        if (of_mapping[id] == 0 || of_mapping[id] > none)
            of_mapping[id] = none;
    }
    PDB_TRY(PDB_NEW(catalog->arena, catalog->scopes.len, out));
    (*out)[0] = none;
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        struct pdb_scope scope = catalog->scopes.items[id];
        pdb_id inherited = (*out)[scope.parent];
        (*out)[id] = inherited != none ? inherited : of_mapping[catalog->locations.items[scope.location].mapping];
    }
    return NULL;
}

static pdb_sum fraction_of(pdb_sum value)
{
    return value & (PDB_UNIT_WEIGHT - 1);
}

/* The programs' samples are interleaved, so a first pass finds what is carried into each program. */
static struct pdb_error *round_column(struct pdb_average *average, struct pdb_profile *profile, const pdb_id *programs,
                                      size_t column)
{
    struct pdb_samples *samples = &profile->samples;
    pdb_sum *carries;
    PDB_TRY(PDB_NEW(profile->arena, (size_t)average->no_program + 2, &carries));
    carries[0] = average->carries[column];
    for (size_t i = 0; i < samples->keys.len; i++)
        carries[programs[samples->keys.items[i].scope] + 1] += fraction_of(pdb_samples_row(samples, i)[column]);
    for (size_t program = 0; program <= average->no_program; program++)
        carries[program + 1] = fraction_of(carries[program] + carries[program + 1]);
    average->carries[column] = carries[average->no_program + 1];

    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum *value = &pdb_samples_row(samples, i)[column];
        pdb_sum *carry = &carries[programs[samples->keys.items[i].scope]];
        *carry += fraction_of(*value);
        *value = (*value - fraction_of(*value)) / PDB_UNIT_WEIGHT + *carry / PDB_UNIT_WEIGHT;
        *carry = fraction_of(*carry);
    }
    return NULL;
}

struct pdb_error *pdb_average_round(struct pdb_average *average, struct pdb_profile *profile)
{
    if (!average->is_needed)
        return NULL;
    pdb_id *programs;
    PDB_TRY(pdb_profile_make_canonical(profile));
    PDB_TRY(pdb_average_find_programs(average, &profile->catalog, &programs));
    for (size_t column = 0; column < profile->samples.width; column++)
        if (average->of_column[column])
            PDB_TRY(round_column(average, profile, programs, column));
    pdb_samples_drop_zeros(&profile->samples);
    return NULL;
}
