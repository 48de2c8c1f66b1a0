/* A SOURCE argument: stored series, one stored profile, or a path; each with a selector. */
#pragma once

#include "query/select/selector.h"
#include "store/ingest/input.h"

struct pdb_source {
    enum pdb_source_kind { PDB_SOURCE_SERIES, PDB_SOURCE_ID, PDB_SOURCE_PATH } kind;
    struct pdb_str text; /* As given. */
    int64_t id;
    struct pdb_str path; /* Followed by a NUL. */
    pdb_selector selector;
    bool has_matched, has_matched_sample; /* Set by the query, to tell which source matched nothing. */
};

/** A path has a slash outside braces, is "-", or has a dot and names a regular file in the origin. */
struct pdb_error *pdb_source_parse(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str text,
                                   struct pdb_source *out);
