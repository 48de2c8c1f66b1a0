/* The packed forms of labels, headers and summaries. Unpacked strings point into the bytes that were read. */
#pragma once

#include "schema/profile.h"
#include "store/codec/pack.h"

void pdb_labels_pack(struct pdb_out *out, struct pdb_labels labels);
struct pdb_error *pdb_labels_unpack(struct pdb_unpacker *in, struct pdb_arena *arena, struct pdb_labels *out);

struct pdb_error *pdb_header_pack(struct pdb_arena *arena, const struct pdb_header *header, struct pdb_str *out);
struct pdb_error *pdb_header_unpack(struct pdb_arena *arena, struct pdb_str content, struct pdb_header *out);

/** `scopes` gives the stored id for each id that the summaries use. */
struct pdb_error *pdb_summaries_pack(struct pdb_arena *arena, const pdb_summaries *summaries, const pdb_id *scopes,
                                     struct pdb_str *out);
struct pdb_error *pdb_summaries_unpack(struct pdb_arena *arena, struct pdb_str content, size_t scope_count,
                                       pdb_summaries *out);
