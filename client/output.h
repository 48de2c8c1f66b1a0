/* Where an answer goes: standard output, or the file of -o. A regular file is replaced only by a complete answer. */
#pragma once

#include "base/out.h"

struct pdb_output {
    int fd;
    bool owns_fd;
    const char *name;    /* For messages. */
    const char *scratch; /* If set, this file receives the answer and is then renamed to `target`. */
    const char *target;
    bool is_terminal;
    bool reader_left; /* The pipe was closed, which is no failure. */
};

/** A NULL path is standard output. What has not been committed when the arena goes is discarded. */
struct pdb_error *pdb_output_open(struct pdb_arena *arena, const char *path, struct pdb_output **out);
/** The same for a name that is free or that of a regular file, which then only its owner may read. */
struct pdb_error *pdb_output_open_private(struct pdb_arena *arena, const char *path, struct pdb_output **out);
/** The sink for a struct pdb_output. */
pdb_sink pdb_output_write;
struct pdb_error *pdb_output_commit(struct pdb_output *output);

/** Tells whether both paths exist and name one file. */
bool pdb_is_same_file(const char *a, const char *b);
