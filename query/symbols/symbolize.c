#include "query/symbols/symbolize.h"

static const struct pdb_option options[] = {{.name = "symbolize", .value_name = "MODE", .parse = pdb_parse_text}};
const struct pdb_option_group pdb_symbolize_group = PDB_OPTION_GROUP("Symbols", options, struct pdb_str);

struct pdb_error *pdb_symbolize(PDB_UNUSED struct pdb_context *context, PDB_UNUSED struct pdb_profile *profile)
{
    return NULL;
}
