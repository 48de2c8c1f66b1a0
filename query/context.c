#include "query/context.h"

void pdb_note(struct pdb_context *context, const char *format, ...)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_str message;
    va_list arguments;
    va_start(arguments, format);
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_str_vformat(&scratch, &message, format, arguments);
    va_end(arguments);
    context->host->note(context, err ? pdb_str_of(pdb_error_message(err)) : message);
}

struct pdb_error *pdb_check_cancelled(const struct pdb_context *context)
{
    return context->host->is_cancelled(context) ? pdb_error_new(PDB_CANCELLED, "interrupted") : NULL;
}
