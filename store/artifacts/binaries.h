/* Stored binaries: whole ELF files, found by build id or by name. */
#pragma once

#include "store/artifacts/content.h"
#include "store/store.h"
#include "store/writer.h"

/** What an ELF file has to offer. */
enum pdb_binary_part { PDB_BINARY_CODE = 1, PDB_BINARY_SYMBOLS = 2, PDB_BINARY_DEBUG = 4 };

struct pdb_binary {
    int64_t id;
    struct pdb_str build_id; /* Lower-case hex; may be empty. */
    struct pdb_str name;     /* Without its folder. */
    unsigned parts;
    int64_t content, size, added;
};
typedef PDB_VEC(struct pdb_binary) pdb_binaries;

/** Takes the binary's build id, name, parts and time, and sets the rest. */
struct pdb_error *pdb_binaries_add(struct pdb_writer *writer, const struct pdb_content *content,
                                   struct pdb_binary *binary, bool *is_duplicate);
/** All or none: a binary that is gone is PDB_NOT_FOUND. */
struct pdb_error *pdb_binaries_remove(struct pdb_writer *writer, const pdb_binaries *binaries);

/* Each appends binaries, oldest first. */
struct pdb_error *pdb_binaries_list(struct pdb_store *store, struct pdb_arena *arena, pdb_binaries *binaries);
struct pdb_error *pdb_binaries_of_build(struct pdb_store *store, struct pdb_arena *arena, struct pdb_str build_id,
                                        pdb_binaries *binaries);
/** Those whose name is equal, or goes on after a dot in either: "app" and "app.debug", "libz.so.1" and "libz.so". */
struct pdb_error *pdb_binaries_named(struct pdb_store *store, struct pdb_arena *arena, struct pdb_str name,
                                     pdb_binaries *binaries);
