/* The fuzz targets. Each gives bytes to one parser or to a few related ones, and checks what comes out. */
#pragma once

#include "schema/profile.h"
#include "schema/terms.h"

/** Refusing the input is no fault. A fault ends the process. */
typedef struct pdb_error *pdb_fuzz_target(struct pdb_arena *arena, struct pdb_str input);

pdb_fuzz_target pdb_fuzz_pprof, pdb_fuzz_any_file, pdb_fuzz_jfr, pdb_fuzz_nps, pdb_fuzz_hpctoolkit, pdb_fuzz_bgv,
    pdb_fuzz_upload, pdb_fuzz_request, pdb_fuzz_expression, pdb_fuzz_block;

/** Ends the process if there is no target of this name. */
pdb_fuzz_target *pdb_fuzz_find(const char *name);
/** Gives the target an arena whose limit no small input may reach. */
struct pdb_error *pdb_fuzz_run(pdb_fuzz_target *target, struct pdb_str input);

#define REQUIRE(condition) ((condition) ? (void)0 : pdb_fuzz_fail(__FILE__, __LINE__, #condition))
#define REQUIRE_OK(call)                                                    \
    do {                                                                    \
        struct pdb_error *failure_ = (call);                                \
        if (failure_)                                                       \
            pdb_fuzz_fail(__FILE__, __LINE__, pdb_error_message(failure_)); \
    } while (0)
_Noreturn void pdb_fuzz_fail(const char *file, int line, const char *problem);

/** Between the pieces of an input that stands for several files. */
#define PDB_FUZZ_DIVIDER PDB_STR("\n-8<-\n")
/** Moves what precedes the divider, or all that is left, out of *rest. The piece is a copy without a NUL after it, so
 * that a sanitizer sees any step past its end. */
struct pdb_str pdb_fuzz_take(struct pdb_arena *arena, struct pdb_str *rest, struct pdb_str divider);
/** The same for a line, which is followed by a NUL and holds none. */
struct pdb_str pdb_fuzz_take_line(struct pdb_arena *arena, struct pdb_str *rest);

/** Requires what the model promises, and that the store could read the profile back. */
void pdb_fuzz_check_profile(const struct pdb_profile *profile);
/** Uses the terms from `first` on as reports do. */
void pdb_fuzz_use_terms(const struct pdb_terms *terms, size_t first);
