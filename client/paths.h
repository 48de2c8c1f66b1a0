/* The local files and URLs that a request names. */
#pragma once

#include "query/request.h"

struct pdb_named_paths {
    pdb_strs paths;
    bool names_stored_data; /* Some SOURCE is not a path. */
};

struct pdb_error *pdb_paths_find(struct pdb_arena *arena, const struct pdb_request *request,
                                 struct pdb_named_paths *out);
/** Downloads the paths that are URLs into the request's uploads. */
struct pdb_error *pdb_paths_download(struct pdb_request *request, const pdb_strs *paths);
/** What a daemon needs for the request: its uploads, and the files of the paths that those do not cover, each once. */
struct pdb_error *pdb_paths_gather(struct pdb_arena *arena, const struct pdb_request *request, pdb_files *out);
