/* Samples are packed by column. The keys come first, as a run for each label set, in which scopes are differences.
 * Each metric's values follow, divided by their common factor. Ticks and CPU time then have the same quotients, and
 * those are stored once. */
#include "store/codec/samples.h"

#include "base/interner.h"
#include "store/codec/pack.h"

/* In place of a factor: the column has values beyond 64 bits, and holds them as they are. */
enum { WIDE_COLUMN = 0 };

struct ranked_row {
    uint64_t rank;
    size_t row;
};

/* A radix sort, which skips the bytes in which no ranks differ. The result ends up in *rows. */
static void sort_rows(struct ranked_row **rows, struct ranked_row *spare, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= (*rows)[i].rank ^ (*rows)[0].rank;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((differing >> shift & 0xff) == 0)
            continue;
        struct ranked_row *from = *rows;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].rank >> shift & 0xff) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[from[i].rank >> shift & 0xff]++] = from[i];
        *rows = spare;
        spare = from;
    }
}

struct pdb_error *pdb_samples_normalize(struct pdb_arena *arena, const struct pdb_samples *samples,
                                        const struct pdb_sample *keys, struct pdb_samples *out)
{
    size_t count = samples->keys.len;
    size_t width = samples->width;
    struct ranked_row *rows;
    PDB_TRY(pdb_arena_alloc_raw(arena, 2 * count, sizeof *rows, &rows));
    for (size_t i = 0; i < count; i++)
        rows[i] = (struct ranked_row){pdb_id_pair(keys[i].label_set, keys[i].scope), i};
    sort_rows(&rows, rows + count, count);

    *out = (struct pdb_samples){.width = width};
    PDB_TRY(PDB_VEC_RESERVE(arena, &out->keys, count));
    PDB_TRY(PDB_VEC_RESIZE(arena, &out->values, count * width));
    for (size_t i = 0; i < count;) {
        struct ranked_row first = rows[i];
        pdb_sum *sums = pdb_samples_row(out, out->keys.len);
        for (; i < count && rows[i].rank == first.rank; i++)
            for (size_t metric = 0; metric < width; metric++)
                sums[metric] += pdb_samples_row(samples, rows[i].row)[metric];
        if (!pdb_samples_is_zero(out, out->keys.len))
            out->keys.items[out->keys.len++] = keys[first.row];
    }
    out->values.len = out->keys.len * width;
    return NULL;
}

static void pack_keys(struct pdb_out *out, const struct pdb_sample *keys, size_t count)
{
    pdb_id label_set = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && keys[end].label_set == keys[start].label_set)
            end++;
        pdb_pack_uint(out, keys[start].label_set - label_set);
        pdb_pack_uint(out, end - start);
        label_set = keys[start].label_set;
        for (size_t i = start; i < end; i++)
            pdb_pack_uint(out, keys[i].scope - (i > start ? keys[i - 1].scope : 0));
    }
}

static int64_t common_factor(const struct pdb_samples *samples, size_t metric)
{
    int64_t factor = 0;
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum value = pdb_samples_row(samples, i)[metric];
        if (value > INT64_MAX || value < -INT64_MAX)
            return WIDE_COLUMN;
        if (factor != 1 && value != factor && (factor == 0 || (int64_t)value % factor != 0))
            factor = (int64_t)pdb_sum_gcd(factor, value);
    }
    return PDB_MAX(factor, 1);
}

static void pack_quotients(struct pdb_out *out, const struct pdb_samples *samples, size_t metric, int64_t factor)
{
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum value = pdb_samples_row(samples, i)[metric];
        if (factor == WIDE_COLUMN)
            pdb_pack_sum(out, value);
        else
            pdb_pack_int(out, factor == 1 ? (int64_t)value : (int64_t)value / factor);
    }
}

struct pdb_error *pdb_samples_pack(struct pdb_arena *arena, const struct pdb_samples *samples, struct pdb_str *out)
{
    struct pdb_out block = {.arena = arena};
    pdb_pack_uint(&block, samples->keys.len);
    pack_keys(&block, samples->keys.items, samples->keys.len);

    struct pdb_out columns[2] = {{.arena = arena}, {.arena = arena}};
    struct pdb_str previous = {0};
    for (size_t metric = 0; metric < samples->width; metric++) {
        int64_t factor = common_factor(samples, metric);
        struct pdb_str quotients;
        pack_quotients(&columns[metric % 2], samples, metric, factor);
        struct pdb_error *err = pdb_out_borrow(&columns[metric % 2], &quotients);
        if (err)
            return pdb_error_first(err, pdb_out_flush(&block));
        pdb_pack_uint(&block, (uint64_t)factor);
        pdb_pack_str(&block, pdb_str_equal(quotients, previous) ? PDB_STR("") : quotients);
        previous = quotients;
    }
    return pdb_out_take(&block, out);
}

static void unpack_keys(struct pdb_unpacker *source, const struct pdb_catalog *catalog, struct pdb_sample *keys,
                        size_t count)
{
    struct pdb_unpacker in = *source; /* A copy stays in registers. */
    uint64_t scope_count = catalog->scopes.len;
    uint64_t label_set = 0;
    for (size_t row = 0; row < count && !in.failed;) {
        label_set += pdb_unpack_below(&in, catalog->label_sets.len - label_set);
        size_t end = row + pdb_unpack_below(&in, count - row + 1);
        for (uint64_t scope = 0; row < end; row++) {
            scope += pdb_unpack_below(&in, scope_count - scope);
            keys[row] = (struct pdb_sample){(pdb_id)scope, (pdb_id)label_set};
        }
    }
    *source = in;
}

static struct pdb_error *unpack_column(struct pdb_str quotients, int64_t factor, struct pdb_samples *out, size_t column)
{
    size_t count = out->keys.len;
    size_t width = out->width;
    pdb_sum *values = out->values.items;
    if (factor == WIDE_COLUMN) {
        struct pdb_unpacker wide = pdb_unpacker_of(quotients);
        for (size_t i = 0; i < count; i++)
            values[i * width + column] = pdb_unpack_sum(&wide);
        return pdb_unpack_finish(wide);
    }
    struct pdb_unpacker in = pdb_unpacker_of(quotients);
    for (size_t i = 0; i < count; i++)
        values[i * width + column] = (pdb_sum)pdb_unpack_int(&in) * factor;
    return pdb_unpack_finish(in);
}

struct pdb_error *pdb_samples_unpack(struct pdb_arena *arena, struct pdb_str content, const struct pdb_catalog *catalog,
                                     struct pdb_block_columns columns, struct pdb_samples *out)
{
    struct pdb_unpacker in = pdb_unpacker_of(content);
    size_t count = pdb_unpack_count(&in);
    out->keys.len = out->values.len = 0;
    out->width = columns.count;
    PDB_TRY(PDB_VEC_RESERVE(arena, &out->keys, count));
    PDB_TRY(PDB_VEC_RESERVE(arena, &out->values, count * columns.count));
    out->keys.len = count;
    out->values.len = count * columns.count;
    unpack_keys(&in, catalog, out->keys.items, count);

    struct pdb_str quotients = {0};
    for (size_t metric = 0; metric < columns.stored && !in.failed; metric++) {
        int64_t factor = (int64_t)pdb_unpack_below(&in, (uint64_t)INT64_MAX + 1);
        struct pdb_str own = pdb_unpack_str(&in);
        if (own.len > 0)
            quotients = own;
        if (!columns.wanted)
            PDB_TRY(unpack_column(quotients, factor, out, metric));
        for (size_t i = 0; columns.wanted && i < columns.count; i++)
            if (columns.wanted[i] == metric)
                PDB_TRY(unpack_column(quotients, factor, out, i));
    }
    return pdb_unpack_finish(in);
}

pdb_sum pdb_samples_total(const struct pdb_samples *samples, size_t metric)
{
    pdb_sum total = 0;
    for (size_t i = 0; i < samples->keys.len; i++)
        total += pdb_sum_abs(pdb_samples_row(samples, i)[metric]);
    return total;
}

struct pdb_error *pdb_totals_pack(struct pdb_arena *arena, const struct pdb_samples *samples, struct pdb_str *out)
{
    struct pdb_out totals = {.arena = arena};
    for (size_t metric = 0; metric < samples->width; metric++)
        pdb_pack_sum(&totals, pdb_samples_total(samples, metric));
    return pdb_out_take(&totals, out);
}

struct pdb_error *pdb_totals_unpack(struct pdb_arena *arena, struct pdb_str content, size_t count, pdb_sum **out)
{
    struct pdb_unpacker in = pdb_unpacker_of(content);
    PDB_TRY(PDB_NEW(arena, count, out));
    for (size_t metric = 0; metric < count; metric++)
        (*out)[metric] = pdb_unpack_sum(&in);
    return pdb_unpack_finish(in);
}
