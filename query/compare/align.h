/* Lines two versions of a text up, as diff does. */
#pragma once

#include "query/compare/sides.h"
#include "query/listing/text.h"

/** A line of either text, or of both. */
struct pdb_aligned_line {
    int64_t numbers[PDB_SIDES]; /* From 1; 0 on a side that lacks it. */
    struct pdb_str text;
};
typedef PDB_VEC(struct pdb_aligned_line) pdb_alignment;

/** Gives every line once, removed ones before added ones. Lines that differ only in indentation count as equal. */
struct pdb_error *pdb_align(struct pdb_arena *arena, const struct pdb_source_text *const texts[PDB_SIDES],
                            pdb_alignment *out);

/** A space, a minus for a removed line, or a plus for an added one. */
static inline char pdb_aligned_mark(const struct pdb_aligned_line *line)
{
    return (char)(!line->numbers[PDB_AFTER] ? '-' : !line->numbers[PDB_BEFORE] ? '+' : ' ');
}

/** The mark and both numbers, then the text, escaped for a terminal, and a newline. */
void pdb_aligned_write(const struct pdb_aligned_line *line, struct pdb_out *out);
/** The members "base_line", "line", "change" and "text". */
void pdb_aligned_write_json(const struct pdb_aligned_line *line, struct pdb_json *json);
