#include "query/listing/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "store/ingest/decode/text.h"

/* The size is taken first and not read past: files under /proc claim to be empty, and some never end. */
struct pdb_error *pdb_source_read(struct pdb_arena *arena, const char *path, struct pdb_str *out)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return pdb_error_system(errno, "open %s", path);
    if (!S_ISREG(status.st_mode))
        return pdb_error_new(PDB_UNSUPPORTED, "%s is not a regular file", path);
    if (status.st_size > PDB_MAX_SOURCE_SIZE)
        return pdb_error_new(PDB_TOO_LARGE, "%s is too large for a source file: the limit is %d MiB", path,
                             PDB_MAX_SOURCE_SIZE >> 20);
    PDB_SCOPED(pdb_descriptor_close) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return pdb_error_system(errno, "open %s", path);

    size_t size = (size_t)status.st_size, len = 0;
    char *bytes;
    PDB_TRY(pdb_arena_alloc_raw(arena, size, 1, &bytes));
    for (ssize_t got = 1; got > 0 && len < size; len += (size_t)got) {
        got = read(descriptor, bytes + len, size - len);
        if (got < 0)
            return pdb_error_system(errno, "read %s", path);
    }
    *out = (struct pdb_str){bytes, len};
    return NULL;
}

struct pdb_error *pdb_source_clean(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_str *out)
{
    /* Bytes that only start like UTF-16 stay as they are. */
    struct pdb_error *err = pdb_text_decode(arena, bytes, out);
    if (err && pdb_error_code(err) != PDB_MALFORMED)
        return err;
    if (err)
        *out = bytes;
    pdb_error_free(err);
    if (!pdb_str_contains(*out, PDB_STR("\r\n")))
        return NULL;
    char *clean;
    size_t len = 0;
    PDB_TRY(pdb_arena_alloc_raw(arena, out->len, 1, &clean));
    for (size_t i = 0; i < out->len; i++)
        if (out->data[i] != '\r' || i + 1 == out->len || out->data[i + 1] != '\n')
            clean[len++] = out->data[i];
    *out = (struct pdb_str){clean, len};
    return NULL;
}

struct pdb_error *pdb_source_text_new(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_source_text **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    PDB_TRY(pdb_source_clean(arena, bytes, &(*out)->bytes));
    for (struct pdb_str rest = (*out)->bytes, line; pdb_str_split(&rest, '\n', &line);)
        PDB_TRY(PDB_VEC_PUSH(arena, &(*out)->lines, line));
    return NULL;
}
