/* File descriptors that close themselves. */
#pragma once

#include <unistd.h>

/** For PDB_SCOPED. Does nothing to one that is negative. */
static inline void pdb_descriptor_close(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}
