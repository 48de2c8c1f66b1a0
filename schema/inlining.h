/* Where a node came from: a stack of inlined methods, the innermost first. Dumps give it as position terms or as text.
 */
#pragma once

#include "base/out.h"
#include "schema/terms.h"

struct pdb_ir_frame {
    struct pdb_str holder, method; /* The class, which may be empty, and the method's own name. */
    struct pdb_str file;           /* Empty if unknown. */
    int64_t line, bci;             /* Negative if unknown. */
};

struct pdb_inlining_walk {
    const struct pdb_terms *terms;
    const struct pdb_term *position;
    struct pdb_str text;
};

/** The value that says where a node came from: a position, a string or null. */
const struct pdb_term *pdb_node_origin(const struct pdb_terms *terms, const struct pdb_term *node);
/** The frames of such a value. */
struct pdb_inlining_walk pdb_inlining_of(const struct pdb_terms *terms, const struct pdb_term *origin);
bool pdb_inlining_next(struct pdb_inlining_walk *stack, struct pdb_ir_frame *out);

/** False for a location in the program that an interpreter runs. */
bool pdb_location_is_java(const struct pdb_terms *terms, const struct pdb_term *location);

/** "pkg.Class.method", as profilers print it. */
void pdb_ir_frame_write_method(struct pdb_out *out, const struct pdb_ir_frame *frame);
/** "pkg.Class.method(Class.java:12) [bci: 4]". */
void pdb_ir_frame_write(struct pdb_out *out, const struct pdb_ir_frame *frame);
