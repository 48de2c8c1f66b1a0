/* The JVM names the classes that it generates with counters and addresses, which change from run to run. */
#pragma once

#include "base/str.h"

/** A name without those parts, for matching two runs: "A$$Lambda$22/0x7f10.run" gives "A$$Lambda.run". The result may
 * borrow from the name. */
struct pdb_error *pdb_name_without_generated_tail(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out);
