#include "store/ingest/format.h"

#define ROW(name) extern const struct pdb_format name;
#include "format_rows.def"
#undef ROW

const struct pdb_format *const pdb_formats[] = {
#define ROW(name) &(name),
#include "format_rows.def"
    NULL,
};
