/* Silences notes while a command repeats work whose notes the user has had, or will have. */
#pragma once

#include "query/context.h"

/** Declare it PDB_SCOPED(pdb_mute_end) and start it as {0}. */
struct pdb_mute {
    struct pdb_context *context;
    const struct pdb_host *original;
    struct pdb_host silent;
};

static inline void pdb_mute_ignore(PDB_UNUSED struct pdb_context *context, PDB_UNUSED struct pdb_str message)
{
}

static inline void pdb_mute_begin(struct pdb_mute *mute, struct pdb_context *context)
{
    *mute = (struct pdb_mute){context, context->host, *context->host};
    mute->silent.note = pdb_mute_ignore;
    context->host = &mute->silent;
}

static inline void pdb_mute_end(struct pdb_mute *mute)
{
    if (mute->context)
        mute->context->host = mute->original;
}
