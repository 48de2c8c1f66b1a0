/* The call graph in callgrind's format, for KCachegrind and callgrind_annotate. */
#pragma once

#include "query/report/graph_report.h"

/** Loads the sources and writes them. It reads PDB_LOAD_GROUPS and pdb_node_group, and pdb_report_group,
 * pdb_shape_group and pdb_trim_group's --cum if the command takes them. */
struct pdb_error *pdb_export_callgrind(struct pdb_context *context, const pdb_strs *sources);
