/* `list --diff-base` across releases: two texts lined up, with each line's cost before and after. */
#pragma once

#include "query/listing/finder.h"
#include "query/listing/listings.h"

/** Whether there is a --diff-base, and source is stored for the newest profiles of both sides. */
struct pdb_error *pdb_paired_list_applies(struct pdb_context *context, struct pdb_finder *finder,
                                          const struct pdb_listing_spec *spec, bool *out);
struct pdb_error *pdb_paired_list(struct pdb_context *context, struct pdb_finder *finder,
                                  const struct pdb_listing_spec *spec);
