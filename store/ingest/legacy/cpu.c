/* The binary CPU profiles of gperftools and of Google's Java profiler: a header, records of "count depth pc...", an end
 * record, and then text. Words are as wide, and in the same byte order, as the profiled machine's. */
#include "base/cursor.h"
#include "base/time.h"
#include "store/ingest/legacy/legacy.h"

enum { HEADER_WORDS = 5, HANDLER_FRAMES = 2 };

struct words {
    struct pdb_cursor cursor;
    size_t width;
    bool is_big_endian;
};

struct header {
    bool is_java;
    int64_t period;
};

static struct pdb_error *read_words(struct words *words, size_t count, uint64_t *out)
{
    for (size_t i = 0; i < count; i++)
        PDB_TRY(words->is_big_endian ? pdb_cursor_big_endian(&words->cursor, words->width, &out[i])
                                     : pdb_cursor_little_endian(&words->cursor, words->width, &out[i]));
    return NULL;
}

static bool read_header(struct pdb_str bytes, struct words *words, struct header *out)
{
    if (bytes.len == 0 || bytes.data[0] != 0)
        return false;
    for (unsigned layout = 0; layout < 4; layout++) {
        *words = (struct words){.cursor.bytes = bytes, .width = layout < 2 ? 4 : 8, .is_big_endian = layout % 2};
        uint64_t word[HEADER_WORDS];
        PDB_SCOPED(pdb_error_release) struct pdb_error *err = read_words(words, HEADER_WORDS, word);
        if (!err && word[0] == 0 && word[1] == 3 && word[2] <= 1 && word[3] > 0 &&
            word[3] <= INT64_MAX / PDB_MICROSECOND && word[4] == 0) {
            *out = (struct header){.is_java = word[2], .period = (int64_t)word[3] * PDB_MICROSECOND};
            return true;
        }
    }
    return false;
}

static struct pdb_error *read_record(struct pdb_legacy *legacy, struct words *words, const struct header *header,
                                     bool *is_end)
{
    uint64_t count, depth, address;
    PDB_TRY(read_words(words, 1, &count));
    PDB_TRY(read_words(words, 1, &depth));
    PDB_TRY(pdb_cursor_expect(&words->cursor, depth, words->width));
    if (count > INT64_MAX / (uint64_t)header->period)
        return pdb_cursor_error(&words->cursor, "the count of a record is impossibly large");
    struct pdb_legacy_row *row;
    PDB_TRY(pdb_legacy_add_row(legacy, &row));
    row->values[0] = count;
    row->values[1] = (pdb_sum)count * header->period;
    for (uint64_t i = 0; i < depth; i++) {
        PDB_TRY(read_words(words, 1, &address));
        PDB_TRY(pdb_legacy_add_address(legacy, address - (i > 0 && !header->is_java)));
    }
    *is_end = count == 0 && depth == 1 && address == 0;
    legacy->rows.len -= *is_end;
    return NULL;
}

static bool has_caller(const struct pdb_legacy *legacy, const struct pdb_legacy_row *row, uint64_t address)
{
    return row->depth > 1 && legacy->addresses.items[row->first + 1] == address;
}

static void drop_caller(struct pdb_legacy *legacy, struct pdb_legacy_row *row)
{
    legacy->addresses.items[row->first + 1] = legacy->addresses.items[row->first];
    row->first++;
    row->depth--;
}

/* A second frame that nearly all stacks share is the profiler's signal handler. A majority vote finds the candidate. */
static void drop_handler(struct pdb_legacy *legacy)
{
    struct pdb_legacy_row *rows = legacy->rows.items;
    size_t count = legacy->rows.len, lead = 0, sharing = 0;
    uint64_t candidate = 0;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].depth < 2)
            continue;
        if (lead == 0)
            candidate = legacy->addresses.items[rows[i].first + 1];
        lead = has_caller(legacy, &rows[i], candidate) ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < count; i++)
        sharing += has_caller(legacy, &rows[i], candidate);
    if (sharing < count - count / 32)
        return;
    for (size_t i = 0; i < count; i++)
        if (has_caller(legacy, &rows[i], candidate))
            drop_caller(legacy, &rows[i]);
}

static struct pdb_error *read_cpu(struct pdb_reading *reading)
{
    struct pdb_legacy legacy = {.arena = reading->arena, .profile = reading->profile, .allowance = &reading->allowance};
    struct words words;
    struct header header;
    if (!read_header(reading->input.file.bytes, &words, &header))
        return pdb_error_new(PDB_MALFORMED, "not the header of a binary CPU profile");
    const struct pdb_sample_type types[] = {{PDB_STR("samples"), PDB_STR("count")},
                                            {PDB_STR("cpu"), PDB_STR("nanoseconds")}};
    PDB_TRY(pdb_pprof_add_metrics(legacy.profile, types, PDB_COUNT_OF(types)));
    pdb_legacy_set_period(&legacy, types[1], header.period);

    bool has_ended = false;
    while (!has_ended && pdb_cursor_left(&words.cursor))
        PDB_TRY(pdb_error_wrap(read_record(&legacy, &words, &header, &has_ended),
                               "the CPU profile is cut short (truncated) or damaged"));
    if (!has_ended)
        PDB_TRY(pdb_reading_warn(reading, "the profile has no end and no memory map, as when its program is killed"));

    struct pdb_lines lines = pdb_lines_of(pdb_str_slice(words.cursor.bytes, words.cursor.offset, SIZE_MAX));
    if (header.is_java) {
        PDB_TRY(pdb_legacy_read_symbols(&legacy, &lines));
    } else {
        for (int i = 0; i < HANDLER_FRAMES; i++)
            drop_handler(&legacy);
        legacy.may_repeat_leaf = true;
        PDB_TRY(pdb_legacy_read_map(&legacy, &lines));
    }
    return pdb_legacy_finish(&legacy, PDB_LEGACY_CPU);
}

static enum pdb_likeness detect_cpu(const struct pdb_input *input)
{
    struct words words;
    struct header header;
    return read_header(input->file.bytes, &words, &header) ? PDB_CERTAIN : PDB_UNLIKE;
}

const struct pdb_format pdb_legacy_cpu_format = {
    .name = "pprof",
    .detect = detect_cpu,
    .read = read_cpu,
};
