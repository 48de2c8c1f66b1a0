/* A look at an input before it is read, by which a large one can be refused or skipped at little cost. */
#pragma once

#include <sys/stat.h>

#include "store/ingest/input.h"

/** Unix nanoseconds; 0 if they do not fit. */
int64_t pdb_modification_time(const struct stat *status);
/** 0 for all but an upload and a regular file. */
size_t pdb_found_size(const struct pdb_found *found);
/** At most `size` bytes from the start of a file on disk. */
struct pdb_error *pdb_found_start(struct pdb_arena *arena, const struct pdb_found *found, size_t size,
                                  struct pdb_file *out);
/** Asks the system to fetch a file's start, so that its reader will not wait for the disk. */
void pdb_found_prefetch(const struct pdb_found *found);
