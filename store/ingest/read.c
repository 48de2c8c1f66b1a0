/* From an input's bytes to a finished profile: unpack, decode, detect the format, and run its reader. */
#include <stdarg.h>
#include <stdio.h>

#include "store/ingest/decode/gzip.h"
#include "store/ingest/decode/text.h"
#include "store/ingest/format.h"
#include "store/ingest/peek.h"

enum {
    MAX_GZIP_LAYERS = 2, /* A proxy or a backup may pack a packed file again. */
    GLIMPSE_SIZE = 16 << 10,
    LARGE_FILE = 16 << 20,
    START_SIZE = 4 << 20, /* As much as detection looks at, except in JSON. */
};

/* Files that may well have profiles inside. */
static const struct {
    size_t offset;
    const char *magic, *name;
} archives[] = {
    {0, "PK\3\4", "a zip archive"}, {257, "ustar", "a tar archive"}, {0, "\x28\xb5\x2f\xfd", "zstd data"},
    {0, "\xfd\x37zXZ", "xz data"},  {4, "1AY&SY", "bzip2 data"},     {0, "\x04\x22\x4d\x18", "lz4 data"},
};

struct pdb_error *pdb_reading_warn(struct pdb_reading *reading, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct pdb_str warning;
    PDB_TRY(pdb_str_copy(reading->arena, pdb_str_of(text), &warning));
    return PDB_VEC_PUSH(reading->arena, &reading->warnings, warning);
}

/* The surest format, among the forms of `named` if that is set. It is then also the answer if none fits. */
static const struct pdb_format *detect(const struct pdb_input *input, const struct pdb_format *named, bool is_text)
{
    const struct pdb_format *best = NULL;
    enum pdb_likeness surest = PDB_UNLIKE;
    for (const struct pdb_format *const *row = pdb_formats; *row && surest != PDB_CERTAIN; row++) {
        const struct pdb_format *format = *row;
        if ((named && strcmp(format->name, named->name) != 0) || (is_text && !format->is_text) ||
            (input->is_folder && !format->marker_files))
            continue;
        enum pdb_likeness likeness = format->detect(input);
        if (likeness > surest) {
            surest = likeness;
            best = format;
        }
    }
    return best ? best : named;
}

/* Tells a large archive of something else, which a folder may hold, from a profile that could not be unpacked. */
static bool starts_foreign(struct pdb_input input)
{
    char glimpse[GLIMPSE_SIZE];
    input.file.bytes = (struct pdb_str){glimpse, pdb_gunzip_start(input.file.bytes, glimpse, sizeof glimpse)};
    return input.file.bytes.len == sizeof glimpse && glimpse[0] != '\0' && glimpse[0] != '{' &&
           !pdb_text_has_mark(input.file.bytes) && !detect(&input, NULL, false);
}

static struct pdb_error *unpack(struct pdb_reading *reading)
{
    struct pdb_str *bytes = &reading->input.file.bytes;
    for (int layer = 0; layer < MAX_GZIP_LAYERS && pdb_is_gzip(*bytes); layer++) {
        struct pdb_str unpacked;
        struct pdb_error *err = pdb_gunzip(reading->arena, *bytes, PDB_MAX_INPUT_SIZE, &unpacked);
        if (err) {
            reading->is_foreign = starts_foreign(reading->input);
            return err;
        }
        *bytes = unpacked;
    }
    reading->is_foreign = pdb_is_gzip(*bytes);
    return reading->is_foreign ? pdb_error_new(PDB_TOO_LARGE, "the data is gzipped more than %d times", MAX_GZIP_LAYERS)
                               : NULL;
}

static struct pdb_error *refuse_foreign(struct pdb_reading *reading)
{
    struct pdb_str bytes = reading->input.file.bytes;
    if (reading->input.is_folder)
        return pdb_error_new(PDB_MALFORMED, "the folder has the file names of a profile database, but not its content");
    reading->is_foreign = true;
    if (bytes.len == 0)
        return pdb_error_new(PDB_MALFORMED, "the input is empty");
    for (size_t i = 0; i < PDB_COUNT_OF(archives); i++)
        if (pdb_str_starts_with(pdb_str_slice(bytes, archives[i].offset, bytes.len), pdb_str_of(archives[i].magic)))
            return pdb_error_new(PDB_MALFORMED, "this is %s, not a profile; unpack it first", archives[i].name);
    if (pdb_str_starts_with(bytes, PDB_STR("\177ELF")))
        return pdb_error_new(PDB_MALFORMED, "unrecognized profile format: this is an ELF file; give a program as "
                                            "--binary FILE, or store it with `profdb binaries add FILE`");
    return pdb_error_new(PDB_MALFORMED, "unrecognized profile format%s",
                         pdb_text_is_binary(bytes) ? "" : " (for folded stacks without a \";\", use --format folded)");
}

static struct pdb_error *choose_format(struct pdb_reading *reading)
{
    struct pdb_input *input = &reading->input;
    bool is_marked = pdb_text_has_mark(input->file.bytes);
    struct pdb_error *err = pdb_text_decode(reading->arena, input->file.bytes, &input->file.bytes);
    if (err) {
        reading->is_foreign = pdb_error_code(err) == PDB_MALFORMED;
        return err;
    }
    reading->format = detect(input, reading->format, is_marked);
    if (!reading->format || (!input->is_folder && input->file.bytes.len == 0))
        return refuse_foreign(reading);
    if (input->is_folder && !reading->format->marker_files)
        return pdb_error_new(PDB_MALFORMED, "a folder cannot be read as %s", reading->format->name);
    return NULL;
}

static struct pdb_error *read_input(struct pdb_reading *reading)
{
    PDB_TRY(unpack(reading));
    PDB_TRY(choose_format(reading));
    if (!reading->format->read)
        return NULL;
    size_t size = reading->input.file.bytes.len;
    for (size_t i = 0; i < reading->input.members.len; i++)
        size += reading->input.members.items[i].bytes.len;
    if (size > PDB_MAX_INPUT_SIZE)
        return pdb_error_new(PDB_TOO_LARGE, "too large: past the limit of %zu MiB", PDB_MAX_INPUT_SIZE >> 20);
    reading->allowance = pdb_allowance_for(size);
    PDB_TRY(pdb_profile_new(reading->arena, &reading->profile));
    PDB_TRY(reading->format->read(reading));
    return pdb_profile_finish(reading->profile);
}

struct pdb_error *pdb_read(struct pdb_reading *reading)
{
    reading->profile = NULL;
    struct pdb_error *err = read_input(reading);
    if (err && reading->input.file.name.len)
        return pdb_error_wrap(err, "%.*s", PDB_STR_ARG(reading->input.file.name));
    return err;
}

/* Fails if the start shows that the file is in no known format. Sets *is_enough if no reader would look further. */
static struct pdb_error *judge_start(struct pdb_reading *reading, bool is_too_large, bool *is_enough)
{
    struct pdb_str start = reading->input.file.bytes;
    const struct pdb_format *format = detect(&reading->input, reading->format, false);
    *is_enough = format && (!format->read || format->is_refused);
    if (format || pdb_text_has_mark(start))
        return NULL;
    /* The keys that tell one kind of JSON from another may come late. */
    bool is_foreign = pdb_is_gzip(start) ? is_too_large && starts_foreign(reading->input)
                                         : is_too_large || !pdb_str_starts_with(pdb_str_trim(start), PDB_STR("{"));
    return is_foreign ? refuse_foreign(reading) : NULL;
}

struct pdb_error *pdb_reading_open(struct pdb_reading *reading, struct pdb_origin origin, const struct pdb_found *found)
{
    size_t size = found->upload ? 0 : pdb_found_size(found);
    if (size >= LARGE_FILE) {
        bool is_enough = false;
        PDB_TRY(pdb_found_start(reading->arena, found, START_SIZE, &reading->input.file));
        PDB_TRY(pdb_error_wrap(judge_start(reading, size > PDB_MAX_INPUT_SIZE, &is_enough), "%s", found->path.data));
        if (is_enough)
            return NULL;
        pdb_arena_discard(reading->arena, (void *)reading->input.file.bytes.data, START_SIZE);
    }
    return pdb_input_open(reading->arena, origin, found, &reading->input);
}
