/* Runs dot. */
#include "query/render/graphviz.h"

#include "base/process.h"
#include "base/time.h"

enum { MAX_IMAGE_BYTES = 256 << 20 };

struct pdb_error *pdb_graphviz_render(struct pdb_arena *arena, struct pdb_str dot, const char *format, int64_t timeout,
                                      struct pdb_out *out)
{
    const char *const argv[] = {"dot", "-T", format, NULL};
    const struct pdb_process process = {
        .argv = argv,
        .package = "graphviz",
        .input = dot,
        .timeout = timeout ? timeout : PDB_MINUTE,
        .max_output = MAX_IMAGE_BYTES,
    };
    struct pdb_str image;
    PDB_TRY(pdb_process_run(arena, &process, &image));
    pdb_out_str(out, image);
    return NULL;
}
