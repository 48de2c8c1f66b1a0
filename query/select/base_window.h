/* The options that give a base a range of its own, so that one source can be compared with its past. */
#pragma once

#include "query/request.h"
#include "query/select/options.h"

extern const struct pdb_option_group pdb_compare_group; /* The base's struct pdb_window */

bool pdb_window_is_set(const struct pdb_window *window);
/** The range of the request's base: its own if it has one, else `shared`. */
struct pdb_window pdb_base_window(const struct pdb_request *request, struct pdb_window shared);
/** Refuses a range for a base that the request could have named, and has not. */
struct pdb_error *pdb_base_window_check(const struct pdb_request *request);
