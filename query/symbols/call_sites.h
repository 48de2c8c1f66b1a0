/* A check for profiles that carry no build id: in the right binary, each return address follows a call instruction. In
 * another build of the same program few do. */
#pragma once

#include "query/symbols/elf_file.h"
#include "schema/profile.h"

/** How many of the profile's return addresses in a mapping fit the file's code. Both are 0 if that cannot be told. */
struct pdb_call_sites {
    size_t checked, fitting;
};

struct pdb_error *pdb_call_sites_check(const struct pdb_profile *profile, pdb_id mapping, const struct pdb_elf *elf,
                                       struct pdb_call_sites *out);

/** Signal frames and stacks that were unwound badly excuse some misfits. */
static inline bool pdb_call_sites_refute(struct pdb_call_sites sites)
{
    return sites.checked >= 3 && 2 * sites.fitting <= sites.checked;
}
