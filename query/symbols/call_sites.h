/* A check for profiles that carry no build id: in the right binary, each return address follows a call instruction. In
 * another build of the same program few do. */
#pragma once

#include "query/symbols/elf_file.h"
#include "schema/profile.h"

/** How many of the profile's return addresses in a mapping fit the file's code. All are 0 if that cannot be told. */
struct pdb_call_sites {
    size_t checked, fitting;
    size_t bare; /* Checked ones for which the profile has no function. */
};

struct pdb_error *pdb_call_sites_check(const struct pdb_profile *profile, pdb_id mapping, const struct pdb_elf *elf,
                                       struct pdb_call_sites *out);

/** Tells whether names would come from this file, rather than only instructions. */
static inline bool pdb_call_sites_are_bare(struct pdb_call_sites sites)
{
    return 2 * sites.bare > sites.checked;
}

/** Signal frames and badly unwound stacks excuse a few misfits; a runtime that names its own frames, and can interrupt
 * them anywhere, as Go does, excuses more. */
static inline bool pdb_call_sites_refute(struct pdb_call_sites sites)
{
    size_t misfits = sites.checked - sites.fitting;
    return misfits >= 2 && misfits * (pdb_call_sites_are_bare(sites) ? 5 : 2) > sites.checked;
}
