/* The query strings of Pyroscope's plain HTTP routes. */
#pragma once

#include "daemon/routes/exchange.h"

/** The first value of a parameter, followed by a NUL; empty if it is absent. */
struct pdb_error *pdb_parameter_text(struct pdb_exchange *exchange, const char *name, struct pdb_str *out);
/** As pdb_time_parse reads it, or as YYYYMMDD. */
struct pdb_error *pdb_parameter_time(struct pdb_exchange *exchange, const char *name, int64_t now,
                                     struct pdb_time_option *out);
/** Reads `app` or `app{key=value,key=value}`. Labels without a value, and private ones, are dropped. */
struct pdb_error *pdb_parameter_name(struct pdb_exchange *exchange, struct pdb_str *app, pdb_label_list *labels);
