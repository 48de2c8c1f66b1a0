/* The answer of a command that removes things. */
#pragma once

#include "query/context.h"

static inline void pdb_write_removed(struct pdb_context *context, size_t count, const char *one, const char *many)
{
    if (!pdb_request_format_is(context->request, "json")) {
        pdb_out_printf(context->out, "removed %zu %s\n", count, count == 1 ? one : many);
        return;
    }
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "removed", count);
    pdb_json_end_object(&json);
}
