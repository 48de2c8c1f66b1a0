/* Writes a call graph as a table, a tree or a picture. Where `pattern` is not NULL, it picks the vertices to show by
 * their labels and must match one. */
#pragma once

#include "query/report/graph_report.h"

struct pdb_error *pdb_top_write(const struct pdb_graph_report *view);
struct pdb_error *pdb_top_write_json(const struct pdb_graph_report *view);
struct pdb_error *pdb_tree_write(const struct pdb_graph_report *view, struct pdb_regex *pattern);
struct pdb_error *pdb_tree_write_json(const struct pdb_graph_report *view, struct pdb_regex *pattern);
struct pdb_error *pdb_graph_write_dot(const struct pdb_graph_report *view, struct pdb_out *out);
struct pdb_error *pdb_graph_write_json(const struct pdb_graph_report *view);
