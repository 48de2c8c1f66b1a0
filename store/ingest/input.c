/* Brings the bytes of an input into memory. Nothing here writes to the file system. */
#include "store/ingest/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/time.h"
#include "store/ingest/format.h"

enum {
    PIPE_STEP = 64 << 10,
    /* A mapping costs nothing for the parts that nobody reads, but a copy cannot shrink under its reader. So a lone
     * file is mapped only if it is large, and a folder's members, most of which no reader wants, much sooner. */
    MAP_FILES_FROM = 16 << 20,
    MAP_MEMBERS_FROM = 64 << 10,
};

struct mapped {
    void *start;
    size_t size;
};

static void unmap(void *object)
{
    const struct mapped *mapped = object;
    munmap(mapped->start, mapped->size);
}

static void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static struct pdb_error *map_bytes(struct pdb_arena *arena, int descriptor, size_t size, struct pdb_str *out)
{
    struct mapped *mapped;
    PDB_TRY(PDB_NEW(arena, 1, &mapped));
    *mapped = (struct mapped){mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0), size};
    if (mapped->start == MAP_FAILED)
        return pdb_error_system(errno, "cannot map it");
    *out = (struct pdb_str){mapped->start, size};
    return pdb_arena_defer(arena, unmap, mapped);
}

static struct pdb_error *copy_bytes(struct pdb_arena *arena, int descriptor, size_t expected, size_t max_size,
                                    struct pdb_str *out)
{
    PDB_VEC(char) bytes = {0};
    while (expected <= max_size && bytes.len <= max_size) {
        if (bytes.len == bytes.cap) /* One byte to spare, so that seeing the end needs no growth. */
            PDB_TRY(PDB_VEC_RESERVE(arena, &bytes, bytes.len < expected ? expected + 1 : (size_t)PIPE_STEP));
        ssize_t count = read(descriptor, bytes.items + bytes.len, bytes.cap - bytes.len);
        if (count < 0)
            return errno == EINTR ? pdb_error_new(PDB_CANCELLED, "interrupted")
                                  : pdb_error_system(errno, "cannot read");
        if (count == 0) {
            bytes.items[bytes.len] = '\0';
            *out = (struct pdb_str){bytes.items, bytes.len};
            return NULL;
        }
        bytes.len += (size_t)count;
    }
    return pdb_error_new(PDB_TOO_LARGE, "larger than the limit of %zu bytes", max_size);
}

static int64_t modification_time(const struct stat *status)
{
    int64_t time;
    if (__builtin_mul_overflow(status->st_mtim.tv_sec, PDB_SECOND, &time) ||
        __builtin_add_overflow(time, status->st_mtim.tv_nsec, &time))
        return 0;
    return time;
}

static struct pdb_error *load(struct pdb_arena *arena, const char *path, size_t max_copy, size_t map_from,
                              struct pdb_file *out)
{
    bool is_stdin = strcmp(path, "-") == 0;
    PDB_SCOPED(close_descriptor)
    int descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return pdb_error_system(errno, "%s", path);

    *out = (struct pdb_file){0};
    PDB_TRY(pdb_str_copy(arena, pdb_str_of(path), &out->name));
    size_t size = 0;
    if (S_ISREG(status.st_mode)) {
        size = (size_t)status.st_size;
        out->modified = modification_time(&status);
    }
    if (size >= map_from && !is_stdin)
        return pdb_error_wrap(map_bytes(arena, descriptor, size, &out->bytes), "%s", path);
    return pdb_error_wrap(copy_bytes(arena, descriptor, size, max_copy, &out->bytes), "%s", path);
}

struct pdb_error *pdb_file_read(struct pdb_arena *arena, const char *path, size_t max_size, struct pdb_file *out)
{
    return load(arena, path, max_size, SIZE_MAX, out);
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

static struct pdb_error *open_file(struct pdb_arena *arena, const struct pdb_found *found, size_t map_from,
                                   struct pdb_file *out)
{
    if (found->upload)
        *out = *found->upload;
    else if (found->is_special)
        *out = (struct pdb_file){.name = found->path};
    else
        return load(arena, found->path.data, PDB_MAX_INPUT_SIZE, map_from, out);
    return NULL;
}

static bool is_wanted(struct pdb_str member)
{
    for (const struct pdb_format *const *format = pdb_formats; *format; format++)
        if ((*format)->marker_files && (!(*format)->wants_member || (*format)->wants_member(member)))
            return true;
    return false;
}

/* The folder's time is that of its newest member: an upload has no other, and a copy often keeps only these. */
static struct pdb_error *open_folder(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                     struct pdb_input *out)
{
    pdb_found_list members = {0};
    PDB_TRY(pdb_input_find_members(arena, origin, path, &members));
    out->file.name = path;
    for (size_t i = 0; i < members.len; i++) {
        if (members.items[i].is_special || !is_wanted(members.items[i].below))
            continue;
        struct pdb_file member = {0};
        PDB_TRY(open_file(arena, &members.items[i], MAP_MEMBERS_FROM, &member));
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
    return open_file(arena, found, MAP_FILES_FROM, &out->file);
}
