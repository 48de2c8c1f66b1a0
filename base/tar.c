#include "base/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/interner.h"
#include "base/library.h"
#include "base/time.h"

// clang-format off
#define FUNCTIONS(X) \
    X(archive_entry_filetype) X(archive_entry_free) X(archive_entry_hardlink) X(archive_entry_mtime) \
    X(archive_entry_mtime_nsec) X(archive_entry_new) X(archive_entry_pathname) X(archive_entry_set_mode) \
    X(archive_entry_set_mtime) X(archive_entry_set_pathname) X(archive_entry_set_size) X(archive_entry_size) \
    X(archive_error_string) X(archive_free) X(archive_read_data_block) X(archive_read_new) \
    X(archive_read_next_header) X(archive_read_open_memory) X(archive_read_support_format_tar) \
    X(archive_write_close) X(archive_write_data) X(archive_write_header) X(archive_write_new) \
    X(archive_write_open_memory) X(archive_write_set_bytes_per_block) X(archive_write_set_format_pax)
// clang-format on
PDB_LIBRARY(libarchive, "libarchive.so.13", "libarchive13", FUNCTIONS);

enum { MARK_OFFSET = 257, MAX_FILES = 100000 };

static void release_archive(struct archive **archive)
{
    if (*archive)
        libarchive.archive_free(*archive);
}

static void release_entry(struct archive_entry **entry)
{
    if (*entry)
        libarchive.archive_entry_free(*entry);
}

/* A warning says that a name is not in the locale's character set; its bytes are kept all the same. */
static struct pdb_error *check(struct archive *archive, int status)
{
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        return NULL;
    const char *cause = libarchive.archive_error_string(archive);
    return pdb_error_new(PDB_MALFORMED, "tar archive: %s", cause ? cause : "damaged or cut short");
}

bool pdb_tar_detect(struct pdb_str bytes)
{
    struct pdb_str mark = pdb_str_slice(bytes, MARK_OFFSET, PDB_TAR_BLOCK_SIZE);
    return pdb_str_starts_with(mark, PDB_STR("ustar\0")) || pdb_str_starts_with(mark, PDB_STR("ustar  \0"));
}

struct reader {
    struct pdb_arena *arena;
    struct archive *archive;
    struct pdb_str bytes;
    struct pdb_str_interner names;
    pdb_strs contents; /* By name, for hard links. */
};

/* An archive in memory gives each whole file as one block, in place. */
static struct pdb_error *read_content(struct reader *reader, struct archive_entry *entry, struct pdb_str *out)
{
    const char *link = libarchive.archive_entry_hardlink(entry);
    if (link) {
        pdb_id original = pdb_find_str(&reader->names, pdb_str_of(link));
        if (original >= reader->contents.len)
            return pdb_error_new(PDB_MALFORMED, "a link to %s, which the tar archive lacks", link);
        *out = reader->contents.items[original];
        return NULL;
    }
    la_int64_t size = libarchive.archive_entry_size(entry), offset;
    if (size == 0)
        return NULL;
    const void *block = NULL;
    PDB_TRY(check(reader->archive, libarchive.archive_read_data_block(reader->archive, &block, &out->len, &offset)));
    out->data = block;
    bool is_in_place = (uintptr_t)block - (uintptr_t)reader->bytes.data < reader->bytes.len;
    if (out->len != (uint64_t)size || !is_in_place)
        return pdb_error_new(PDB_MALFORMED, "cut short or sparse in the tar archive");
    return NULL;
}

static struct pdb_error *read_member(struct reader *reader, struct archive_entry *entry, struct pdb_tar_member *out)
{
    PDB_TRY(pdb_str_copy(reader->arena, pdb_str_of(libarchive.archive_entry_pathname(entry)), &out->name));
    if (out->name.len == 0)
        return pdb_error_new(PDB_MALFORMED, "tar archive: a member has no name");
    PDB_TRY(pdb_error_wrap(read_content(reader, entry, &out->bytes), "%s", out->name.data));
    if (__builtin_mul_overflow(libarchive.archive_entry_mtime(entry), PDB_SECOND, &out->modified) ||
        __builtin_add_overflow(out->modified, libarchive.archive_entry_mtime_nsec(entry), &out->modified))
        out->modified = 0;

    pdb_id id;
    PDB_TRY(pdb_intern_str(reader->arena, &reader->names, out->name, &id));
    return id == reader->contents.len ? PDB_VEC_PUSH(reader->arena, &reader->contents, out->bytes) : NULL;
}

struct pdb_error *pdb_tar_read(struct pdb_arena *arena, struct pdb_str archive, pdb_tar_members *members,
                               size_t *skipped)
{
    PDB_TRY(PDB_LIBRARY_LOAD(libarchive));
    PDB_SCOPED(release_archive) struct archive *handle = libarchive.archive_read_new();
    if (!handle)
        return pdb_error_no_memory();
    PDB_TRY(check(handle, libarchive.archive_read_support_format_tar(handle)));
    PDB_TRY(check(handle, libarchive.archive_read_open_memory(handle, archive.data, archive.len)));

    struct reader reader = {.arena = arena, .archive = handle, .bytes = archive};
    struct archive_entry *entry;
    for (int status; (status = libarchive.archive_read_next_header(handle, &entry)) != ARCHIVE_EOF;) {
        PDB_TRY(check(handle, status));
        mode_t type = libarchive.archive_entry_filetype(entry);
        if (type != AE_IFREG && !libarchive.archive_entry_hardlink(entry)) {
            *skipped += type != AE_IFDIR;
            continue;
        }
        if (members->len == MAX_FILES)
            return pdb_error_new(PDB_TOO_LARGE, "the tar archive is past the limit of %d files", MAX_FILES);
        struct pdb_tar_member member = {0};
        PDB_TRY(read_member(&reader, entry, &member));
        PDB_TRY(PDB_VEC_PUSH(arena, members, member));
    }
    return NULL;
}

static struct pdb_error *write_member(struct archive *archive, const struct pdb_tar_member *member)
{
    PDB_SCOPED(release_entry) struct archive_entry *entry = libarchive.archive_entry_new();
    if (!entry)
        return pdb_error_no_memory();
    libarchive.archive_entry_set_pathname(entry, member->name.data);
    libarchive.archive_entry_set_mode(entry, AE_IFREG | 0644);
    libarchive.archive_entry_set_size(entry, (la_int64_t)member->bytes.len);
    libarchive.archive_entry_set_mtime(entry, member->modified / PDB_SECOND, member->modified % PDB_SECOND);
    PDB_TRY(check(archive, libarchive.archive_write_header(archive, entry)));
    if (member->bytes.len == 0)
        return NULL;
    la_ssize_t written = libarchive.archive_write_data(archive, member->bytes.data, member->bytes.len);
    return check(archive, (size_t)written == member->bytes.len ? ARCHIVE_OK : ARCHIVE_FATAL);
}

struct pdb_error *pdb_tar_write(struct pdb_arena *arena, const pdb_tar_members *members, struct pdb_str *archive)
{
    /* Two blocks end the archive. A member has two headers, extended attributes with its name, and padding. */
    size_t room = 2 * PDB_TAR_BLOCK_SIZE;
    for (size_t i = 0; i < members->len; i++)
        room += 5 * PDB_TAR_BLOCK_SIZE + members->items[i].name.len + members->items[i].bytes.len;
    char *buffer;
    PDB_TRY(pdb_arena_alloc_raw(arena, room, 1, &buffer));
    *archive = (struct pdb_str){buffer, 0};

    PDB_TRY(PDB_LIBRARY_LOAD(libarchive));
    PDB_SCOPED(release_archive) struct archive *handle = libarchive.archive_write_new();
    if (!handle)
        return pdb_error_no_memory();
    PDB_TRY(check(handle, libarchive.archive_write_set_format_pax(handle)));
    PDB_TRY(check(handle, libarchive.archive_write_set_bytes_per_block(handle, 0)));
    PDB_TRY(check(handle, libarchive.archive_write_open_memory(handle, buffer, room, &archive->len)));
    for (size_t i = 0; i < members->len; i++)
        PDB_TRY(write_member(handle, &members->items[i]));
    return check(handle, libarchive.archive_write_close(handle));
}
