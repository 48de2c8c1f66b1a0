/* What `list` and `weblist` share: a profile in which only builds with the same source are added up, and the way to
 * that source. */
#pragma once

#include "query/listing/builds.h"
#include "query/listing/ledger.h"

struct pdb_listing;

/** Sets is_listed, by function id, for the functions whose source the listing will show. */
typedef struct pdb_error *pdb_listing_marker(const struct pdb_listing *listing, bool *is_listed);

struct pdb_listing {
    /* Set these, then load. */
    struct pdb_context *context;
    struct pdb_finder *finder;
    struct pdb_str pattern;
    pdb_listing_marker *mark;
    bool is_one_of_two;  /* A side of a paired listing: it has no base, and may lack the function. */
    bool goes_by_sample; /* The order of samples matters, and --mean divides each by itself. */

    struct pdb_regex *regex;
    struct pdb_report report;
    struct pdb_ledger ledger;
    bool *is_listed;
    struct pdb_str_interner files; /* Of the listed functions, if builds are to be told apart. */
    struct pdb_builds builds;
    struct pdb_str caveat;              /* Says which builds were left out; empty if none were. */
    struct pdb_str_interner file_names; /* Of the files found so far, and their texts. */
    PDB_VEC(const struct pdb_source_text *) texts;
};

/** Fails if no function is listed. */
struct pdb_error *pdb_listing_load(struct pdb_listing *listing, const pdb_strs *sources);
/** The text of a file, as the build that is shown had it. */
struct pdb_error *pdb_listing_source(struct pdb_listing *listing, struct pdb_wanted_source wanted,
                                     const struct pdb_source_text **out);

/** Tells whether a pattern is a number, and so may mean an address. */
bool pdb_listing_address(struct pdb_str pattern, uint64_t *out);

/** Keeps arithmetic on a profile's line numbers from overflowing. 0 is an unknown line. */
static inline int64_t pdb_listing_line(int64_t line)
{
    return PDB_MIN(PDB_MAX(line, 0), INT64_MAX / 2);
}
