/* Brings the bytes of an input into memory. Nothing here writes to the file system.
 *
 * Files are copied and never mapped: a mapping changes under its reader when the file is rewritten, and raises SIGBUS
 * when the file is cut. Every byte is hashed anyway, so a mapping would be no smaller. */
#include "store/ingest/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/time.h"
#include "store/ingest/format.h"
#include "store/ingest/peek.h"

enum { PIPE_STEP = 64 << 10, PREFETCHED_SIZE = 1 << 20 };

static struct pdb_error *refuse_size(size_t max_size)
{
    return pdb_error_new(PDB_TOO_LARGE, "too large: past the limit of %zu MiB", max_size >> 20);
}

/* Stops at the end, or one byte past max_size. */
static struct pdb_error *copy_bytes(struct pdb_arena *arena, int descriptor, size_t expected, size_t max_size,
                                    struct pdb_str *out)
{
    char *bytes = NULL;
    for (size_t length = 0, room = 0; length <= max_size;) {
        if (length == room) { /* One byte to spare, so that seeing the end needs no growth. */
            room = PDB_MIN(length < expected ? expected : 2 * length + PIPE_STEP, max_size) + 1;
            PDB_TRY(pdb_arena_grow(arena, &bytes, length, room));
        }
        ssize_t count = read(descriptor, bytes + length, room - length);
        if (count < 0)
            return errno == EINTR ? pdb_error_new(PDB_CANCELLED, "interrupted")
                                  : pdb_error_system(errno, "cannot read");
        if (count == 0) {
            bytes[length] = '\0';
            *out = (struct pdb_str){bytes, length};
            return NULL;
        }
        length += (size_t)count;
    }
    return refuse_size(max_size);
}

/* The start of a text would pass for all of it. A file may also be short of its size because it is one of the
 * kernel's, or standard input that was partly read; its size then stays as it was. */
static struct pdb_error *check_whole(int descriptor, const struct stat *before, size_t length)
{
    struct stat after;
    if (length >= (size_t)before->st_size || fstat(descriptor, &after) != 0 ||
        (after.st_size == before->st_size && memcmp(&after.st_ctim, &before->st_ctim, sizeof after.st_ctim) == 0))
        return NULL;
    return pdb_error_new(PDB_IO, "the file was cut short while it was being read: it gave %zu of %zu bytes", length,
                         (size_t)before->st_size);
}

int64_t pdb_modification_time(const struct stat *status)
{
    int64_t time;
    if (__builtin_mul_overflow(status->st_mtim.tv_sec, PDB_SECOND, &time) ||
        __builtin_add_overflow(time, status->st_mtim.tv_nsec, &time))
        return 0;
    return time;
}

static struct pdb_error *load(struct pdb_arena *arena, int descriptor, const struct stat *status, size_t max_size,
                              struct pdb_file *out)
{
    if (!S_ISREG(status->st_mode))
        return copy_bytes(arena, descriptor, 0, max_size, &out->bytes);
    if ((size_t)status->st_size > max_size)
        return refuse_size(max_size);
    out->modified = pdb_modification_time(status);
    PDB_TRY(copy_bytes(arena, descriptor, (size_t)status->st_size, max_size, &out->bytes));
    return check_whole(descriptor, status, out->bytes.len);
}

struct pdb_error *pdb_file_read(struct pdb_arena *arena, const char *path, size_t max_size, struct pdb_file *out)
{
    PDB_SCOPED(pdb_descriptor_close)
    int descriptor =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return pdb_error_system(errno, "%s", path);
    *out = (struct pdb_file){0};
    PDB_TRY(pdb_str_copy(arena, pdb_str_of(path), &out->name));
    return pdb_error_wrap(load(arena, descriptor, &status, max_size, out), "%s", path);
}

const struct pdb_file *pdb_input_member(const struct pdb_input *input, struct pdb_str name)
{
    size_t low = 0, high = input->members.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = pdb_str_compare(input->members.items[middle].name, name);
        if (order == 0)
            return &input->members.items[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

size_t pdb_found_size(const struct pdb_found *found)
{
    struct stat status;
    if (found->upload)
        return found->upload->bytes.len;
    bool is_file = !found->is_special && !found->is_folder && !pdb_str_is(found->path, "-") &&
                   stat(found->path.data, &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? (size_t)status.st_size : 0;
}

void pdb_found_prefetch(const struct pdb_found *found)
{
    if (found->upload || pdb_found_size(found) == 0) /* Opening a pipe would wake its writer. */
        return;
    PDB_SCOPED(pdb_descriptor_close) int descriptor = open(found->path.data, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor >= 0)
        posix_fadvise(descriptor, 0, PREFETCHED_SIZE, POSIX_FADV_WILLNEED);
}

struct pdb_error *pdb_found_start(struct pdb_arena *arena, const struct pdb_found *found, size_t size,
                                  struct pdb_file *out)
{
    char *bytes;
    PDB_TRY(pdb_arena_alloc_raw(arena, size, 1, &bytes));
    PDB_SCOPED(pdb_descriptor_close) int descriptor = open(found->path.data, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, bytes, size);
    if (length < 0)
        return pdb_error_system(errno, "%s", found->path.data);
    *out = (struct pdb_file){.name = found->path, .bytes = {bytes, (size_t)length}};
    return NULL;
}

static struct pdb_error *open_file(struct pdb_arena *arena, const struct pdb_found *found, struct pdb_file *out)
{
    if (found->upload)
        *out = *found->upload;
    else if (found->is_special)
        *out = (struct pdb_file){.name = found->path};
    else
        return pdb_file_read(arena, found->path.data, PDB_MAX_INPUT_SIZE, out);
    return NULL;
}

static bool is_wanted(struct pdb_str member)
{
    for (const struct pdb_format *const *format = pdb_formats; *format; format++)
        if ((*format)->marker_files && (!(*format)->wants_member || (*format)->wants_member(member)))
            return true;
    return false;
}

/* Together they are one input, and are held to its limit before any is read. */
static struct pdb_error *keep_wanted(pdb_found_list *members)
{
    size_t kept = 0, size = 0;
    for (size_t i = 0; i < members->len; i++) {
        const struct pdb_found *member = &members->items[i];
        if (member->is_special || !is_wanted(member->below))
            continue;
        size += pdb_found_size(member);
        if (size > PDB_MAX_INPUT_SIZE)
            return refuse_size(PDB_MAX_INPUT_SIZE);
        members->items[kept++] = *member;
    }
    members->len = kept;
    return NULL;
}

/* The folder's time is that of its newest member: an upload has no other, and a copy often keeps only these. */
static struct pdb_error *open_folder(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                     struct pdb_input *out)
{
    pdb_found_list members = {0};
    PDB_TRY(pdb_input_find_members(arena, origin, path, &members));
    PDB_TRY(pdb_error_wrap(keep_wanted(&members), "%s", path.data));
    out->file.name = path;
    for (size_t i = 0; i < members.len; i++) {
        struct pdb_file member = {0};
        PDB_TRY(open_file(arena, &members.items[i], &member));
        member.name = members.items[i].below;
        out->file.modified = PDB_MAX(out->file.modified, member.modified);
        PDB_TRY(PDB_VEC_PUSH(arena, &out->members, member));
    }
    return NULL;
}

struct pdb_error *pdb_input_open(struct pdb_arena *arena, struct pdb_origin origin, const struct pdb_found *found,
                                 struct pdb_input *out)
{
    *out = (struct pdb_input){.is_folder = found->is_folder};
    if (found->is_folder)
        return open_folder(arena, origin, found->path, out);
    return open_file(arena, found, &out->file);
}
