/* The text of a source file: read with care, since a profile can name any path, and cut into lines. */
#pragma once

#include "base/str.h"

enum { PDB_MAX_SOURCE_SIZE = 16 << 20 };

struct pdb_source_text {
    struct pdb_str problem; /* Why there is no text; empty if there is. */
    struct pdb_str bytes;   /* Clean: see pdb_source_clean. */
    pdb_strs lines;         /* Without their ends. Not escaped. */
};

/** Reads a regular file of at most PDB_MAX_SOURCE_SIZE bytes. Never opens a device or a pipe. */
struct pdb_error *pdb_source_read(struct pdb_arena *arena, const char *path, struct pdb_str *out);
/** Drops a byte order mark, turns UTF-16 into UTF-8 and CRLF into LF. The result may borrow from the input. */
struct pdb_error *pdb_source_clean(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_str *out);
/** Cleans the bytes, which it may borrow, and cuts them into lines. */
struct pdb_error *pdb_source_text_new(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_source_text **out);

/** Lines count from 1. */
static inline bool pdb_source_has_line(const struct pdb_source_text *text, int64_t line)
{
    return line >= 1 && (uint64_t)line <= text->lines.len;
}

/** Empty for a line that does not exist. */
static inline struct pdb_str pdb_source_line(const struct pdb_source_text *text, int64_t line)
{
    return pdb_source_has_line(text, line) ? text->lines.items[line - 1] : (struct pdb_str){0};
}
