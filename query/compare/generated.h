/* The parts of names that tools make up. The JVM names the classes that it generates with counters and addresses, which
 * change from run to run; compilers number closures, and those numbers change from build to build. */
#pragma once

#include "base/str.h"

/** A name without those parts, for matching two runs: "A$$Lambda$22/0x7f10.run" gives "A$$Lambda.run". The result may
 * borrow from the name. */
struct pdb_error *pdb_name_without_generated_tail(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out);
/** A name without the numbers of closures, lambdas, anonymous classes and clones: "f.func2" gives "f.func". */
struct pdb_error *pdb_name_without_ordinals(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out);
