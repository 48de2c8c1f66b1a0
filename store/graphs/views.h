/* The content of compiler graphs as rows for `profdb sql`. */
#pragma once

#include "store/views/view.h"

/** Ends with a view without a name. */
extern const struct pdb_sql_view pdb_graph_views[];
