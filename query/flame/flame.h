/* A flame graph, ready to be written: both views, with their names, colours and captions. */
#pragma once

#include "query/flame/tree.h"

struct pdb_flame_options {
    struct pdb_flame_limits limits;
    struct pdb_str around;
    pdb_strs zoom;
    int64_t skip;
    bool inverted, trim;
};

extern const struct pdb_option_group pdb_flame_group;

/** Colour n is the class "cn" of flame.css. Those for packages come first, then those for change, from fall to rise. */
enum {
    PDB_FLAME_PACKAGE_COLORS = 12,
    PDB_FLAME_CHANGE_COLORS = 9,
    PDB_FLAME_NEUTRAL_COLOR = PDB_FLAME_PACKAGE_COLORS + PDB_FLAME_CHANGE_COLORS / 2,
};

struct pdb_flame_name {
    struct pdb_str full, brief;
    size_t prefix; /* The length of the package or class that starts `brief`, which a narrow box can do without. */
    unsigned color;
};

struct pdb_flame {
    struct pdb_report report;
    struct pdb_str title, summary;
    bool has_base, is_zoomed;
    bool shows_change;                    /* There is a base or a negative value, so colours show change. */
    PDB_VEC(struct pdb_flame_name) names; /* Those that boxes refer to. Name 0 is the root's. */
    enum pdb_flame_view first_view;
    struct pdb_flame_tree trees[PDB_FLAME_VIEW_COUNT];
    struct pdb_str notes[PDB_FLAME_VIEW_COUNT]; /* What each view leaves out; empty if nothing. */
};

/** Reads PDB_LOAD_GROUPS, pdb_node_group and pdb_flame_group from the request. */
struct pdb_error *pdb_flame_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_flame *out);

unsigned pdb_flame_color(const struct pdb_flame *flame, const struct pdb_flame_box *box);
/** A box's cost in words: "1.20s (35%)", or against a base "1s → 1.20s (+20%)". */
struct pdb_error *pdb_flame_describe(const struct pdb_flame *flame, const struct pdb_flame_box *box,
                                     struct pdb_str *out);
