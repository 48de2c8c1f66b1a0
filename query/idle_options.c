#include "query/idle_options.h"

static struct pdb_error *remember_name(const struct pdb_option_value *value, void *field)
{
    pdb_strs *given = field;
    struct pdb_str name = pdb_str_of(value->option->name);
    return pdb_strs_find(given, name) == PDB_NOWHERE ? PDB_VEC_PUSH(value->arena, given, name) : NULL;
}

#define IDLE .parse = remember_name, .flags = PDB_OPTION_HIDDEN

static const struct pdb_option options[] = {
    {"cum", IDLE},
    {"flat", IDLE},
    {"nodecount", "N", IDLE},
    {"nodefraction", "F", IDLE},
    {"edgefraction", "F", IDLE},
    {"trim", IDLE},
    {"call-tree", IDLE},
    {"drop-negative", IDLE},
    {"granularity", "WHAT", IDLE},
    {"noinlines", IDLE},
    {"showcolumns", IDLE},
    {"source-path", "DIRS", IDLE | PDB_OPTION_LOCAL},
    {"trim-path", "DIRS", IDLE},
    {"compact-labels", IDLE},
    {"intel-syntax", IDLE},
};

const struct pdb_option_group pdb_idle_group = PDB_OPTION_GROUP(NULL, options, pdb_strs);

bool pdb_option_is_idle(const struct pdb_option *option)
{
    return option->parse == remember_name;
}

void pdb_note_idle_options(struct pdb_context *context)
{
    pdb_strs *given = pdb_request_options(context->request, &pdb_idle_group);
    if (!given)
        return;
    for (size_t i = 0; i < given->len; i++)
        pdb_note(context, "--%s has no effect on %s", given->items[i].data, context->request->command->name);
    given->len = 0;
}
