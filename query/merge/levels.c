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

static void prolong(struct life *life, const struct pdb_part *part)
{
    life->first = PDB_MIN(life->first, part->first_time);
    life->last = PDB_MAX(life->last, part->last_time);
    life->profiles += part->profiles;
}

static struct pdb_error *collect(struct pdb_arena *arena, const pdb_pieces *pieces, struct lives *lives)
{
    for (size_t i = 0; i < pieces->len; i++) {
        const struct pdb_part *part = &pieces->items[i].part;
        pdb_id id;
        PDB_TRY(pdb_intern_int(arena, &lives->series, (uint64_t)part->series, &id));
        if (id == lives->list.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &lives->list, (struct life){INT64_MAX, INT64_MIN, 0, 0}));
        struct life *life = &lives->list.items[id];
        prolong(life, part);
        if (part->last_time == life->last)
            life->newest_piece = i;
    }
    return NULL;
}

/** 0 if no series has two profiles. */
static pdb_sum mean_step(const struct life *lives, size_t count)
{
    pdb_sum spans = 0, gaps = 0;
    for (size_t i = 0; i < count; i++) {
        spans += (pdb_sum)lives[i].last - lives[i].first;
        gaps += lives[i].profiles - 1;
    }
    return gaps ? PDB_MAX(spans / gaps, 1) : 0;
}

/** The life of a part's series in all its stored profiles of that kind. */
static struct pdb_error *whole_life(struct pdb_store *store, const struct pdb_part *part, struct life *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_part_filter filter = {
        .series = &part->series, .series_count = 1, .range = PDB_ALL_TIME, .allow_rollups = true};
    pdb_parts parts = {0};
    PDB_TRY(pdb_store_parts(store, &scratch, &filter, &parts));
    *out = (struct life){INT64_MAX, INT64_MIN, 0, 0};
    for (size_t i = 0; i < parts.len; i++)
        if (pdb_str_equal(parts.items[i].header->metrics.items->kind, part->header->metrics.items->kind))
            prolong(out, &parts.items[i]);
    return NULL;
}

/** One profile of each series does not tell series that follow one another from series that are scraped in turn. Their
 * other profiles do. */
static struct pdb_error *look_beyond(struct pdb_arena *arena, struct pdb_store *store, const pdb_pieces *pieces,
                                     struct lives *lives)
{
    struct life selected = {INT64_MAX, INT64_MIN, 0, 0}, *wholes;
    PDB_TRY(PDB_COPY(arena, lives->list.items, lives->list.len, &wholes));
    for (size_t i = 0; i < pieces->len; i++)
        prolong(&selected, &pieces->items[i].part);
    for (size_t i = 0; i < lives->list.len; i++) {
        struct life *life = &lives->list.items[i];
        const struct pdb_piece *piece = &pieces->items[life->newest_piece];
        if (!piece->file)
            PDB_TRY(whole_life(store, &piece->part, &wholes[i]));
        life->first = PDB_MAX(wholes[i].first, selected.first);
        life->last = PDB_MIN(wholes[i].last, selected.last);
    }
    lives->step = mean_step(wholes, lives->list.len);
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

static struct pdb_error *trace(struct pdb_arena *arena, struct pdb_store *store, const pdb_pieces *pieces,
                               struct lives *lives)
{
    PDB_TRY(collect(arena, pieces, lives));
    lives->step = mean_step(lives->list.items, lives->list.len);
    if (store && lives->step == 0 && lives->list.len > 1)
        PDB_TRY(look_beyond(arena, store, pieces, lives));
    lives->step = PDB_MAX(lives->step, 1);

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

struct pdb_error *pdb_levels_weigh(struct pdb_arena *arena, struct pdb_store *store, pdb_pieces *pieces)
{
    struct lives lives = {0};
    PDB_TRY(trace(arena, store, pieces, &lives));
    for (size_t i = 0; i < pieces->len; i++) {
        const struct life *life = life_of(&lives, &pieces->items[i]);
        pdb_sum alive = (pdb_sum)life->last - life->first + lives.step;
        pieces->items[i].level_weight = alive * PDB_UNIT_WEIGHT / (lives.any_alive * life->profiles);
    }
    return NULL;
}

struct pdb_error *pdb_levels_weigh_last(struct pdb_arena *arena, struct pdb_store *store, pdb_pieces *pieces)
{
    struct lives lives = {0};
    PDB_TRY(trace(arena, store, pieces, &lives));
    for (size_t i = 0; i < pieces->len; i++) {
        const struct life *life = life_of(&lives, &pieces->items[i]);
        pieces->items[i].level_weight = life->newest_piece == i && life->last == lives.end ? PDB_UNIT_WEIGHT : 0;
    }
    return NULL;
}

void pdb_levels_round(struct pdb_samples *samples, const pdb_id *order, size_t column)
{
    /* A little over a half, because weights are rounded down. */
    pdb_sum carry = PDB_UNIT_WEIGHT / 2 + PDB_UNIT_WEIGHT / 1024;
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum *value = &pdb_samples_row(samples, order[i])[column];
        pdb_sum fraction = *value & (PDB_UNIT_WEIGHT - 1);
        carry += fraction;
        *value = (*value - fraction) / PDB_UNIT_WEIGHT + carry / PDB_UNIT_WEIGHT;
        carry %= PDB_UNIT_WEIGHT;
    }
}
