#include "store/ingest/bgv/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "store/ingest/decode/gzip.h"
#include "store/ingest/format.h"
#include "store/ingest/peek.h"

enum {
    PIECE_SIZE = 64 << 10,
    HEAD_SIZE = 8,        /* Enough to know a dump by. */
    LARGE_FILE = 1 << 20, /* From here on, a look at a file's head costs nothing next to reading it. */
};

struct file_source {
    int fd;                /* -1 if the file is in memory. */
    char *buffer;          /* For a file on disk. */
    struct pdb_str unread; /* Of the bytes in memory, or in the buffer. */
    bool is_gzip, is_inside_member;
    z_stream gzip;
};

static void close_source(void *object)
{
    struct file_source *source = object;
    if (source->is_gzip)
        inflateEnd(&source->gzip);
    if (source->fd >= 0)
        close(source->fd);
}

/** Leaves `unread` empty only at the end of the file. */
static struct pdb_error *refill(struct file_source *source)
{
    if (source->unread.len || source->fd < 0)
        return NULL;
    ssize_t length = TEMP_FAILURE_RETRY(read(source->fd, source->buffer, PIECE_SIZE));
    if (length < 0)
        return pdb_error_system(errno, "cannot read");
    source->unread = (struct pdb_str){source->buffer, (size_t)length};
    return NULL;
}

static struct pdb_error *read_plain(void *self, char *buffer, size_t size, size_t *length)
{
    struct file_source *source = self;
    PDB_TRY(refill(source));
    *length = PDB_MIN(size, source->unread.len);
    if (*length)
        memcpy(buffer, source->unread.data, *length);
    source->unread = pdb_str_slice(source->unread, *length, source->unread.len);
    return NULL;
}

static struct pdb_error *read_gzip(void *self, char *buffer, size_t size, size_t *length)
{
    struct file_source *source = self;
    z_stream *gzip = &source->gzip;
    for (*length = 0; *length == 0;) {
        PDB_TRY(refill(source));
        if (!source->is_inside_member && source->unread.len && source->unread.data[0] == 0) {
            source->unread = pdb_str_slice(source->unread, 1, source->unread.len); /* Padding, as gzip allows. */
            continue;
        }
        if (!source->is_inside_member && source->unread.len == 0)
            break;
        size_t offered = PDB_MIN(source->unread.len, (size_t)PIECE_SIZE);
        gzip->next_in = (const Bytef *)source->unread.data;
        gzip->avail_in = (uInt)offered;
        gzip->next_out = (Bytef *)buffer;
        gzip->avail_out = (uInt)size;
        int status = inflate(gzip, Z_NO_FLUSH);
        source->unread = pdb_str_slice(source->unread, offered - gzip->avail_in, source->unread.len);
        *length = size - gzip->avail_out;
        source->is_inside_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(gzip);
        else if (status == Z_MEM_ERROR)
            return pdb_error_no_memory();
        else if (status == Z_BUF_ERROR)
            break;                               /* The file is cut. */
        else if (status != Z_OK && *length == 0) /* What came before the damage goes first; zlib then fails again. */
            return pdb_error_new(PDB_MALFORMED, "damaged gzip data: %s", gzip->msg ? gzip->msg : "unknown cause");
    }
    return NULL;
}

static bool is_cut(void *self)
{
    return ((struct file_source *)self)->is_inside_member;
}

static bool is_left_on_disk(const struct pdb_file *file)
{
    return file->name.data && !file->bytes.data && file->bytes.len;
}

struct pdb_error *pdb_bgv_source_of(struct pdb_arena *arena, const struct pdb_file *file, struct pdb_bgv_source *out)
{
    struct file_source *source;
    PDB_TRY(PDB_NEW(arena, 1, &source));
    *source = (struct file_source){.fd = -1, .unread = file->bytes};
    PDB_TRY(pdb_arena_defer(arena, close_source, source));
    if (is_left_on_disk(file)) {
        source->fd = open(file->name.data, O_RDONLY | O_CLOEXEC);
        if (source->fd < 0)
            return pdb_error_system(errno, "cannot open");
        source->unread = (struct pdb_str){0};
        PDB_TRY(PDB_NEW(arena, PIECE_SIZE, &source->buffer));
        PDB_TRY(refill(source));
    }
    if (pdb_is_gzip(source->unread)) {
        if (inflateInit2(&source->gzip, 16 + MAX_WBITS) != Z_OK)
            return pdb_error_no_memory();
        source->is_gzip = true;
    }
    *out = (struct pdb_bgv_source){.read = source->is_gzip ? read_gzip : read_plain, .is_cut = is_cut, .self = source};
    return NULL;
}

/** A dump has a header, or starts with a group or a graph that defines string 0. */
static bool starts_dump(struct pdb_str head)
{
    if (pdb_str_starts_with(head, PDB_STR("BIGV"))) /* In text that starts so, two printable bytes would follow. */
        return head.len < 6 || (uint8_t)head.data[4] < ' ' || (uint8_t)head.data[5] < ' ';
    return head.len && (uint8_t)head.data[0] <= 1 &&
           pdb_str_starts_with(pdb_str_slice(head, 1, head.len), PDB_STR("\0\0\0\1\0\0"));
}

static bool holds_dump(const struct pdb_file *file)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_bgv_source source;
    char head[HEAD_SIZE];
    size_t filled = 0;
    /* A file that cannot be read is left to the caller, who meets the same error. */
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_bgv_source_of(&arena, file, &source);
    for (size_t length = 1; !err && length && filled < sizeof head; filled += err ? 0 : length)
        err = source.read(source.self, head + filled, sizeof head - filled, &length);
    return starts_dump((struct pdb_str){head, filled});
}

bool pdb_bgv_recognize(struct pdb_str bytes)
{
    return holds_dump(&(struct pdb_file){.bytes = bytes});
}

bool pdb_bgv_leave_on_disk(const struct pdb_found *found, struct pdb_input *out)
{
    struct stat status;
    if (found->upload || pdb_found_size(found) < LARGE_FILE || stat(found->path.data, &status) != 0)
        return false;
    *out = (struct pdb_input){
        .file = {.name = found->path, .bytes.len = (size_t)status.st_size, .modified = pdb_modification_time(&status)}};
    return holds_dump(&out->file);
}

struct pdb_error *pdb_bgv_open(struct pdb_arena *arena, struct pdb_origin origin, const struct pdb_found *found,
                               struct pdb_input *out, bool *is_dump)
{
    *is_dump = pdb_bgv_leave_on_disk(found, out);
    if (*is_dump || (!found->upload && pdb_found_size(found) >= LARGE_FILE))
        return NULL;
    PDB_TRY(pdb_input_open(arena, origin, found, out));
    *is_dump = !out->is_folder && holds_dump(&out->file);
    return NULL;
}

static enum pdb_likeness detect(const struct pdb_input *input)
{
    return starts_dump(input->file.bytes) ? PDB_CERTAIN : PDB_UNLIKE;
}

const struct pdb_format pdb_bgv_format = {
    .name = "bgv",
    .detect = detect,
};
