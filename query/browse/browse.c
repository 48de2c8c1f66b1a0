#include "query/browse/browse.h"

struct pdb_error *pdb_browse_samples(const struct pdb_selection *selection, const struct pdb_piece *piece,
                                     struct pdb_arena *arena, const struct pdb_catalog **catalog,
                                     struct pdb_samples *out)
{
    size_t width = piece->part.header->metrics.len, *metrics;
    PDB_TRY(PDB_NEW(arena, width, &metrics));
    for (size_t i = 0; i < width; i++)
        metrics[i] = i;
    *out = (struct pdb_samples){0};
    PDB_TRY(pdb_check_cancelled(selection->context));
    PDB_TRY(pdb_piece_catalog(selection->store, piece, catalog));
    PDB_TRY(pdb_piece_samples(selection->store, arena, piece, metrics, width, out));

    size_t kept = 0;
    for (size_t i = 0; i < out->keys.len; i++) {
        bool admits;
        PDB_TRY(pdb_piece_admits(piece, (*catalog)->label_sets.items[out->keys.items[i].label_set], &admits));
        if (admits)
            pdb_samples_keep(out, i, &kept);
    }
    pdb_samples_truncate(out, kept);
    return NULL;
}

static struct pdb_error *has_matching_sample(const struct pdb_selection *selection, const struct pdb_piece *piece,
                                             bool *has)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_catalog *catalog;
    struct pdb_samples samples;
    PDB_TRY(pdb_browse_samples(selection, piece, &scratch, &catalog, &samples));
    *has = samples.keys.len > 0;
    return NULL;
}

struct pdb_error *pdb_browse(struct pdb_selection *selection, const pdb_strs *sources)
{
    selection->window = *(const struct pdb_window *)pdb_request_options(selection->context->request, &pdb_window_group);
    PDB_TRY(pdb_select(selection, sources));

    pdb_pieces matching = {0};
    for (size_t i = 0; i < selection->pieces.len; i++) {
        const struct pdb_piece *piece = &selection->pieces.items[i];
        bool matches = true;
        if (piece->residues.len)
            PDB_TRY(has_matching_sample(selection, piece, &matches));
        if (matches)
            PDB_TRY(PDB_VEC_PUSH(selection->context->arena, &matching, *piece));
    }
    PDB_TRY(pdb_selection_check_samples(selection));
    selection->pieces = matching;
    return pdb_selection_keep_last(selection);
}
