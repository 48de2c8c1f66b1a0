/* The content of `weblist`: instructions, filed under each source line that they belong to, in blocks of nearby lines.
 * A call site holds the code that was inlined there, so here that code counts as the line's own. */
#pragma once

#include "query/listing/instructions.h"

/** An instruction under one of its frames. The frames before that one are its inlined stack. */
struct pdb_filing {
    struct pdb_str file;
    struct pdb_str owner; /* Without a file, lines are told apart by their function's name. */
    int64_t line;
    const struct pdb_instruction *instruction;
    size_t frame;
    pdb_id line_account;
};

struct pdb_block {
    struct pdb_str name, file;
    const struct pdb_source_text *text;
    int64_t first_line, last_line;    /* Margins included. */
    const struct pdb_filing *filings; /* By line, then address. */
    size_t filing_count;
    pdb_id account;
};

/** Start it with the listing's context, finder and pattern. */
struct pdb_blocks {
    struct pdb_listing listing;
    PDB_VEC(struct pdb_block) all;
};

/** Blocks go by file name and line. */
struct pdb_error *pdb_blocks_load(struct pdb_blocks *blocks, const pdb_strs *sources);

/** A line of a block. Start it as {block}. */
struct pdb_block_row {
    const struct pdb_block *block;
    bool has_started;
    int64_t line;
    const struct pdb_filing *filings;
    size_t filing_count;
    struct pdb_cost cost;
    struct pdb_str text; /* A stand-in if the line cannot be read. */
};

/** Skips lines that have neither text nor instructions. */
bool pdb_block_next_row(const struct pdb_blocks *blocks, struct pdb_block_row *row);
/** The text of an inlined call's line, without its indent; empty if it cannot be read. */
struct pdb_error *pdb_blocks_inlined_text(struct pdb_blocks *blocks, struct pdb_line line, struct pdb_str *out);

static inline struct pdb_cost pdb_blocks_cost(const struct pdb_blocks *blocks, pdb_id account)
{
    return blocks->listing.ledger.accounts.items[account];
}

struct pdb_error *pdb_blocks_write_html(struct pdb_blocks *blocks);
