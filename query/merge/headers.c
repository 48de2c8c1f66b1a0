#include "query/merge/headers.h"

#include "base/interner.h"
#include "base/units.h"

struct folding {
    struct pdb_arena *scratch;
    struct pdb_profile *result;
    struct pdb_int_interner headers;
    struct pdb_str_interner comments;
    struct pdb_catalog *placements;
    pdb_sum duration;
};

static int64_t convert_period(int64_t period, const struct pdb_unit *from, const struct pdb_unit *to)
{
    pdb_sum converted;
    return __builtin_mul_overflow(period, from->size / to->size, &converted) || converted > INT64_MAX
               ? INT64_MAX
               : (int64_t)converted;
}

static void fold_period(struct pdb_header *merged, const struct pdb_header *header)
{
    if (!pdb_str_equal(merged->period_type, header->period_type))
        return;
    int64_t period = header->period;
    if (!pdb_str_equal(merged->period_unit, header->period_unit)) {
        const struct pdb_unit *ours = pdb_unit_find(merged->period_unit), *theirs = pdb_unit_find(header->period_unit);
        if (!ours || !theirs || ours->family != theirs->family)
            return;
        if (theirs->size < ours->size) {
            merged->period = convert_period(merged->period, ours, theirs);
            merged->period_unit = header->period_unit;
        } else {
            period = convert_period(period, theirs, ours);
        }
    }
    merged->period = PDB_MAX(merged->period, period);
}

static struct pdb_error *fold_header(struct folding *folding, const struct pdb_header *header)
{
    struct pdb_header *merged = &folding->result->header;
    if (folding->headers.keys.len == 1) {
        merged->period_type = header->period_type;
        merged->period_unit = header->period_unit;
        merged->period = header->period;
        merged->drop_frames = header->drop_frames;
        merged->keep_frames = header->keep_frames;
    }
    fold_period(merged, header);
    if (merged->doc_url.len == 0)
        merged->doc_url = header->doc_url;
    if (merged->default_metric.len == 0)
        merged->default_metric = header->default_metric;

    pdb_id id;
    for (size_t i = 0; i < header->comments.len; i++) {
        PDB_TRY(pdb_intern_str(folding->scratch, &folding->comments, header->comments.items[i], &id));
        if (id == merged->comments.len)
            PDB_TRY(PDB_VEC_PUSH(folding->result->arena, &merged->comments, header->comments.items[i]));
    }
    for (size_t i = 0; i < header->mappings.len; i++)
        PDB_TRY(pdb_catalog_mapping(folding->placements, &header->mappings.items[i], &id));
    return NULL;
}

static struct pdb_error *fold_piece(struct folding *folding, const struct pdb_piece *piece)
{
    struct pdb_profile *result = folding->result;
    const struct pdb_part *part = &piece->part;
    if (!part->header->time_is_guessed && part->first_time && (!result->time || part->first_time < result->time))
        result->time = part->first_time;
    folding->duration += part->duration;
    for (size_t i = 0; piece->file && i < piece->file->profile->sources.len; i++)
        PDB_TRY(PDB_VEC_PUSH(result->arena, &result->sources, piece->file->profile->sources.items[i]));

    size_t known = folding->headers.keys.len;
    pdb_id id;
    PDB_TRY(pdb_intern_int(folding->scratch, &folding->headers, (uintptr_t)part->header, &id));
    return id == known ? fold_header(folding, part->header) : NULL;
}

struct pdb_error *pdb_merge_headers(const struct pdb_selection *selections, size_t count, struct pdb_profile *result,
                                    struct pdb_catalog *placements)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct folding folding = {.scratch = &scratch, .result = result, .placements = placements};
    PDB_TRY(pdb_catalog_init(placements, result->arena));
    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; i < selections[s].pieces.len; i++)
            PDB_TRY(fold_piece(&folding, &selections[s].pieces.items[i]));
    /* The model's duration ends at 292 years; pdb_loaded has the whole sum. */
    result->duration = (int64_t)PDB_MIN(folding.duration, INT64_MAX);
    return NULL;
}

struct pdb_error *pdb_mappings_place(struct pdb_catalog *placements, struct pdb_catalog *catalog)
{
    for (size_t id = 1; id < catalog->mappings.len; id++) {
        pdb_id first;
        PDB_TRY(pdb_catalog_mapping(placements, &catalog->mappings.items[id], &first));
        catalog->mappings.items[id] = placements->mappings.items[first];
    }
    return NULL;
}
