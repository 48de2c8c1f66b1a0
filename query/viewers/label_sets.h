/* The label sets that viewers see. Each joins a series' labels, those derived from a profile type, and the text labels
 * of a sample other than its span and trace. */
#pragma once

#include "query/browse/browse.h"
#include "query/viewers/question.h"

/** Distinct sets, each cut down to some keys. */
struct pdb_label_sets {
    const pdb_strs *keys;       /* NULL for all. */
    struct pdb_catalog catalog; /* Holds them. Set 0 is the empty one. */
    pdb_label_list buffer;
};

struct pdb_error *pdb_label_sets_init(struct pdb_label_sets *sets, struct pdb_arena *arena, const pdb_strs *keys);
/** Gives the id of what is left of a piece's labels and a sample's. */
struct pdb_error *pdb_label_sets_add(struct pdb_label_sets *sets, struct pdb_labels common, struct pdb_labels own,
                                     pdb_id *out);
/** The same for each of a piece's samples. */
struct pdb_error *pdb_label_sets_of_samples(struct pdb_label_sets *sets, struct pdb_arena *scratch,
                                            struct pdb_labels common, const struct pdb_catalog *catalog,
                                            const struct pdb_samples *samples, pdb_id **out);
/** Whether a piece's samples can differ in their sets, or fail its selector. */
bool pdb_label_sets_need_samples(const struct pdb_label_sets *sets, const struct pdb_piece *piece);
/** The labels that all of a piece's values of one metric have. */
struct pdb_error *pdb_piece_derive_labels(struct pdb_arena *arena, const struct pdb_piece *piece, size_t metric,
                                          struct pdb_labels *out);

struct pdb_label_search {
    pdb_strs matchers; /* Selectors, of which one must match; none for all. */
    struct pdb_range range;
    const pdb_strs *keys; /* NULL for all. */
    bool is_for_names;    /* Only the keys matter, so one profile can stand for others like it. */
};

/** Gives the sets that the stored profiles have, sorted, without the empty one. */
struct pdb_error *pdb_label_sets_search(struct pdb_context *context, const struct pdb_label_search *search,
                                        const struct pdb_labels **sets, size_t *count);
