/* The place of a database in the file system. */
#pragma once

#include "base/str.h"

/* Profiles show source text and names, so only their owner may read them. */
enum { PDB_FILE_MODE = 0600, PDB_FOLDER_MODE = 0700 };

/** Follows symbolic links at the end of the path, even to a file that does not exist yet. Files that are named after
 * the result are then the same for every spelling of the path. */
struct pdb_error *pdb_path_resolve(struct pdb_arena *arena, const char *path, const char **out);
struct pdb_error *pdb_path_folder(struct pdb_arena *arena, const char *path, const char **out);
/** Durably creates the folders that lead to a file. */
struct pdb_error *pdb_path_make_folders(struct pdb_arena *arena, const char *path);
/** Flushes a file, or the entries of a folder, to the disk. */
struct pdb_error *pdb_path_sync(const char *path);
/** The bytes that an ordinary user may still write to the file system of this path; INT64_MAX if that is unknown. */
int64_t pdb_path_free_space(const char *path);
