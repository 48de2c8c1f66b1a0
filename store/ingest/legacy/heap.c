/* The text heap profiles of gperftools and Go: rows of "objects: bytes [objects ever: bytes ever] @ pc...". */
#include <math.h>

#include "store/ingest/legacy/legacy.h"

enum { IN_USE_OBJECTS, IN_USE_BYTES, ALLOCATED_OBJECTS, ALLOCATED_BYTES, COUNTS };
#define COUNTS_PATTERN " # : # [ # : # ] @ "

static const struct kind {
    const char *name;
    int64_t rate_divisor; /* From the stated rate to the period; 0 if every allocation was recorded. */
    bool is_in_use_only;
} kinds[] = {
    {"heap_v2", 1, false}, {"heapz_v2", 1, false}, {"heap", 2, false},         {"heapprofile", 0, false},
    {"growth", 0, true},   {"growthz", 0, true},   {"fragmentation", 0, true}, {"fragmentationz", 0, true},
};

struct heap {
    int64_t period;
    bool is_sampled, has_allocations;
};

/* Allocations are sampled as a Poisson process over bytes, so an object's chance follows from its size. */
struct pdb_error *pdb_legacy_unsample(int64_t objects, int64_t bytes, int64_t period, pdb_sum *out)
{
    if (objects == 0 || bytes == 0 || period <= 1) {
        out[0] = bytes ? objects : 0;
        out[1] = objects ? bytes : 0;
        return NULL;
    }
    double scale = 1 / (1 - exp(-((double)bytes / (double)objects) / (double)period));
    double scaled[] = {(double)objects * scale, (double)bytes * scale};
    for (size_t i = 0; i < PDB_COUNT_OF(scaled); i++) {
        if (!(fabs(scaled[i]) < 0x1p63))
            return pdb_error_new(PDB_MALFORMED, "the counts are impossibly large for the sampling rate");
        out[i] = (int64_t)scaled[i];
    }
    return NULL;
}

static struct pdb_error *read_heading(struct pdb_str line, struct heap *out)
{
    int64_t totals[COUNTS], rate = 0;
    struct pdb_str name = {0};
    if (!pdb_legacy_scan(&line, "heap profile:" COUNTS_PATTERN, totals) || !pdb_str_split(&line, '/', &name))
        return pdb_error_new(PDB_MALFORMED, "the heading of the heap profile is damaged");
    if (line.len && !pdb_legacy_scan(&line, "#", &rate))
        return pdb_error_new(PDB_MALFORMED, "the sampling rate is not a number");
    for (const struct kind *kind = kinds; kind < kinds + PDB_COUNT_OF(kinds); kind++) {
        if (!pdb_str_is(name, kind->name))
            continue;
        /* Unlike pprof, also where nothing has been freed yet: all dumps of one run must have the same types. */
        out->has_allocations = !kind->is_in_use_only && (totals[ALLOCATED_OBJECTS] || totals[ALLOCATED_BYTES]);
        out->is_sampled = kind->rate_divisor > 0;
        out->period = out->is_sampled ? rate / kind->rate_divisor : 1;
        return NULL;
    }
    return pdb_error_new(PDB_MALFORMED, "\"%.*s\" is no known kind of heap profile", PDB_STR_ARG(name));
}

static struct pdb_error *read_pair(const struct heap *heap, const int64_t *pair, struct pdb_legacy_row *row,
                                   pdb_sum *out)
{
    if (pair[0] == 0 && pair[1] != 0)
        return pdb_error_new(PDB_MALFORMED, "there are bytes but no objects");
    if (pair[0] != 0)
        row->object_size = (int64_t)((pdb_sum)pair[1] / pair[0]);
    if (heap->is_sampled)
        return pdb_legacy_unsample(pair[0], pair[1], heap->period, out);
    out[0] = pair[0];
    out[1] = pair[1];
    return NULL;
}

static struct pdb_error *read_row(struct pdb_legacy *legacy, const struct heap *heap, struct pdb_str line)
{
    int64_t counts[COUNTS];
    if (!pdb_legacy_scan(&line, COUNTS_PATTERN, counts))
        return pdb_error_new(PDB_MALFORMED, "expected \"objects: bytes [objects: bytes] @ addresses\"");
    struct pdb_legacy_row *row;
    PDB_TRY(pdb_legacy_add_row(legacy, &row));
    if (heap->has_allocations)
        PDB_TRY(read_pair(heap, &counts[ALLOCATED_OBJECTS], row, row->values));
    PDB_TRY(read_pair(heap, &counts[IN_USE_OBJECTS], row, row->values + (heap->has_allocations ? 2 : 0)));
    return pdb_legacy_add_addresses(legacy, line, 1);
}

struct pdb_error *pdb_legacy_read_heap(struct pdb_legacy *legacy, struct pdb_str heading, struct pdb_lines *lines)
{
    const struct pdb_str count = PDB_STR("count"), bytes = PDB_STR("bytes");
    const struct pdb_sample_type two[] = {{PDB_STR("objects"), count}, {PDB_STR("space"), bytes}};
    const struct pdb_sample_type four[] = {{PDB_STR("alloc_objects"), count},
                                           {PDB_STR("alloc_space"), bytes},
                                           {PDB_STR("inuse_objects"), count},
                                           {PDB_STR("inuse_space"), bytes}};
    struct heap heap = {0};
    PDB_TRY(read_heading(heading, &heap));
    PDB_TRY(pdb_pprof_add_metrics(legacy->profile, heap.has_allocations ? four : two, heap.has_allocations ? 4 : 2));
    pdb_legacy_set_period(legacy, two[1], heap.period);
    for (struct pdb_str line; pdb_legacy_next_row(lines, &line);)
        PDB_TRY(read_row(legacy, &heap, line));
    PDB_TRY(pdb_legacy_read_map_section(legacy, lines));
    return pdb_legacy_finish(legacy, PDB_LEGACY_HEAP);
}
