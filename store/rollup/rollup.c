#include "store/rollup/rollup.h"

#include "store/codec/pack.h"

const int64_t pdb_rollup_widths[PDB_ROLLUP_LEVELS] = {10 * PDB_MINUTE, PDB_HOUR, 6 * PDB_HOUR, PDB_DAY, 32 * PDB_DAY};

struct pdb_span pdb_bucket_around(int64_t time, int64_t width)
{
    pdb_sum first = (pdb_sum)time - (time % width + width) % width;
    return (struct pdb_span){(int64_t)PDB_MAX(first, INT64_MIN), (int64_t)PDB_MIN(first + width - 1, INT64_MAX)};
}

static int compare_parts(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_part *a = left;
    const struct pdb_part *b = right;
    return a->first_time != b->first_time ? PDB_COMPARE(a->first_time, b->first_time) : PDB_COMPARE(a->order, b->order);
}

void pdb_parts_sort(pdb_parts *parts)
{
    PDB_SORT(parts->items, parts->len, compare_parts, NULL);
}

struct pdb_part pdb_rollup_describe(const struct pdb_part *parts, size_t count)
{
    struct pdb_part rollup = {
        .is_rollup = true,
        .series = parts->series,
        .space = parts->space,
        .header = parts->header,
        .first_time = parts->first_time,
        .last_time = parts[count - 1].last_time,
        .order = parts->order,
    };
    bool all_have_work = true;
    for (size_t i = 0; i < count; i++) {
        rollup.profiles += parts[i].profiles;
        rollup.duration += parts[i].duration;
        rollup.work += parts[i].work;
        all_have_work &= parts[i].work != 0;
    }
    if (!all_have_work)
        rollup.work = 0;
    return rollup;
}

struct pdb_error *pdb_rollup_pack_facts(struct pdb_arena *arena, const struct pdb_part *rollup, struct pdb_str *out)
{
    struct pdb_out facts = {.arena = arena};
    pdb_pack_int(&facts, rollup->profiles);
    pdb_pack_sum(&facts, rollup->duration);
    pdb_pack_sum(&facts, rollup->work);
    pdb_pack_uint(&facts, rollup->order);
    pdb_pack_strs(&facts, &rollup->omitted_labels);
    return pdb_out_take(&facts, out);
}

struct pdb_error *pdb_rollup_unpack_facts(struct pdb_arena *arena, struct pdb_str facts, struct pdb_part *rollup)
{
    PDB_TRY(pdb_str_copy(arena, facts, &facts));
    struct pdb_unpacker in = pdb_unpacker_of(facts);
    rollup->profiles = pdb_unpack_int(&in);
    rollup->duration = pdb_unpack_sum(&in);
    rollup->work = pdb_unpack_sum(&in);
    rollup->order = pdb_unpack_uint(&in);
    PDB_TRY(pdb_unpack_strs(&in, arena, &rollup->omitted_labels));
    pdb_unpack_require(&in, rollup->profiles > 0 && rollup->first_time <= rollup->last_time);
    return pdb_unpack_finish(in);
}
