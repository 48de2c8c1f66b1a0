/* The answer of a command that removes things. */
#pragma once

#include "query/context.h"

static inline void pdb_write_removed(struct pdb_context *context, const int64_t *ids, size_t count, const char *one,
                                     const char *many)
{
    if (!pdb_request_format_is(context->request, "json")) {
        pdb_out_printf(context->out, "Removed %zu %s\n", count, count == 1 ? one : many);
        return;
    }
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "removed", count);
    pdb_json_array(&json, "ids");
    for (size_t i = 0; i < count; i++)
        pdb_json_int(&json, NULL, ids[i]);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}
