/* Labels from a path, by a pattern such as "{version}/{host}-*.pb.gz". */
#pragma once

#include "query/option.h"
#include "schema/labels.h"

struct pdb_path_pattern {
    struct pdb_regex *regex; /* NULL if there is no pattern: every path then matches, and gives no labels. */
    pdb_strs keys;           /* By group. */
};

pdb_option_parser pdb_parse_path_pattern; /* struct pdb_path_pattern */

struct pdb_error *pdb_path_pattern_match(const struct pdb_path_pattern *pattern, struct pdb_str path, bool *matched);
/** The labels of a path that matches, and those of `given` whose keys the pattern does not set. They borrow both. */
struct pdb_error *pdb_path_pattern_labels(struct pdb_arena *arena, const struct pdb_path_pattern *pattern,
                                          struct pdb_str path, const pdb_label_list *given, struct pdb_labels *out);
