/* Tells the legacy text forms apart by their headings, and reads the two that only count stacks. */
#include "store/ingest/legacy/legacy.h"

static struct pdb_error *add_counter(struct pdb_legacy *legacy, struct pdb_str name)
{
    const struct pdb_sample_type type = {name, PDB_STR("count")};
    pdb_legacy_set_period(legacy, type, 1);
    return pdb_pprof_add_metrics(legacy->profile, &type, 1);
}

/* Go's "goroutine profile: total 6", with rows of "count @ pc...". */
static struct pdb_error *read_counts(struct pdb_legacy *legacy, struct pdb_str heading, struct pdb_lines *lines)
{
    struct pdb_str name;
    pdb_text_word(&heading, &name);
    PDB_TRY(add_counter(legacy, name));
    for (struct pdb_str line; pdb_legacy_next_row(lines, &line);) {
        int64_t count;
        if (!pdb_legacy_scan(&line, "# @", &count))
            return pdb_error_new(PDB_MALFORMED, "expected \"count @ addresses\"");
        struct pdb_legacy_row *row;
        PDB_TRY(pdb_legacy_add_row(legacy, &row));
        row->values[0] = count;
        PDB_TRY(pdb_legacy_add_addresses(legacy, line, 1));
    }
    PDB_TRY(pdb_legacy_read_map_section(legacy, lines));
    return pdb_legacy_finish(legacy, PDB_LEGACY_CPU);
}

static struct pdb_error *read_thread(struct pdb_legacy *legacy, struct pdb_lines *lines)
{
    struct pdb_legacy_row *row;
    PDB_TRY(pdb_legacy_add_row(legacy, &row));
    row->values[0] = 1;
    bool repeats = false;
    for (struct pdb_str line; pdb_legacy_next_row(lines, &line);) {
        repeats |= pdb_str_contains(line, PDB_STR("same as previous thread"));
        PDB_TRY(pdb_legacy_add_addresses(legacy, line, 1));
    }
    if (!repeats && row->depth)
        legacy->addresses.items[row->first]++; /* The leaf is no return address. */
    else if (--legacy->rows.len)
        row[-1].values[0]++;
    return NULL;
}

static bool starts_thread(struct pdb_str line)
{
    return pdb_str_starts_with(line, PDB_STR("--- Thread ")) && pdb_str_ends_with(line, PDB_STR("stack: ---"));
}

static struct pdb_error *read_threads(struct pdb_legacy *legacy, struct pdb_str heading, struct pdb_lines *lines)
{
    PDB_TRY(add_counter(legacy, PDB_STR("thread")));
    if (starts_thread(heading))
        PDB_TRY(read_thread(legacy, lines));
    struct pdb_str line;
    while (pdb_legacy_next_row(lines, &line))
        continue;
    for (struct pdb_lines ahead = *lines; pdb_legacy_next_line(&ahead, &line); ahead = *lines) {
        if (pdb_legacy_is_map_heading(line) || pdb_str_starts_with(line, PDB_STR("---- no stack trace for")))
            break;
        *lines = ahead;
        if (!starts_thread(line))
            return pdb_error_new(PDB_MALFORMED, "expected the heading of a thread");
        PDB_TRY(read_thread(legacy, lines));
    }
    legacy->may_repeat_leaf = true;
    PDB_TRY(pdb_legacy_read_map_section(legacy, lines));
    return pdb_legacy_finish(legacy, PDB_LEGACY_CPU);
}

static struct pdb_error *refuse_jemalloc(PDB_UNUSED struct pdb_legacy *legacy, PDB_UNUSED struct pdb_str heading,
                                         PDB_UNUSED struct pdb_lines *lines)
{
    return pdb_error_new(PDB_MALFORMED, "jemalloc's own heap format cannot be read; convert it with "
                                        "`jeprof --collapsed PROGRAM FILE > heap.folded`");
}

static const struct {
    const char *start;
    pdb_legacy_reader *read;
} forms[] = {
    {"heap profile:", pdb_legacy_read_heap},
    {"--- heapz 1 ---", pdb_legacy_read_java_heap},
    {"--- contentionz ", pdb_legacy_read_contention},
    {"--- contention:", pdb_legacy_read_contention},
    {"--- mutex:", pdb_legacy_read_contention},
    {"--- threadz ", read_threads},
    {"heap_v2/", refuse_jemalloc},
};

static pdb_legacy_reader *read_heading(struct pdb_lines *lines, struct pdb_str *heading)
{
    if (!pdb_legacy_next_line(lines, heading))
        return NULL;
    struct pdb_str rest = *heading, name;
    int64_t total;
    if (pdb_text_word(&rest, &name) && pdb_legacy_scan(&rest, " profile: total #", &total) && rest.len == 0)
        return read_counts;
    for (size_t i = 0; i < PDB_COUNT_OF(forms); i++)
        if (pdb_str_starts_with(*heading, pdb_str_of(forms[i].start)))
            return forms[i].read;
    return starts_thread(*heading) ? read_threads : NULL;
}

static struct pdb_error *read_text(struct pdb_reading *reading)
{
    struct pdb_legacy legacy = {.arena = reading->arena, .profile = reading->profile, .allowance = &reading->allowance};
    struct pdb_lines lines = pdb_lines_of(reading->input.file.bytes);
    struct pdb_str heading;
    pdb_legacy_reader *read = read_heading(&lines, &heading);
    if (!read)
        return pdb_error_new(PDB_MALFORMED, "not the heading of a text profile");
    struct pdb_error *err = read(&legacy, heading, &lines);
    return pdb_error_wrap(err, "line %zu", lines.number);
}

static enum pdb_likeness detect_text(const struct pdb_input *input)
{
    struct pdb_lines lines = pdb_lines_of(pdb_text_start(input->file.bytes));
    struct pdb_str heading;
    return read_heading(&lines, &heading) ? PDB_CERTAIN : PDB_UNLIKE;
}

const struct pdb_format pdb_legacy_text_format = {
    .name = "pprof",
    .is_text = true,
    .detect = detect_text,
    .read = read_text,
};
