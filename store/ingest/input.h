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

/** Reads a file or a pipe into the arena; "-" is standard input. Fails with PDB_TOO_LARGE past max_size. */
struct pdb_error *pdb_file_read(struct pdb_arena *arena, const char *path, size_t max_size, struct pdb_file *out);
/** The member of a folder with this name, or NULL. */
const struct pdb_file *pdb_input_member(const struct pdb_input *input, struct pdb_str name);

/** Where a path is looked up: first among the uploaded files, then in the file system, if that is allowed. An upload
 * is named by its path as the user gave it, and a file of an uploaded folder as "PATH/below". */
struct pdb_origin {
    const pdb_files *uploads; /* May be NULL. */
    bool may_read_disk;
};

/** An input that has been found but not yet read. */
struct pdb_found {
    struct pdb_str path;  /* Followed by a NUL. */
    struct pdb_str below; /* The part of the path below the one that was searched; empty if it is that one. */
    bool is_folder;
    bool is_named;   /* The user asked for this very input, so it is an error if it holds no profile. */
    bool is_special; /* Inside a folder, and not to be opened: a pipe, a device, a link to nothing or to a repeat. */
    const struct pdb_file *upload; /* NULL for a folder, and on disk. */
};
typedef PDB_VEC(struct pdb_found) pdb_found_list;

/** Appends the inputs at or below a path, in byte order of their names. The empty path stands for all uploads. */
struct pdb_error *pdb_input_find(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                 pdb_found_list *found);
/** Appends every file below a folder, in the same order, without looking for folder formats. */
struct pdb_error *pdb_input_find_members(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str folder,
                                         pdb_found_list *found);
/** Copies a file, or the members of a folder, into the arena. Errors name the input. */
struct pdb_error *pdb_input_open(struct pdb_arena *arena, struct pdb_origin origin, const struct pdb_found *found,
                                 struct pdb_input *out);

/** The largest input, before and after unpacking. Only a compiler graph dump on disk may be larger. */
#define PDB_MAX_INPUT_SIZE ((size_t)1 << 30)
