/* Inputs: the bytes that readers read, from the file system or from an upload. */
#pragma once

#include "base/str.h"

struct pdb_file {
    struct pdb_str name; /* A path, followed by a NUL. */
    struct pdb_str bytes;
    int64_t modified; /* Unix nanoseconds; 0 if unknown. */
};
typedef PDB_VEC(struct pdb_file) pdb_files;

/** One file, or a folder that is one profile, as an HPCToolkit database is. */
struct pdb_input {
    struct pdb_file file; /* A folder has a name and a time, but no bytes. */
    pdb_files members;    /* A folder's files at any depth, named relative to it and sorted. */
    bool is_folder;
};

/** Reads a file into the arena; "-" is standard input. Fails with PDB_TOO_LARGE past max_size. */
struct pdb_error *pdb_file_read(struct pdb_arena *arena, const char *path, size_t max_size, struct pdb_file *out);
/** The member of a folder with this name, or NULL. */
const struct pdb_file *pdb_input_member(const struct pdb_input *input, struct pdb_str name);

/** Where a path is looked up: among uploaded files if there are any, else in the file system, if that is allowed. */
struct pdb_origin {
    const pdb_files *uploads; /* May be NULL. */
    bool may_read_disk;
};

/** An input that has been found but not yet read. */
struct pdb_found {
    struct pdb_str path;
    struct pdb_str below; /* The part of the path below the one that was searched; empty if it is that one. */
    bool is_folder;
};
typedef PDB_VEC(struct pdb_found) pdb_found_list;

/** Appends the inputs at or below a path, in byte order of their names. */
struct pdb_error *pdb_input_find(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                 pdb_found_list *found);
struct pdb_error *pdb_input_open(struct pdb_arena *arena, struct pdb_origin origin, const struct pdb_found *found,
                                 struct pdb_input *out);
