/* Prometheus selectors, and the SOURCE arguments that hold them. */
#pragma once

#include "base/regex.h"
#include "schema/labels.h"

struct pdb_matcher {
    struct pdb_str key, value;
    struct pdb_regex *regex; /* For =~ and !~; it must match the whole value. */
    bool is_negated;
};

/** Labels must pass every matcher. A missing label counts as the empty string. */
typedef PDB_VEC(struct pdb_matcher) pdb_selector;

/** Reads {k="v",...}, optionally after a service name, or a service name alone. Appends to *selector. */
struct pdb_error *pdb_selector_parse(struct pdb_arena *arena, struct pdb_str text, pdb_selector *selector);
/** If the key has several values, one that fits is enough for = and =~, and too many for != and !~. */
struct pdb_error *pdb_matcher_test(const struct pdb_matcher *matcher, struct pdb_labels labels, bool *passes);
struct pdb_error *pdb_selector_test(const pdb_selector *selector, struct pdb_labels labels, bool *passes);

/** Writes labels as the selector that matches them, safe as plain text. */
void pdb_selector_write(struct pdb_out *out, struct pdb_labels labels);
