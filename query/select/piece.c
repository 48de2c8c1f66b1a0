#include "query/select/piece.h"

struct pdb_error *pdb_piece_narrow(struct pdb_arena *arena, const struct pdb_piece *piece, struct pdb_source *source,
                                   struct pdb_residue *residue, bool *passes)
{
    *residue = (struct pdb_residue){.source = source};
    *passes = true;
    for (size_t i = 0; i < source->selector.len && *passes; i++) {
        const struct pdb_matcher *matcher = &source->selector.items[i];
        if (!pdb_labels_find(piece->labels, matcher->key) &&
            pdb_strs_find(&piece->part.header->label_keys, matcher->key) != PDB_NOWHERE)
            PDB_TRY(PDB_VEC_PUSH(arena, &residue->selector, *matcher));
        else
            PDB_TRY(pdb_matcher_test(matcher, piece->labels, passes));
    }
    return NULL;
}

struct pdb_error *pdb_piece_admits(const struct pdb_piece *piece, struct pdb_labels labels, bool *admits)
{
    *admits = piece->residues.len == 0;
    for (size_t i = 0; i < piece->residues.len; i++) {
        bool passes;
        PDB_TRY(pdb_selector_test(&piece->residues.items[i].selector, labels, &passes));
        piece->residues.items[i].source->has_matched_sample |= passes;
        *admits |= passes;
    }
    return NULL;
}

struct pdb_error *pdb_groups_of_label_sets(struct pdb_arena *arena, const struct pdb_catalog *catalog, pdb_id **out)
{
    PDB_TRY(PDB_NEW(arena, catalog->label_sets.len, out));
    for (size_t id = 0; id < catalog->label_sets.len; id++) {
        const struct pdb_label *group = pdb_labels_find(catalog->label_sets.items[id], PDB_STR(PDB_GROUP_LABEL));
        (*out)[id] = group ? (pdb_id)group->number : 0;
    }
    return NULL;
}

struct pdb_error *pdb_piece_catalog(struct pdb_store *store, const struct pdb_piece *piece,
                                    const struct pdb_catalog **out)
{
    if (!piece->file)
        return pdb_store_catalog(store, piece->part.space, out);
    *out = piece->file->catalog;
    return NULL;
}

struct pdb_error *pdb_piece_samples(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_piece *piece,
                                    const size_t *metrics, size_t metric_count, struct pdb_samples *samples)
{
    if (!piece->file)
        return pdb_store_samples(store, arena, &piece->part, metrics, metric_count, samples);

    const struct pdb_samples *all = &piece->file->profile->samples;
    samples->width = metric_count;
    PDB_TRY(PDB_VEC_RESIZE(arena, &samples->keys, all->keys.len));
    PDB_TRY(PDB_VEC_RESIZE(arena, &samples->values, all->keys.len * metric_count));
    for (size_t i = 0; i < all->keys.len; i++) {
        samples->keys.items[i] = all->keys.items[i];
        for (size_t column = 0; column < metric_count; column++)
            pdb_samples_row(samples, i)[column] = pdb_samples_row(all, i)[metrics[column]];
    }
    return NULL;
}
