/* Finds source files on disk: on the user's machine, or inside the daemon's roots. */
#pragma once

#include "query/graph/node.h"
#include "query/listing/choice.h"

struct pdb_source_disk;

/** For the user's machine, with the request's --source-path. */
struct pdb_error *pdb_source_disk_local(struct pdb_arena *arena, const struct pdb_node_options *options,
                                        struct pdb_source_disk **out);
/** For the daemon: nothing outside the roots is ever opened, whatever a name or a link says. */
struct pdb_error *pdb_source_disk_confined(struct pdb_arena *arena, const pdb_strs *roots,
                                           struct pdb_source_disk **out);

struct pdb_error *pdb_source_disk_find(struct pdb_source_disk *disk, struct pdb_wanted_source wanted,
                                       struct pdb_found_source *out);
