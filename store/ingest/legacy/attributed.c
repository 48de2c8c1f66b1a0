/* The text forms that open with "key = value" lines and go on with rows of "amount count @ pc...": contention profiles
 * of C++, Go and Java, and Java's heap profiles. */
#include "base/time.h"
#include "store/ingest/legacy/legacy.h"

enum { JAVA_HEAP_PERIOD = 512 << 10 };

struct attributes {
    bool is_java, has_period;
    struct pdb_str resolution;
    int64_t cycles_per_second, period, duration;
};

static struct pdb_error *read_attribute(struct pdb_str key, struct pdb_str value, struct attributes *out)
{
    int64_t number;
    if (pdb_str_is(key, "format") && pdb_str_is(value, "java")) {
        out->is_java = true;
    } else if (pdb_str_is(key, "resolution")) {
        out->is_java = true;
        out->resolution = value;
    } else if (!pdb_str_to_int(value, &number)) {
        return pdb_error_new(PDB_MALFORMED, "the value of \"%.*s\" is not understood", PDB_STR_ARG(key));
    } else if (pdb_str_is(key, "cycles/second")) {
        out->cycles_per_second = number;
    } else if (pdb_str_is(key, "sampling period")) {
        out->has_period = true;
        out->period = number;
    } else if (pdb_str_is(key, "ms since reset")) {
        if (__builtin_mul_overflow(number, PDB_MILLISECOND, &out->duration))
            return pdb_error_new(PDB_MALFORMED, "the duration is impossibly long");
    } else if (!pdb_str_is(key, "discarded samples")) {
        return pdb_error_new(PDB_MALFORMED, "\"%.*s\" is no known attribute", PDB_STR_ARG(key));
    }
    return NULL;
}

static struct pdb_error *read_attributes(struct pdb_legacy *legacy, struct pdb_lines *lines, struct attributes *out)
{
    *out = (struct attributes){0};
    struct pdb_lines ahead = *lines;
    for (struct pdb_str line, key; pdb_legacy_next_row(&ahead, &line) && pdb_str_split(&line, '=', &key) && line.len;) {
        *lines = ahead;
        PDB_TRY(read_attribute(pdb_str_trim(key), pdb_str_trim(line), out));
    }
    if (!out->has_period && !out->is_java)
        out->period = 1;
    legacy->profile->duration = out->duration;
    return NULL;
}

typedef struct pdb_error *row_converter(const struct attributes *attributes, int64_t amount, int64_t count,
                                        struct pdb_legacy_row *row);

/* Reads the rows and whatever follows them. */
static struct pdb_error *read_body(struct pdb_legacy *legacy, const struct attributes *attributes,
                                   row_converter *convert, struct pdb_lines *lines)
{
    struct pdb_lines ahead = *lines;
    for (struct pdb_str line; pdb_legacy_next_row(&ahead, &line);) {
        if (attributes->is_java && pdb_str_starts_with(line, PDB_STR("0x")))
            break;
        *lines = ahead;
        int64_t numbers[2];
        if (!pdb_legacy_scan(&line, "# # @", numbers))
            return pdb_error_new(PDB_MALFORMED, "expected \"amount count @ addresses\"");
        struct pdb_legacy_row *row;
        PDB_TRY(pdb_legacy_add_row(legacy, &row));
        PDB_TRY(convert(attributes, numbers[0], numbers[1], row));
        PDB_TRY(pdb_legacy_add_addresses(legacy, line, !attributes->is_java));
    }
    return attributes->is_java ? pdb_legacy_read_symbols(legacy, lines) : pdb_legacy_read_map_section(legacy, lines);
}

static struct pdb_error *convert_contention(const struct attributes *attributes, int64_t amount, int64_t count,
                                            struct pdb_legacy_row *row)
{
    int64_t period = attributes->period > 0 ? attributes->period : 1;
    row->values[0] = (pdb_sum)count * period;
    row->values[1] = attributes->is_java ? (pdb_sum)amount * period : amount;
    if (!attributes->is_java && attributes->period > 0 && attributes->cycles_per_second > 0) {
        double delay = (double)amount * (double)period / ((double)attributes->cycles_per_second / 1e9);
        row->values[1] = (pdb_sum)PDB_MAX(PDB_MIN(delay, 0x1p64), -0x1p64);
    }
    if (pdb_sum_abs(row->values[0]) > INT64_MAX || pdb_sum_abs(row->values[1]) > INT64_MAX)
        return pdb_error_new(PDB_MALFORMED, "the values are impossibly large for the sampling period");
    return NULL;
}

struct pdb_error *pdb_legacy_read_contention(struct pdb_legacy *legacy, struct pdb_str heading, struct pdb_lines *lines)
{
    struct attributes attributes;
    PDB_TRY(read_attributes(legacy, lines, &attributes));
    const struct pdb_sample_type types[] = {
        {PDB_STR("contentions"), PDB_STR("count")},
        {PDB_STR("delay"), attributes.is_java ? attributes.resolution : PDB_STR("nanoseconds")},
    };
    PDB_TRY(pdb_pprof_add_metrics(legacy->profile, types, PDB_COUNT_OF(types)));
    if (pdb_str_starts_with(heading, PDB_STR("--- contention:")))
        pdb_pprof_tell_block(legacy->profile, PDB_STR("block"));
    pdb_legacy_set_period(legacy, types[0], attributes.period);
    PDB_TRY(read_body(legacy, &attributes, convert_contention, lines));
    return pdb_legacy_finish(legacy, PDB_LEGACY_CONTENTION);
}

static struct pdb_error *convert_java_heap(PDB_UNUSED const struct attributes *attributes, int64_t amount,
                                           int64_t count, struct pdb_legacy_row *row)
{
    if (count <= 0)
        return pdb_error_new(PDB_MALFORMED, "there are no objects");
    row->object_size = amount / count;
    return pdb_legacy_unsample(count, amount, JAVA_HEAP_PERIOD, row->values);
}

struct pdb_error *pdb_legacy_read_java_heap(struct pdb_legacy *legacy, PDB_UNUSED struct pdb_str heading,
                                            struct pdb_lines *lines)
{
    struct attributes attributes;
    PDB_TRY(read_attributes(legacy, lines, &attributes));
    if (!attributes.is_java)
        return pdb_error_new(PDB_MALFORMED, "expected \"format = java\"");
    const struct pdb_sample_type types[] = {{PDB_STR("inuse_objects"), PDB_STR("count")},
                                            {PDB_STR("inuse_space"), attributes.resolution}};
    PDB_TRY(pdb_pprof_add_metrics(legacy->profile, types, PDB_COUNT_OF(types)));
    PDB_TRY(read_body(legacy, &attributes, convert_java_heap, lines));
    return pdb_legacy_finish(legacy, PDB_LEGACY_HEAP);
}
