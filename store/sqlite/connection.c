/* Creates and opens the database file.
 *
 * Closing any descriptor of a file drops all the POSIX locks that the process has on it. So once the file is in place,
 * only SQLite opens it. */
#include "store/sqlite/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/escape.h"
#include "store/path.h"
#include "store/sqlite/file.h"

enum {
    APPLICATION_ID = 0x50726f66, /* "Prof" */
    CLOSING_MILLISECONDS = 250,  /* The last checkpoint waits for short queries. */
};

/* A new database is made under its name and this ending. What has that name is deleted, so nobody must choose it. */
#define DRAFT "-being-created"

/* Places in the header of a SQLite file. */
enum { VERSION_OFFSET = 60, APPLICATION_OFFSET = 68, HEADER_SIZE = 100 };

static const char writer_settings[] = "PRAGMA synchronous = FULL;"
                                      "PRAGMA foreign_keys = ON;"
                                      "PRAGMA secure_delete = OFF;"
                                      "PRAGMA temp_store = MEMORY;"
                                      "PRAGMA cache_size = -8192;"
                                      "PRAGMA journal_size_limit = 16777216;"
                                      /* A killed writer may have left a commit that can be read but is not on disk. */
                                      "PRAGMA wal_checkpoint;";

static struct pdb_error *check_format(struct pdb_db *db)
{
    int64_t version;
    PDB_TRY(pdb_db_int(db, PDB_SQL_FORMAT_VERSION, PDB_NO_PARAMS, &version));
    return pdb_format_check(version);
}

struct pdb_error *pdb_sqlite_begin(struct pdb_db *db, PDB_UNUSED bool is_shared)
{
    /* Prepares the way out first. Later there may be no memory for it, and the transaction would never end. */
    struct pdb_rows way_out = {0};
    PDB_TRY(pdb_db_query(db, PDB_SQL_ROLL_BACK, PDB_NO_PARAMS, &way_out));
    pdb_rows_close(&way_out);
    if (pdb_sqlite_of(db)->writes)
        return pdb_db_run(db, PDB_SQL_BEGIN_WRITE, PDB_NO_PARAMS);
    PDB_TRY(pdb_db_run(db, PDB_SQL_BEGIN_READ, PDB_NO_PARAMS));
    struct pdb_error *err = check_format(db); /* The first read fixes the state that is seen. */
    if (err)
        pdb_db_roll_back(db);
    return err;
}

/* With a write-ahead log, SQLite would go on committing to a file that nobody can find again. */
static struct pdb_error *check_in_place(sqlite3 *handle)
{
    int has_moved = 0;
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (!has_moved)
        return NULL;
    return pdb_error_new(PDB_IO, "%s was moved, replaced or deleted while in use; put it back, or start profdb again",
                         sqlite3_db_filename(handle, "main"));
}

struct pdb_error *pdb_sqlite_commit(struct pdb_db *db)
{
    PDB_TRY(check_in_place(pdb_sqlite_of(db)->handle));
    return pdb_room_commit(&pdb_sqlite_of(db)->room);
}

void pdb_sqlite_roll_back(struct pdb_db *db)
{
    struct pdb_sqlite *file = pdb_sqlite_of(db);
    if (!sqlite3_get_autocommit(file->handle))
        pdb_error_free(pdb_db_run(db, PDB_SQL_ROLL_BACK, PDB_NO_PARAMS));
    if (file->writes)
        pdb_room_recover(&file->room);
}

void pdb_sqlite_lend_reserve(struct pdb_db *db)
{
    pdb_room_lend(&pdb_sqlite_of(db)->room);
}

void pdb_sqlite_interrupt(struct pdb_db *db)
{
    sqlite3_interrupt(pdb_sqlite_of(db)->handle);
}

/* Reads the bytes themselves, as the first statement would already put files beside a stranger's database. */
static struct pdb_error *check_header(sqlite3 *handle)
{
    static const char magic[] = "SQLite format 3";
    char header[HEADER_SIZE];
    sqlite3_file *file;
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    int code = file->pMethods->xRead(file, header, sizeof header, 0);
    if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ)
        return pdb_sqlite_error(handle, code);
    if (memcmp(header, magic, sizeof magic) != 0)
        return pdb_error_new(PDB_UNSUPPORTED, "not a profdb database");

    uint64_t application;
    uint64_t version;
    struct pdb_str bytes = {header, sizeof header};
    PDB_TRY(pdb_cursor_big_endian(&(struct pdb_cursor){bytes, APPLICATION_OFFSET}, 4, &application));
    PDB_TRY(pdb_cursor_big_endian(&(struct pdb_cursor){bytes, VERSION_OFFSET}, 4, &version));
    if (application != APPLICATION_ID)
        return pdb_error_new(PDB_UNSUPPORTED, "not a profdb database: this SQLite file belongs to another program");
    return pdb_format_check((int64_t)version);
}

struct pdb_error *pdb_sqlite_open_handle(struct pdb_arena *arena, const char *path, const char *parameters,
                                         sqlite3 **out)
{
    struct pdb_out uri = {.arena = arena};
    struct pdb_str text;
    pdb_out_text(&uri, path[0] == '/' ? "file:" : "file:./"); /* Or SQLite would take ":memory:" for no file. */
    pdb_escape_url(&uri, pdb_str_of(path));
    pdb_out_printf(&uri, "?%s", parameters);
    PDB_TRY(pdb_out_take(&uri, &text));

    pdb_sqlite_init();
    int code = sqlite3_open_v2(text.data, out, SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK)
        return pdb_sqlite_error(*out, code);
    sqlite3_busy_timeout(*out, PDB_BUSY_MILLISECONDS);
    sqlite3_db_config(*out, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return NULL;
}

/* Readers coordinate through files beside the database. Where no writer has made those, the database is read as a
 * file that does not change by one who cannot make them, as on a read-only backup, and by one who cannot write to it,
 * whose files would lock its owner out. */
static struct pdb_error *choose_read_mode(struct pdb_arena *arena, const char *path, const char **parameters)
{
    struct pdb_str log;
    const char *folder;
    PDB_TRY(pdb_str_format(arena, &log, "%s-wal", path));
    PDB_TRY(pdb_path_folder(arena, path, &folder));
    bool may_write = access(folder, W_OK) == 0 && access(path, W_OK) == 0;
    *parameters = !may_write && access(log.data, F_OK) != 0 ? "mode=ro&immutable=1" : "mode=ro";
    return NULL;
}

static struct pdb_error *open_file(struct pdb_sqlite *file, const char *path, enum pdb_db_mode mode)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct stat status;
    int failure = stat(path, &status) == 0 ? 0 : errno;
    if (failure && failure != ENOENT)
        return pdb_error_system(failure, "cannot open the database");
    if (!failure && !S_ISREG(status.st_mode))
        return pdb_error_new(PDB_UNSUPPORTED, "not a profdb database: it is not a regular file");
    if (failure || status.st_size == 0)
        return pdb_no_database();

    const char *parameters = "mode=rw";
    PDB_TRY(pdb_path_resolve(&arena, path, &path));
    if (mode != PDB_DB_WRITE)
        PDB_TRY(choose_read_mode(&arena, path, &parameters));
    PDB_TRY(pdb_sqlite_open_handle(&arena, path, parameters, &file->handle));
    return check_header(file->handle);
}

/* Makes the names of the file and its log durable. SQLite does that for the log too, but ignores a failure. */
static struct pdb_error *sync_folder(const char *path)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    PDB_TRY(pdb_path_resolve(&arena, path, &path));
    PDB_TRY(pdb_path_folder(&arena, path, &path));
    return pdb_path_sync(path);
}

static struct pdb_error *attach_file(struct pdb_sqlite *file, const char *path, enum pdb_db_mode mode)
{
    PDB_TRY(open_file(file, path, mode));
    pdb_room_admit(sqlite3_db_filename(file->handle, "main"));
    if (mode != PDB_DB_WRITE)
        return check_format(&file->db);

    /* The log may hold a newer format than the header shows, and closing would copy it into the file. */
    sqlite3_db_config(file->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    PDB_TRY(check_format(&file->db));
    sqlite3_db_config(file->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    file->writes = true;
    PDB_TRY(sync_folder(path));
    PDB_TRY(pdb_sqlite_execute(file->handle, writer_settings));
    return pdb_room_open(&file->room, &file->db);
}

struct pdb_error *pdb_sqlite_open(const char *path, enum pdb_db_mode mode, struct pdb_db **out)
{
    struct pdb_sqlite *file = calloc(1, sizeof *file);
    if (!file)
        return pdb_error_no_memory();
    file->db.engine = &pdb_sqlite_engine;
    struct pdb_error *err = attach_file(file, path, mode);
    if (err)
        pdb_sqlite_close(&file->db);
    else
        *out = &file->db;
    return err;
}

struct pdb_error *pdb_db_check_file(const char *path)
{
    struct pdb_sqlite file = {0};
    struct pdb_error *err = open_file(&file, path, PDB_DB_READ);
    sqlite3_close(file.handle);
    return pdb_error_wrap(err, "%s", path);
}

void pdb_sqlite_close(struct pdb_db *db)
{
    struct pdb_sqlite *file = pdb_sqlite_of(db);
    for (size_t i = 0; i < PDB_SQL_COUNT; i++)
        sqlite3_finalize(file->statements[i]);
    for (size_t i = 0; i < file->defined.len; i++)
        sqlite3_finalize(file->defined.items[i]);
    /* Closing does this too, but only if no reader is connected; and people copy the file without its log. */
    if (file->writes) {
        sqlite3_busy_timeout(file->handle, CLOSING_MILLISECONDS);
        sqlite3_wal_checkpoint_v2(file->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    }
    pdb_room_close(&file->room);
    sqlite3_close(file->handle);
    pdb_arena_release(&file->arena);
    free(file);
}

struct pdb_error *pdb_sqlite_write_schema(struct pdb_arena *arena, const char *path)
{
    struct pdb_str script;
    PDB_TRY(pdb_schema_script(arena, &script));
    PDB_TRY(pdb_str_format(arena, &script,
                           "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
                           "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;\n%s\nCOMMIT;"
                           "PRAGMA journal_mode = WAL;",
                           APPLICATION_ID, PDB_FORMAT_VERSION, script.data));
    sqlite3 *handle = NULL;
    struct pdb_error *err = pdb_sqlite_open_handle(arena, path, "mode=rw", &handle);
    if (!err)
        err = pdb_sqlite_execute(handle, script.data);
    sqlite3_close(handle);
    return err ? err : pdb_path_sync(path);
}

/* A log that outlived its database would be replayed into the new one. */
struct pdb_error *pdb_sqlite_remove_leftovers(struct pdb_arena *arena, const char *path)
{
    static const char *const suffixes[] = {DRAFT, DRAFT "-wal", DRAFT "-shm", "-wal", "-shm", "-journal"};
    for (size_t i = 0; i < PDB_COUNT_OF(suffixes); i++) {
        struct pdb_str name;
        PDB_TRY(pdb_str_format(arena, &name, "%s%s", path, suffixes[i]));
        if (unlink(name.data) != 0 && errno != ENOENT)
            return pdb_error_system(errno, "%s", name.data);
    }
    return NULL;
}

struct pdb_error *pdb_sqlite_create(const char *path)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str draft;
    PDB_TRY(pdb_path_resolve(&arena, path, &path));
    PDB_TRY(pdb_str_format(&arena, &draft, "%s" DRAFT, path));
    PDB_TRY(pdb_sqlite_remove_leftovers(&arena, path));
    int file = open(draft.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PDB_FILE_MODE);
    if (file < 0)
        return pdb_error_system(errno, "%s", draft.data);
    close(file);
    PDB_TRY(pdb_sqlite_write_schema(&arena, draft.data));
    return rename(draft.data, path) == 0 ? NULL : pdb_error_system(errno, "%s", path);
}
