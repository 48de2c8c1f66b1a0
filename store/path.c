#include "store/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

struct pdb_error *pdb_path_folder(struct pdb_arena *arena, const char *path, const char **out)
{
    size_t slash = pdb_str_find_last(pdb_str_of(path), '/');
    struct pdb_str folder = PDB_STR(".");
    if (slash != PDB_NOWHERE)
        PDB_TRY(pdb_str_copy(arena, (struct pdb_str){path, PDB_MAX(slash, 1)}, &folder));
    *out = folder.data;
    return NULL;
}

struct pdb_error *pdb_path_resolve(struct pdb_arena *arena, const char *path, const char **out)
{
    for (int links = 0; links < MAX_LINKS; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0) {
            *out = path;
            return NULL;
        }
        const char *slash = target[0] == '/' ? NULL : strrchr(path, '/');
        struct pdb_str next;
        PDB_TRY(
            pdb_str_format(arena, &next, "%.*s%.*s", slash ? (int)(slash - path) + 1 : 0, path, (int)length, target));
        path = next.data;
    }
    return pdb_error_system(ELOOP, "%s", path);
}

struct pdb_error *pdb_path_make_folders(struct pdb_arena *arena, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct pdb_str folder;
        const char *parent;
        PDB_TRY(pdb_str_copy(arena, (struct pdb_str){path, (size_t)(slash - path)}, &folder));
        if (folder.len == 0 || access(folder.data, F_OK) == 0)
            continue;
        if (mkdir(folder.data, PDB_FOLDER_MODE) != 0 && errno != EEXIST)
            return pdb_error_system(errno, "cannot create the folder %s", folder.data);
        PDB_TRY(pdb_path_folder(arena, folder.data, &parent));
        PDB_TRY(pdb_path_sync(parent));
    }
    return NULL;
}

struct pdb_error *pdb_path_sync(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return pdb_error_system(errno, "%s", path);
    /* EINVAL: some file systems have nothing to flush for a folder. */
    int failure = fsync(file) == 0 || errno == EINVAL ? 0 : errno;
    close(file);
    return failure ? pdb_error_system(failure, "cannot flush %s", path) : NULL;
}

int64_t pdb_path_free_space(const char *path)
{
    struct statvfs status;
    int64_t bytes;
    if (statvfs(path, &status) != 0 || status.f_blocks == 0 ||
        __builtin_mul_overflow(status.f_bavail, status.f_frsize, &bytes))
        return INT64_MAX;
    return bytes;
}
