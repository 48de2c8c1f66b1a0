#include "query/listing/folder.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>

bool pdb_folder_is_bookkeeping(struct pdb_str path)
{
    for (struct pdb_str part; pdb_str_split(&path, '/', &part);)
        if (pdb_str_is(part, ".git") || pdb_str_is(part, ".hg") || pdb_str_is(part, ".svn") || pdb_str_is(part, ".jj"))
            return true;
    return false;
}

static void close_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

struct pdb_error *pdb_folder_list(struct pdb_arena *arena, const char *folder, pdb_strs *out)
{
    *out = (pdb_strs){0};
    char *const roots[] = {(char *)folder, NULL};
    PDB_SCOPED(close_walk) FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    FTSENT *entry = walk ? fts_read(walk) : NULL;
    if (!entry || entry->fts_info != FTS_D)
        return pdb_error_system(!entry ? errno : entry->fts_errno ? entry->fts_errno : ENOTDIR, "%s", folder);

    while (out->len < PDB_MAX_FOLDER_FILES) {
        entry = fts_read(walk);
        if (!entry && errno)
            return pdb_error_system(errno, "%s", folder);
        if (!entry)
            break;
        struct pdb_str path = pdb_str_of(entry->fts_path);
        pdb_str_skip(&path, pdb_str_of(folder));
        pdb_str_skip(&path, PDB_STR("/"));
        if (entry->fts_errno == ENOMEM || (entry->fts_level == FTS_ROOTLEVEL && entry->fts_errno))
            return pdb_error_system(entry->fts_errno, "%s", folder);
        if (pdb_folder_is_bookkeeping(pdb_str_of(entry->fts_name))) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP) {
            PDB_TRY(pdb_str_copy(arena, path, &path));
            PDB_TRY(PDB_VEC_PUSH(arena, out, path));
        }
    }
    pdb_strs_sort_unique(out);
    return NULL;
}

bool pdb_folder_holds(const char *folder, const char *path)
{
    char real_folder[PATH_MAX], real_path[PATH_MAX];
    if (!realpath(folder, real_folder) || !realpath(path, real_path))
        return false;
    struct pdb_str rest = pdb_str_of(real_path);
    return pdb_str_skip(&rest, pdb_str_of(real_folder)) && (real_folder[1] == '\0' || rest.data[0] == '/');
}
