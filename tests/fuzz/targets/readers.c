/* The readers of files. */
#include "store/ingest/bgv/reader.h"
#include "store/ingest/entry.h"
#include "store/ingest/nps/body.h"
#include "tests/fuzz/targets/targets.h"

/* A NULL format is detected. */
static struct pdb_error *read_as(const char *format, struct pdb_reading reading)
{
    struct pdb_entry entry;
    if (format)
        REQUIRE_OK(pdb_format_find(reading.arena, pdb_str_of(format), &reading.format));
    PDB_TRY(pdb_read(&reading));
    if (!reading.profile)
        return NULL;
    PDB_TRY(pdb_entry_make(&reading, &(struct pdb_statement){0}, &entry));
    pdb_fuzz_check_profile(entry.profile);
    return NULL;
}

struct pdb_error *pdb_fuzz_any_file(struct pdb_arena *arena, struct pdb_str input)
{
    return read_as(NULL, (struct pdb_reading){.arena = arena, .input.file.bytes = input});
}

struct pdb_error *pdb_fuzz_pprof(struct pdb_arena *arena, struct pdb_str input)
{
    return read_as("pprof", (struct pdb_reading){.arena = arena, .input.file.bytes = input});
}

/* A recording. If labels follow it, it is read as an agent's. */
struct pdb_error *pdb_fuzz_jfr(struct pdb_arena *arena, struct pdb_str input)
{
    struct pdb_str recording = pdb_fuzz_take(arena, &input, PDB_FUZZ_DIVIDER);
    struct pdb_agent_terms terms = {.period = 10 * PDB_MILLISECOND, .jfr_labels = input};
    return read_as(
        "jfr", (struct pdb_reading){.arena = arena, .input.file.bytes = recording, .agent = input.len ? &terms : NULL});
}

/* A snapshot, or only its body: a change inside the snapshot's zlib stream would seldom get past the checksum. */
struct pdb_error *pdb_fuzz_nps(struct pdb_arena *arena, struct pdb_str input)
{
    if (pdb_str_starts_with(input, PDB_STR("nBp")))
        return read_as("nps", (struct pdb_reading){.arena = arena, .input.file.bytes = input});
    struct pdb_profile *profile;
    PDB_TRY(pdb_profile_new(arena, &profile));
    PDB_TRY(pdb_nps_read_body(input, profile));
    PDB_TRY(pdb_profile_finish(profile));
    pdb_fuzz_check_profile(profile);
    return NULL;
}

static int compare_names(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_str_compare(((const struct pdb_file *)a)->name, ((const struct pdb_file *)b)->name);
}

/* A folder: each piece is a line with a file's name, and then its bytes. */
struct pdb_error *pdb_fuzz_hpctoolkit(struct pdb_arena *arena, struct pdb_str input)
{
    struct pdb_input folder = {.is_folder = true};
    while (input.len) {
        struct pdb_file member = {.name = pdb_fuzz_take_line(arena, &input)};
        member.bytes = pdb_fuzz_take(arena, &input, PDB_FUZZ_DIVIDER);
        PDB_TRY(PDB_VEC_PUSH(arena, &folder.members, member));
    }
    PDB_SORT(folder.members.items, folder.members.len, compare_names, NULL);
    return read_as(NULL, (struct pdb_reading){.arena = arena, .input = folder});
}

struct pdb_error *pdb_fuzz_bgv(struct pdb_arena *arena, struct pdb_str input)
{
    struct pdb_bgv_source source;
    struct pdb_bgv_reader *reader;
    PDB_TRY(pdb_bgv_source_of(arena, &(struct pdb_file){.bytes = input}, &source));
    PDB_TRY(pdb_bgv_reader_new(arena, source, &reader));
    for (size_t used = 0;; used = pdb_bgv_reader_terms(reader)->all.len) {
        const struct pdb_record *record;
        PDB_TRY(pdb_bgv_reader_next(reader, &record));
        if (!record)
            return NULL;
        REQUIRE(record->term < pdb_bgv_reader_terms(reader)->all.len);
        pdb_fuzz_use_terms(pdb_bgv_reader_terms(reader), used);
    }
}
