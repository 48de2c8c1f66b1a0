/* A piece: one block of samples that a query has selected. It is a stored profile, a rollup of several, or a file. */
#pragma once

#include "query/select/source.h"
#include "store/store.h"

/** Samples of a --diff-base are negated and carry this label, with the value "true". */
#define PDB_BASE_LABEL "pprof::base"
/** Carries the group that a report gave to a sample's piece. */
#define PDB_GROUP_LABEL "profdb::group"

/** A file that was read for one query. */
struct pdb_read_file {
    struct pdb_str path;
    bool was_named; /* By itself, and not found in a folder. */
    struct pdb_profile *profile;
    /* What the profile's samples refer to: its own catalog, or one that many files share. */
    const struct pdb_catalog *catalog;
};

/** What is left of a source's selector once the series has passed it: the matchers on sample labels. */
struct pdb_residue {
    pdb_selector selector;
    struct pdb_source *source;
};

struct pdb_piece {
    struct pdb_part part;                 /* Of a file: id, series and space are 0, and `order` is its position. */
    struct pdb_labels labels;             /* Of its series. */
    const struct pdb_read_file *file;     /* NULL if it is stored. */
    PDB_VEC(struct pdb_residue) residues; /* If there are any, only samples that pass one of them count. */
    bool is_base;
    pdb_id group;
    pdb_sum level_weight; /* By which its levels are multiplied, where they are averaged. */
};
typedef PDB_VEC(struct pdb_piece) pdb_pieces;

/** Narrows a piece by one of the sources that name it. *passes is false if no sample of it can match. */
struct pdb_error *pdb_piece_narrow(struct pdb_arena *arena, const struct pdb_piece *piece, struct pdb_source *source,
                                   struct pdb_residue *residue, bool *passes);
/** Whether a sample with these labels counts. Marks the sources that it matches. */
struct pdb_error *pdb_piece_admits(const struct pdb_piece *piece, struct pdb_labels labels, bool *admits);

/** The group of each of a merged catalog's label sets; 0 for none. */
struct pdb_error *pdb_groups_of_label_sets(struct pdb_arena *arena, const struct pdb_catalog *catalog, pdb_id **out);

/** The catalog that its samples refer to, valid until the next call. */
struct pdb_error *pdb_piece_catalog(struct pdb_store *store, const struct pdb_piece *piece,
                                    const struct pdb_catalog **out);
/** As pdb_store_samples, for any piece. Ask for its catalog first. */
struct pdb_error *pdb_piece_samples(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_piece *piece,
                                    const size_t *metrics, size_t metric_count, struct pdb_samples *samples);
