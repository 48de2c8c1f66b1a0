/* Tar archives in memory, on libarchive: how files travel to a daemon. Nothing here touches the file system, so a name
 * is only a name, whatever slashes and dots it holds. */
#pragma once

#include "base/str.h"

struct pdb_tar_member {
    struct pdb_str name; /* Followed by a NUL. */
    struct pdb_str bytes;
    int64_t modified; /* Unix nanoseconds. */
};
typedef PDB_VEC(struct pdb_tar_member) pdb_tar_members;

enum { PDB_TAR_BLOCK_SIZE = 512 };

/** Tells by the mark in the first block. */
bool pdb_tar_detect(struct pdb_str bytes);
/** Appends the regular files, whose bytes are borrowed from the archive. Counts symbolic links, devices and the like.
 */
struct pdb_error *pdb_tar_read(struct pdb_arena *arena, struct pdb_str archive, pdb_tar_members *members,
                               size_t *skipped);
struct pdb_error *pdb_tar_write(struct pdb_arena *arena, const pdb_tar_members *members, struct pdb_str *archive);
