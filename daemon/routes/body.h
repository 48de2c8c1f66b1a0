/* The bodies of agents' and viewers' requests: their gzip, and their parts. */
#pragma once

#include "daemon/routes/exchange.h"

/** The body without its Content-Encoding. */
struct pdb_error *pdb_body_decode(struct pdb_exchange *exchange, struct pdb_arena *arena, struct pdb_str *out);
/** Unpacks the bytes if they are gzipped. All of a request's gzip data shares --max-unpacked. */
struct pdb_error *pdb_body_unpack(struct pdb_exchange *exchange, struct pdb_arena *arena, struct pdb_str *bytes);

/** Splits a multipart/form-data body. The parts borrow from it, and are named as their fields are. */
struct pdb_error *pdb_body_split(const struct pdb_exchange *exchange, struct pdb_arena *arena, struct pdb_str body,
                                 pdb_files *parts);
