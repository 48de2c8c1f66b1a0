/* The three views. Each is a tree of rows, and a row stands for a set of the scope tree's nodes: its instances. Its
 * exclusive value adds up all of them, and its inclusive value only the outermost, so recursion never counts twice.
 * A view holds no values; query/scopes/meter.h works them out for any samples. */
#pragma once

#include "query/scopes/groups.h"
#include "query/scopes/tree.h"

enum pdb_view_kind { PDB_TOP_DOWN, PDB_BOTTOM_UP, PDB_FLAT };
extern const char *const pdb_view_kinds[]; /* Ends with NULL. */

struct pdb_view_row {
    pdb_id parent;
    pdb_id place;     /* For a module or a file, one of its procedures; for a call, the callee or the caller. */
    pdb_id site;      /* The place of the calling line, or 0. */
    pdb_id procedure; /* The place of the procedure that it lies in, or 0. */
    pdb_id depth;     /* 1 for the root's children. */
    pdb_id covered;   /* While building: nodes below this lie inside an instance that it already has. */
    enum pdb_place_kind kind;
    bool is_inlined;
    bool has_children; /* Built or not. */
};

struct pdb_instance {
    pdb_id node, row;
    bool is_outermost;
};

/** Row 0 stands for the whole. A parent precedes its children. */
struct pdb_view {
    enum pdb_view_kind kind;
    const struct pdb_tree *tree;
    PDB_VEC(struct pdb_view_row) rows;
    PDB_VEC(struct pdb_instance) instances;
    struct pdb_groups instances_at; /* By node. */
    size_t levels_shown;            /* Of a bottom-up view that has more, else 0. */
};

/** How much of a bottom-up view to build: the whole is quadratic in the depth of the stacks. */
struct pdb_view_extent {
    size_t levels;
    size_t enough_rows; /* If not 0: after two levels, add no more once there are so many rows. */
    const bool *climbs; /* By place, unless NULL: find the callers of these only. */
};

/** A bottom-up view that needs more instances than this, beyond two levels, is refused. */
enum { PDB_MAX_INSTANCES = 10 * 1000 * 1000 };

struct pdb_error *pdb_view_build(struct pdb_arena *arena, const struct pdb_tree *tree, enum pdb_view_kind kind,
                                 struct pdb_view_extent extent, struct pdb_view *out);

/** A call in the flat view has an inclusive value only. */
static inline bool pdb_view_has_exclusive(const struct pdb_view *view, pdb_id row)
{
    return view->kind != PDB_FLAT || view->rows.items[row].kind != PDB_PLACE_CALL;
}
