/* A change to a file is durable once that file has been synced, and a name once its folder has. A sync that fails loses
 * the changes that it should have saved, as on Linux: a later one does not make up for it. */
#include "tests/faults/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "tests/faults/fault.h"
#include "tests/unit/support.h"

enum { SECTOR_SIZE = 512 };

static const char *const suffixes[PDB_DISK_FILES] = {"", "-wal", "-being-created", "-shm"};

enum action { WRITE, TRUNCATE, SYNC, FAILED_SYNC, SYNC_FOLDER };

struct entry {
    enum action action;
    ino_t file;
    size_t offset; /* Of a truncation: the new size. */
    struct pdb_str bytes;
    ino_t names[PDB_DISK_FILES]; /* The file that each name stood for just then, or 0. */
};

static struct journal {
    struct pdb_arena *arena; /* NULL unless it is recording. */
    const char *path;
    bool ignores_syncs;
    PDB_VEC(struct entry) entries;
    size_t start; /* The entries before it describe the image from which it began. */
} journal;

/* Valid until the next call. */
static const char *name_of(const char *path, enum pdb_disk_file file)
{
    static char name[PATH_MAX];
    snprintf(name, sizeof name, "%s%s", path, suffixes[file]);
    return name;
}

static ino_t file_named(enum pdb_disk_file file)
{
    struct stat status;
    return stat(name_of(journal.path, file), &status) == 0 ? status.st_ino : 0;
}

static void add_entry(struct entry entry)
{
    for (enum pdb_disk_file file = 0; file < PDB_DISK_FILES; file++)
        entry.names[file] = file_named(file);
    assert_ok(pdb_str_copy(journal.arena, entry.bytes, &entry.bytes));
    assert_ok(PDB_VEC_PUSH(journal.arena, &journal.entries, entry));
}

static void record(int descriptor, enum action action, off64_t offset, struct pdb_str bytes)
{
    struct stat status;
    if (!journal.arena || (action == SYNC && journal.ignores_syncs) || fstat(descriptor, &status) != 0)
        return;
    int kept = errno;
    if (action == SYNC && S_ISDIR(status.st_mode))
        action = SYNC_FOLDER;
    add_entry((struct entry){.action = action, .file = status.st_ino, .offset = (size_t)offset, .bytes = bytes});
    errno = kept;
}

/* The program's own definitions come before the C library's, for SQLite too. */

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    return pdb_fault_strikes(PDB_SITE_READ) ? -1 : syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    bool fails = pdb_fault_strikes(PDB_SITE_WRITE);
    size_t done = fails ? n / 2 : n; /* A write that fails may have begun. */
    record(fd, WRITE, offset, (struct pdb_str){buf, done});
    ssize_t result = syscall(SYS_pwrite64, fd, buf, done, offset);
    return fails ? -1 : result;
}

int ftruncate64(int fd, off64_t length)
{
    if (pdb_fault_strikes(PDB_SITE_TRUNCATE))
        return -1;
    record(fd, TRUNCATE, length, PDB_STR(""));
    return (int)syscall(SYS_ftruncate, fd, length);
}

int fsync(int fd)
{
    bool fails = pdb_fault_strikes(PDB_SITE_SYNC);
    record(fd, fails ? FAILED_SYNC : SYNC, 0, PDB_STR(""));
    return fails ? -1 : 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

struct pdb_image pdb_image_load(struct pdb_arena *arena, const char *path)
{
    struct pdb_image image = {0};
    for (enum pdb_disk_file file = 0; file < PDB_DISK_FILES; file++) {
        int descriptor = open(name_of(path, file), O_RDONLY);
        if (descriptor < 0)
            continue;
        size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
        char *bytes;
        assert_ok(pdb_arena_alloc_raw(arena, size, 1, &bytes));
        assert_int_equal(pread(descriptor, bytes, size, 0), size);
        close(descriptor);
        image.files[file] = (struct pdb_str){bytes, size};
    }
    return image;
}

void pdb_image_save(const struct pdb_image *image, const char *path)
{
    for (enum pdb_disk_file file = 0; file < PDB_DISK_FILES; file++) {
        struct pdb_str bytes = image->files[file];
        unlink(name_of(path, file));
        if (!bytes.data)
            continue;
        int descriptor = open(name_of(path, file), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
        assert_int_equal(write(descriptor, bytes.data, bytes.len), bytes.len);
        close(descriptor);
    }
}

uint64_t pdb_image_hash(const struct pdb_image *image)
{
    uint64_t hash = 0;
    for (enum pdb_disk_file file = 0; file < PDB_DISK_FILES; file++)
        hash = image->files[file].data ? pdb_hash_str(hash, image->files[file]) : pdb_hash_int(hash, file);
    return hash;
}

void pdb_disk_record(struct pdb_arena *arena, const char *path, const struct pdb_image *image)
{
    journal = (struct journal){.arena = arena, .path = path};
    for (enum pdb_disk_file file = 0; file < PDB_DISK_FILES; file++) {
        add_entry((struct entry){.action = WRITE, .file = file_named(file), .bytes = image->files[file]});
        add_entry((struct entry){.action = SYNC, .file = file_named(file)});
    }
    add_entry((struct entry){.action = SYNC_FOLDER});
    journal.start = journal.entries.len;
}

void pdb_disk_ignore_syncs(void)
{
    journal.ignores_syncs = true;
}

void pdb_disk_stop(void)
{
    journal.arena = NULL;
}

size_t pdb_disk_moment(void)
{
    return journal.entries.len - journal.start;
}

struct cut {
    struct pdb_arena *arena;
    const struct entry *end; /* Of the entries that came before it. */
    enum pdb_fate fate;
    unsigned seed;
};

typedef PDB_VEC(char) content;

static bool is_spared(struct cut *cut)
{
    return cut->fate == PDB_FATE_KEPT || (cut->fate != PDB_FATE_DROPPED && rand_r(&cut->seed) % 2);
}

static bool is_durable(const struct cut *cut, const struct entry *change)
{
    for (const struct entry *later = change + 1; later < cut->end; later++)
        if (later->file == change->file && (later->action == SYNC || later->action == FAILED_SYNC))
            return later->action == SYNC;
    return false;
}

static void replay_write(struct cut *cut, const struct entry *change, content *file)
{
    bool is_safe = is_durable(cut, change);
    size_t end = change->offset + change->bytes.len;
    for (size_t from = change->offset, to; from < end; from = to) {
        to = cut->fate == PDB_FATE_TORN ? PDB_MIN(end, from - from % SECTOR_SIZE + SECTOR_SIZE) : end;
        if (!is_safe && !is_spared(cut))
            continue;
        assert_ok(PDB_VEC_RESIZE(cut->arena, file, PDB_MAX(file->len, to)));
        memcpy(file->items + from, change->bytes.data + (from - change->offset), to - from);
    }
}

static struct pdb_str replay_file(struct cut *cut, ino_t id)
{
    content file = {0};
    for (const struct entry *change = journal.entries.items; change < cut->end; change++) {
        if (change->file == id && change->action == WRITE)
            replay_write(cut, change, &file);
        if (change->file == id && change->action == TRUNCATE && (is_durable(cut, change) || is_spared(cut)))
            assert_ok(PDB_VEC_RESIZE(cut->arena, &file, change->offset));
    }
    return file.len ? (struct pdb_str){file.items, file.len} : PDB_STR("");
}

struct pdb_image pdb_disk_cut_power(struct pdb_arena *arena, size_t moment, enum pdb_fate fate, unsigned seed)
{
    struct cut cut = {arena, journal.entries.items + journal.start + moment, fate, seed};
    const struct entry *synced = cut.end - 1;
    while (synced->action != SYNC_FOLDER)
        synced--;
    struct pdb_image image = {0};
    /* The log's index is mapped, never synced, and made anew by whoever comes first. */
    for (enum pdb_disk_file file = 0; file < PDB_DISK_LOG_INDEX; file++) {
        ino_t id = (is_spared(&cut) ? cut.end - 1 : synced)->names[file];
        if (id)
            image.files[file] = replay_file(&cut, id);
    }
    return image;
}
