/* Runs dot. */
#include "query/render/graphviz.h"

#include "base/process.h"
#include "base/time.h"

enum { MAX_SECONDS = 60, MAX_IMAGE_BYTES = 256 << 20 };

struct pdb_error *pdb_graphviz_render(struct pdb_arena *arena, struct pdb_str dot, const char *format,
                                      struct pdb_out *out)
{
    const char *const argv[] = {"dot", "-T", format, NULL};
    const struct pdb_process process = {
        .argv = argv,
        .package = "graphviz",
        .input = dot,
        .timeout = MAX_SECONDS * PDB_SECOND,
        .max_output = MAX_IMAGE_BYTES,
    };
    struct pdb_str image;
    struct pdb_error *err = pdb_process_run(arena, &process, &image);
    if (pdb_error_code(err) == PDB_TOO_LARGE)
        return pdb_error_wrap(err, "the graph is too large to lay out; ask for fewer nodes, or for --format dot");
    PDB_TRY(pdb_error_wrap(err, "cannot draw the graph as %s", format));
    pdb_out_str(out, image);
    return NULL;
}
