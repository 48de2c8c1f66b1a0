/* The tokens of --token-file. No message ever quotes one. */
#pragma once

#include "query/command.h"

struct pdb_token {
    const char *padded; /* With NULs, to the table's width. */
    enum pdb_access access;
};

/** Start it as {0}, and release its arena. */
struct pdb_tokens {
    struct pdb_arena arena;
    PDB_VEC(struct pdb_token) list;
    size_t width;
};

/** "read", "write" and "admin", by enum pdb_access. Ends with NULL. */
extern const char *const pdb_access_names[];

struct pdb_error *pdb_tokens_load(const char *path, struct pdb_tokens *tokens);
/** False for an unknown token. Its time does not depend on how much of which token was right. */
bool pdb_tokens_find(const struct pdb_tokens *tokens, struct pdb_str given, enum pdb_access *out);
