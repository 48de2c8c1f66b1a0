/* How well a file in a source tree fits the name that a profile has for it, which is often a path on another machine.
 * The same rules serve folders on disk and stored sources. */
#pragma once

#include "base/out.h"

enum { PDB_MAX_PATH_PARTS = 64 };

/** The last parts of a path, cut at slashes and backslashes. None is empty, "." or "..". */
struct pdb_path_parts {
    struct pdb_str items[PDB_MAX_PATH_PARTS];
    size_t len;
};

void pdb_path_split(struct pdb_str path, struct pdb_path_parts *out);

/** A higher fit is better. */
enum {
    PDB_NO_FIT,
    PDB_FIT_DEEP_NAME = 2, /* Only the base name is known, and the file is in some subfolder. */
    PDB_FIT_NAME,          /* Only the base name fits, at the top of the tree. */
};

/** The fit of the file at `path` below the top of a tree. It grows with the length of the common suffix. */
unsigned pdb_path_fit(const struct pdb_path_parts *name, struct pdb_str path);

/** Go keeps a module's files under other names than the one it compiles them with. */
enum pdb_path_spelling {
    PDB_SPELL_PLAIN,
    PDB_SPELL_MODULE_CACHE, /* github.com/!burnt!sushi/toml@v1.3.2/lex.go */
    PDB_SPELL_VENDOR,       /* vendor/github.com/BurntSushi/toml/lex.go */
    PDB_SPELLING_COUNT,
};

/** Writes the parts from `first` on as a relative path. */
void pdb_path_spell(struct pdb_out *out, const struct pdb_path_parts *name, size_t first,
                    enum pdb_path_spelling spelling);
/** Tells whether a part from `first` on has a module's version. */
bool pdb_path_has_version(const struct pdb_path_parts *name, size_t first);
