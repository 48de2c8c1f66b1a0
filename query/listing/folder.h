/* Folders of source files on disk. */
#pragma once

#include "base/str.h"

enum { PDB_MAX_FOLDER_FILES = 500000 };

/** Lists what is below a folder, as paths relative to it, in byte order. It does not enter links to folders, nor those
 * of version control. Stops at PDB_MAX_FOLDER_FILES. */
struct pdb_error *pdb_folder_list(struct pdb_arena *arena, const char *folder, pdb_strs *out);
/** Tells whether a path exists and, with every link followed, lies below the folder. */
bool pdb_folder_holds(const char *folder, const char *path);
/** Tells whether a relative path leads through a folder of version control. */
bool pdb_folder_is_bookkeeping(struct pdb_str path);
