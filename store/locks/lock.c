/* The file's content is the address of a daemon. It outlives a killed holder, so it counts only while a second lock
 * vouches for it. These are locks of the open file, not of the process, and so also hold between threads. The file is
 * never removed: a waiter might have opened it already. */
#include "store/locks/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "store/path.h"

enum locked_byte { WRITER_BYTE, ADDRESS_BYTE };
enum { MAX_ADDRESS = 8192 };

static struct flock lock_of(enum locked_byte byte)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static struct pdb_error *lock_path(struct pdb_arena *arena, const char *database, struct pdb_str *out)
{
    PDB_TRY(pdb_path_resolve(arena, database, &database));
    PDB_TRY(pdb_str_format(arena, out, "%s-lock", database));
    return NULL;
}

struct pdb_error *pdb_lock_take(const char *database, int *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str path;
    *out = -1;
    PDB_TRY(lock_path(&arena, database, &path));
    PDB_TRY(pdb_path_make_folders(&arena, path.data));
    int file = open(path.data, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, PDB_FILE_MODE);
    if (file < 0)
        return pdb_error_system(errno, "cannot open %s", path.data);

    struct flock lock = lock_of(WRITER_BYTE);
    if (fcntl(file, F_OFD_SETLK, &lock) == 0) {
        *out = file;
        return NULL;
    }
    int failure = errno;
    close(file);
    if (failure == EAGAIN || failure == EACCES)
        return NULL;
    return pdb_error_system(failure, "cannot lock %s", path.data);
}

struct pdb_error *pdb_lock_announce(int lock, struct pdb_str address)
{
    struct flock vouch = lock_of(ADDRESS_BYTE);
    errno = ENOSPC; /* What a short write means. */
    if (ftruncate(lock, 0) != 0 || pwrite(lock, address.data, address.len, 0) != (ssize_t)address.len ||
        fcntl(lock, F_OFD_SETLK, &vouch) != 0)
        return pdb_error_system(errno, "cannot leave the daemon's address in the lock file");
    return NULL;
}

struct pdb_error *pdb_lock_read_address(struct pdb_arena *arena, const char *database, struct pdb_str *out)
{
    struct pdb_str path;
    *out = PDB_STR("");
    PDB_TRY(lock_path(arena, database, &path));
    int file = open(path.data, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT ? NULL : pdb_error_system(errno, "cannot open %s", path.data);

    char address[MAX_ADDRESS];
    struct flock vouch = lock_of(ADDRESS_BYTE);
    ssize_t length = fcntl(file, F_OFD_GETLK, &vouch);
    if (length == 0 && vouch.l_type != F_UNLCK)
        length = pread(file, address, sizeof address, 0);
    int failure = errno;
    close(file);
    if (length < 0)
        return pdb_error_system(failure, "cannot read %s", path.data);
    return pdb_str_copy(arena, (struct pdb_str){address, (size_t)length}, out);
}
