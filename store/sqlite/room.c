#include "store/sqlite/room.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/time.h"
#include "store/path.h"
#include "store/sqlite/connection.h"

enum {
    PAGE_SIZE = 4096,
    MIN_RESERVE = 1 << 20,
    MAX_RESERVE = 32 << 20,
    LARGE_REMOVAL = 1 << 20,
    SPARE = 128 << 10, /* For the log's index and the daemon's address. */

    /* Pages in the log. */
    CHECKPOINT_PAGES = 1000,
    FIRST_LOG_LIMIT = 4096,
    MAX_LOG_LIMIT_STEP = 65536,
};
#define BRIEF_PATIENCE (250 * PDB_MILLISECOND)
#define MAX_PATIENCE (10 * PDB_SECOND)

/* A reserve has the length 0. Any other file of its name is somebody's data, and fails with EEXIST. */
static int open_reserve(const char *database, int flags)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str path;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_str_format(&arena, &path, "%s-reserve", database);
    errno = ENOMEM;
    int reserve = err ? -1 : open(path.data, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, PDB_FILE_MODE);
    struct stat status;
    if (reserve < 0 || fstat(reserve, &status) != 0 || status.st_size == 0)
        return reserve;
    close(reserve);
    errno = EEXIST;
    return -1;
}

static int64_t held_by(int reserve)
{
    struct stat status;
    return fstat(reserve, &status) == 0 ? status.st_blocks * S_BLKSIZE : 0;
}

/* False only for lack of room. Where blocks cannot be held, there is no reserve. */
static bool hold(int reserve, int64_t size)
{
    return size <= held_by(reserve) || fallocate(reserve, FALLOC_FL_KEEP_SIZE, 0, size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

static bool let_go(int reserve)
{
    return ftruncate(reserve, 0) == 0;
}

/* The largest step of a removal drops a whole space, which may be much of a small database. */
static int64_t reserve_for(int64_t size)
{
    return PDB_MIN(PDB_MAX(size / 2 / MIN_RESERVE * MIN_RESERVE, MIN_RESERVE), MAX_RESERVE);
}

void pdb_room_admit(const char *database)
{
    int reserve = pdb_path_free_space(database) < SPARE / 2 ? open_reserve(database, 0) : -1;
    if (reserve < 0)
        return;
    int64_t held = held_by(reserve);
    if (let_go(reserve))
        hold(reserve, held - SPARE);
    close(reserve);
}

static int64_t free_space(const struct pdb_room *room)
{
    return pdb_path_free_space(sqlite3_db_filename(room->handle, "main"));
}

static struct pdb_error *measure(const struct pdb_room *room, int64_t *size)
{
    PDB_TRY(pdb_db_int(room->db, PDB_SQL_PAGE_COUNT, PDB_NO_PARAMS, size));
    *size *= PAGE_SIZE;
    return NULL;
}

static int note_log_length(void *argument, PDB_UNUSED sqlite3 *handle, PDB_UNUSED const char *name, int pages)
{
    struct pdb_room *room = argument;
    if (pages < room->log_pages)
        room->log_limit = FIRST_LOG_LIMIT;
    room->log_pages = pages;
    return SQLITE_OK;
}

struct pdb_error *pdb_room_open(struct pdb_room *room, struct pdb_db *db)
{
    sqlite3 *handle = pdb_sqlite_of(db)->handle;
    const char *database = sqlite3_db_filename(handle, "main");
    int reserve = open_reserve(database, O_CREAT);
    if (reserve < 0 && errno == EEXIST)
        return pdb_error_new(PDB_IO, "%s-reserve is in the way: the database needs that name for a file of its own",
                             database);
    if (reserve < 0)
        return pdb_error_system(errno, "cannot open %s-reserve", database);
    *room = (struct pdb_room){.db = db, .handle = handle, .reserve = reserve, .log_limit = FIRST_LOG_LIMIT};
    /* Without a chunk size, SQLite takes a hint of the file's size for no more than a hint. */
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){PAGE_SIZE});
    sqlite3_wal_hook(handle, note_log_length, room);
    return measure(room, &room->size);
}

void pdb_room_close(struct pdb_room *room)
{
    if (!room->handle)
        return;
    if (room->is_lent)
        hold(room->reserve, PDB_MIN(reserve_for(room->size), free_space(room) - SPARE));
    close(room->reserve);
}

/* Waits for the readers that use the log. No commit comes meanwhile, so later readers do without it. SQLite's own
 * waiting is for one lock, which overlapping readers may pass on for ever; each new try here looks at all of them. */
static bool checkpoint(struct pdb_room *room, int mode, int64_t patience)
{
    int64_t deadline = pdb_time_monotonic() + patience;
    int code, pages, copied;
    sqlite3_busy_timeout(room->handle, 0);
    while ((code = sqlite3_wal_checkpoint_v2(room->handle, "main", mode, &pages, &copied)) == SQLITE_BUSY &&
           pdb_time_monotonic() < deadline)
        sqlite3_sleep(2);
    sqlite3_busy_timeout(room->handle, PDB_BUSY_MILLISECONDS);
    room->may_shrink &= code != SQLITE_OK || copied < pages;
    return code == SQLITE_OK;
}

/* The longer the log, the longer ingest waits for readers. One that outlasts that, such as a backup, is left in peace
 * until the log has doubled. */
static void restart_log(struct pdb_room *room)
{
    int64_t patience = PDB_MIN(room->log_pages / FIRST_LOG_LIMIT * PDB_SECOND, MAX_PATIENCE);
    bool is_done = checkpoint(room, SQLITE_CHECKPOINT_RESTART, patience);
    room->log_limit = is_done ? FIRST_LOG_LIMIT : room->log_pages + PDB_MIN(room->log_pages, MAX_LOG_LIMIT_STEP);
    if (is_done)
        room->log_pages = 0;
}

static void take_reserve_back(struct pdb_room *room)
{
    int64_t free_pages, wanted = reserve_for(room->size);
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_db_int(room->db, PDB_SQL_COUNT_FREE_PAGES, PDB_NO_PARAMS, &free_pages);
    if (!err && free_pages == 0 && free_space(room) >= wanted + SPARE)
        room->is_lent = !hold(room->reserve, wanted);
}

/* A large removal shows on the disk at once, unless a reader is still holding up the last one. */
static void look_after_log(struct pdb_room *room, int64_t shrinkage)
{
    bool has_lost_much = !room->may_shrink && shrinkage >= PDB_MIN(room->size / 16, LARGE_REMOVAL);
    room->may_shrink |= shrinkage > 0;
    if (room->is_lent || has_lost_much) {
        checkpoint(room, SQLITE_CHECKPOINT_TRUNCATE, BRIEF_PATIENCE);
    } else if (room->log_pages >= room->log_limit) {
        restart_log(room);
    } else if (room->log_pages >= CHECKPOINT_PAGES || room->may_shrink) {
        checkpoint(room, SQLITE_CHECKPOINT_PASSIVE, 0);
    }
}

static struct pdb_error *allocate_growth(struct pdb_room *room, int64_t size)
{
    int code = SQLITE_FULL;
    errno = 0;
    if (hold(room->reserve, reserve_for(size))) {
        room->is_lent = false;
        code = sqlite3_file_control(room->handle, "main", SQLITE_FCNTL_SIZE_HINT, &(sqlite3_int64){size});
    }
    if (code == SQLITE_OK || code == SQLITE_NOTFOUND)
        return NULL;
    return pdb_sqlite_error(room->handle, errno == EIO ? code : SQLITE_FULL);
}

struct pdb_error *pdb_room_commit(struct pdb_room *room)
{
    int64_t size, before = room->size;
    /* Each page that is given back passes through the log. */
    PDB_TRY(pdb_db_run(room->db, room->is_lent ? PDB_SQL_FREE_SOME_PAGES : PDB_SQL_FREE_PAGES, PDB_NO_PARAMS));
    PDB_TRY(measure(room, &size));
    if (size > before)
        PDB_TRY(allocate_growth(room, size));
    PDB_TRY(pdb_db_run(room->db, PDB_SQL_COMMIT, PDB_NO_PARAMS));
    room->size = size;
    look_after_log(room, before - size);
    if (room->is_lent && size < before)
        take_reserve_back(room);
    return NULL;
}

void pdb_room_recover(struct pdb_room *room)
{
    checkpoint(room, SQLITE_CHECKPOINT_PASSIVE, 0);
}

void pdb_room_lend(struct pdb_room *room)
{
    room->is_lent = let_go(room->reserve);
}
