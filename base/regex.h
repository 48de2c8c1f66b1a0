/* Regular expressions over bytes, on PCRE2. A compiled one lives in its arena and serves one thread at a time. */
#pragma once

#include "base/str.h"

struct pdb_regex;

/** Advice for a message about a pattern. */
#define PDB_REGEX_QUOTING "between \\Q and \\E, text stands for itself"

enum pdb_anchor { PDB_MATCH_ANYWHERE, PDB_MATCH_WHOLE };

/** A bad pattern is PDB_USAGE, with the cause and its position. */
struct pdb_error *pdb_regex_compile(struct pdb_arena *arena, struct pdb_str pattern, enum pdb_anchor anchor,
                                    struct pdb_regex **out);
/** Fails if the pattern backtracks past a limit. */
struct pdb_error *pdb_regex_match(struct pdb_regex *regex, struct pdb_str text, bool *matched);
/** What a group (0 for the whole) took in the last successful match; empty if it took no part. */
struct pdb_str pdb_regex_group(const struct pdb_regex *regex, unsigned group);
struct pdb_str pdb_regex_pattern(const struct pdb_regex *regex);
