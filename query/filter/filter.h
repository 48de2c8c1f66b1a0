/* pprof's filters. Patterns run once for each function, location or label set, never for each sample. */
#pragma once

#include "query/context.h"

struct pdb_filter_options {
    struct pdb_regex *focus, *ignore, *hide, *show, *show_from, *prune_from, *tagshow, *taghide;
    struct pdb_str tagfocus, tagignore;
    pdb_strs tagroot, tagleaf;
    bool relative_percentages;
    struct pdb_str unit; /* Of printed values. It is here because tagroot and tagleaf name frames with it. */
};

extern const struct pdb_option_group pdb_filter_group;

/** Adds the sample labels that the options read. */
struct pdb_error *pdb_filter_needs(struct pdb_arena *arena, const struct pdb_filter_options *options, bool *all_labels,
                                   pdb_strs *keys);

/** As pprof does, blanks the file of a mapping without a build id if it is the URL that the profile came from. */
void pdb_filter_blank_urls(struct pdb_profile *profile);
/** Applies the profile's own drop_frames and keep_frames. */
struct pdb_error *pdb_filter_drop_frames(struct pdb_profile *profile);
/** Adds the frames of tagroot and tagleaf. */
struct pdb_error *pdb_filter_add_tag_frames(const struct pdb_filter_options *options, struct pdb_profile *profile);
/** Applies the other options, with a note for each that matches nothing. */
struct pdb_error *pdb_filter_apply(struct pdb_context *context, const struct pdb_filter_options *options,
                                   struct pdb_profile *profile);
