/* Places: the procedures, loops and lines of a program, apart from any calling context. A location of any format
 * becomes a few steps from place to place, and that is all that the views know of it. */
#pragma once

#include "base/out.h"
#include "query/graph/node.h"

/** In the order of pdb_place_kinds. Modules, files and calls are kinds of rows only. */
enum pdb_place_kind {
    PDB_PLACE_MODULE,
    PDB_PLACE_FILE,
    PDB_PLACE_PROCEDURE,
    PDB_PLACE_CALL,
    PDB_PLACE_LOOP,
    PDB_PLACE_LINE,
    PDB_PLACE_BLOCK,
    PDB_PLACE_ENTRY,
};
extern const char *const pdb_place_kinds[]; /* Ends with NULL. */

/** A loop or a line has neither a name nor a module. */
struct pdb_place {
    enum pdb_place_kind kind;
    bool is_anonymous; /* A block of inlined code that belongs to no known procedure. */
    struct pdb_str name, module, file;
    int64_t line, last_line;
};

struct pdb_place_step {
    pdb_id place;
    uint32_t copy; /* Numbers the siblings at one place. */
    bool is_inlined;
};

/** Which runs of a comparison something belongs to. Without a base, all is new. */
enum pdb_run { PDB_NEW_RUN = 1, PDB_BASE_RUN = 2 };

/** Place 0 is blank and place 1 is the entry for cost outside any frame. The others are in an order by content. */
enum { PDB_OUTSIDE_PLACE = 1, PDB_FIRST_PLACE };

struct pdb_places {
    PDB_VEC(struct pdb_place) list;
    PDB_VEC(struct pdb_place_step) steps;
    size_t *first_steps; /* By location, with one more at the end. Its steps run from the outermost. */
};

/** `runs` has the pdb_run bits of each location; one without any gets no steps. A place that only the base has is
 * replaced by its counterpart in the new run, if it has exactly one. */
struct pdb_error *pdb_places_build(struct pdb_arena *arena, const struct pdb_catalog *catalog, const uint8_t *runs,
                                   const struct pdb_node_options *options, struct pdb_places *out);

/** Tells whether procedures stand for classes, packages or files, which have no loops or lines. */
bool pdb_places_are_coarse(const struct pdb_node_options *options);

static inline bool pdb_place_is_frame(const struct pdb_place *place)
{
    return place->kind == PDB_PLACE_PROCEDURE || place->kind == PDB_PLACE_ENTRY;
}

/** Writes "a.c: 12" or "a.c: 12-20". Not escaped. */
void pdb_place_write_source(struct pdb_out *out, const struct pdb_place *place);
/** Writes the label that hpcviewer would give it: "main", "[I] sq", "loop at a.c: 3", "a.c: 4". Not escaped. */
void pdb_place_write_label(struct pdb_out *out, const struct pdb_place *place, bool is_inlined);
