/* Plain-text tables with lined-up columns. Cells are escaped, so they may come from a profile. */
#pragma once

#include "base/out.h"

struct pdb_column {
    struct pdb_str title;
    enum { PDB_ALIGN_LEFT, PDB_ALIGN_RIGHT } align;
};

/** Start it as {.arena, .columns, .width}, then add cells row by row. A failure sticks until it is written. */
struct pdb_table {
    struct pdb_arena *arena;
    const struct pdb_column *columns;
    size_t width;
    pdb_strs cells;
    struct pdb_error *error;
};

/* Both copy the text. */
void pdb_table_add(struct pdb_table *table, struct pdb_str cell);
void pdb_table_printf(struct pdb_table *table, const char *format, ...) PDB_PRINTF(2, 3);

struct pdb_error *pdb_table_write(struct pdb_table *table, struct pdb_out *out);
struct pdb_error *pdb_table_write_markdown(struct pdb_table *table, struct pdb_out *out);
