/* Terms as text, spelled as Graal's own tools spell them. Nothing here escapes.
 *
 * A few bytes of a dump can mention one long string any number of times. So these write to an `out` that collects in
 * memory, and end with "..." once it holds a megabyte. */
#pragma once

#include "base/out.h"
#include "schema/terms.h"

/** How much of a class, a field, a method or an enum value to name. */
enum pdb_term_detail { PDB_DETAIL_LONG, PDB_DETAIL_MEDIUM, PDB_DETAIL_SHORT };

void pdb_term_write(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *value,
                    enum pdb_term_detail detail);
/** The template of a node's class, filled in. */
void pdb_term_write_label(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *node);
/** The format of a phase, filled in. */
void pdb_term_write_title(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *phase);

/** A class name without its package. */
struct pdb_str pdb_simple_class_name(struct pdb_str name);
/** The value of a float or a double. */
double pdb_term_real(const struct pdb_term *value);
