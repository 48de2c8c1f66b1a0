#include "query/merge/levels.h"

#include "base/interner.h"

struct life {
    int64_t first, last; /* Its profiles' times; then those that it is taken to have lived between. */
    int64_t profiles;
    size_t newest_piece;
};

struct lives {
    struct pdb_int_interner series;
    PDB_VEC(struct life) list;
    pdb_sum step, any_alive;
    int64_t end;
};

static struct pdb_error *collect(struct pdb_arena *arena, const pdb_pieces *pieces, struct lives *lives)
{
    for (size_t i = 0; i < pieces->len; i++) {
        const struct pdb_part *part = &pieces->items[i].part;
        pdb_id id;
        PDB_TRY(pdb_intern_int(arena, &lives->series, (uint64_t)part->series, &id));
        if (id == lives->list.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &lives->list, (struct life){INT64_MAX, INT64_MIN, 0, 0}));
        struct life *life = &lives->list.items[id];
        life->first = PDB_MIN(life->first, part->first_time);
        life->profiles += part->profiles;
        if (part->last_time >= life->last) {
            life->last = part->last_time;
            life->newest_piece = i;
        }
    }

    pdb_sum spans = 0, gaps = 0;
    for (size_t i = 0; i < lives->list.len; i++) {
        spans += (pdb_sum)lives->list.items[i].last - lives->list.items[i].first;
        gaps += lives->list.items[i].profiles - 1;
    }
    lives->step = PDB_MAX(spans / PDB_MAX(gaps, 1), 1);
    return NULL;
}

static int compare_starts(const void *a, const void *b, PDB_UNUSED void *context)
{
    return PDB_COMPARE((*(struct life *const *)a)->first, (*(struct life *const *)b)->first);
}

/** Settles the lives from `begin` on that overlap one another, and gives the first that does not. */
static size_t settle_overlapping(struct lives *lives, struct life **by_start, size_t begin)
{
    int64_t first = by_start[begin]->first, last = first;
    size_t end = begin;
    for (; end < lives->list.len && by_start[end]->first <= last; end++)
        last = PDB_MAX(last, by_start[end]->last);
    for (size_t i = begin; i < end; i++) {
        if ((pdb_sum)by_start[i]->first - first < lives->step)
            by_start[i]->first = first;
        if ((pdb_sum)last - by_start[i]->last < lives->step)
            by_start[i]->last = last;
    }
    lives->any_alive += (pdb_sum)last - first + lives->step;
    lives->end = last;
    return end;
}

static struct pdb_error *trace(struct pdb_arena *arena, const pdb_pieces *pieces, struct lives *lives)
{
    PDB_TRY(collect(arena, pieces, lives));
    struct life **by_start;
    PDB_TRY(PDB_NEW(arena, lives->list.len, &by_start));
    for (size_t i = 0; i < lives->list.len; i++)
        by_start[i] = &lives->list.items[i];
    PDB_SORT(by_start, lives->list.len, compare_starts, NULL);
    for (size_t begin = 0; begin < lives->list.len;)
        begin = settle_overlapping(lives, by_start, begin);
    return NULL;
}

static const struct life *life_of(const struct lives *lives, const struct pdb_piece *piece)
{
    return &lives->list.items[pdb_find_int(&lives->series, (uint64_t)piece->part.series)];
}

struct pdb_error *pdb_levels_weigh(struct pdb_arena *arena, pdb_pieces *pieces)
{
    struct lives lives = {0};
    PDB_TRY(trace(arena, pieces, &lives));
    for (size_t i = 0; i < pieces->len; i++) {
        const struct life *life = life_of(&lives, &pieces->items[i]);
        pdb_sum alive = (pdb_sum)life->last - life->first + lives.step;
        pieces->items[i].level_weight = alive * PDB_UNIT_WEIGHT / (lives.any_alive * life->profiles);
    }
    return NULL;
}

struct pdb_error *pdb_levels_weigh_last(struct pdb_arena *arena, pdb_pieces *pieces)
{
    struct lives lives = {0};
    PDB_TRY(trace(arena, pieces, &lives));
    for (size_t i = 0; i < pieces->len; i++) {
        const struct life *life = life_of(&lives, &pieces->items[i]);
        pieces->items[i].level_weight = life->newest_piece == i && life->last == lives.end ? PDB_UNIT_WEIGHT : 0;
    }
    return NULL;
}

struct remainder {
    uint64_t size;
    size_t sample;
};

static int compare_remainders(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct remainder *a = left, *b = right;
    return a->size != b->size ? PDB_COMPARE(b->size, a->size) : PDB_COMPARE(a->sample, b->sample);
}

struct pdb_error *pdb_levels_round(struct pdb_samples *samples, size_t column)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct remainder *remainders;
    PDB_TRY(PDB_NEW(&scratch, samples->keys.len, &remainders));
    pdb_sum left_over = 0;
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum *value = &pdb_samples_row(samples, i)[column];
        pdb_sum remainder = *value & (PDB_UNIT_WEIGHT - 1);
        *value = (*value - remainder) / PDB_UNIT_WEIGHT;
        remainders[i] = (struct remainder){(uint64_t)remainder, i};
        left_over += remainder;
    }
    PDB_SORT(remainders, samples->keys.len, compare_remainders, NULL);
    size_t rounded_up = (size_t)((left_over + PDB_UNIT_WEIGHT / 2) / PDB_UNIT_WEIGHT);
    for (size_t i = 0; i < rounded_up; i++)
        pdb_samples_row(samples, remainders[i].sample)[column]++;
    return NULL;
}
