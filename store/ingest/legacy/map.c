/* The memory map that ends a legacy profile: rows of /proc/PID/maps, or a shorter form of them. */
#include <limits.h>

#include "store/ingest/legacy/legacy.h"

enum {
    MAX_MAPPINGS = 1 << 16, /* As many as Linux allows a process by default. */
    MAX_VARIABLES = 64,
    FIXED_PROGRAM_START = 0x400000,
};

/* A row "x=y" defines "$x" for the file names below it. */
struct variable {
    struct pdb_str name, value;
};
typedef PDB_VEC(struct variable) variables;

static bool take_hex(struct pdb_str *text, uint64_t *out)
{
    pdb_str_skip(text, PDB_STR("0x"));
    return pdb_str_to_uint(pdb_text_take_hex(text), 16, out);
}

static bool is_permissions(struct pdb_str word)
{
    for (size_t i = 0; i < word.len; i++)
        if (!word.data[i] || !strchr("-rwxps", word.data[i]))
            return false;
    return word.len > 0;
}

/* "offset device inode [file]" */
static bool parse_kernel_tail(struct pdb_str rest, struct pdb_mapping *out)
{
    struct pdb_str offset, device, inode;
    if (!pdb_text_word(&rest, &offset) || !pdb_text_word(&rest, &device) || !pdb_text_word(&rest, &inode) ||
        !pdb_str_contains(device, PDB_STR(":")) || !pdb_text_is_digits(inode) || !take_hex(&offset, &out->file_offset))
        return false;
    out->file = pdb_str_trim(rest);
    out->file = pdb_str_without_suffix(out->file, PDB_STR(" (deleted)"));
    return true;
}

/* "[file] [(@offset)] [build id]" */
static void parse_short_tail(struct pdb_str rest, struct pdb_mapping *out)
{
    struct pdb_str word;
    pdb_text_word(&rest, &out->file);
    pdb_text_word(&rest, &word);
    if (pdb_str_skip(&word, PDB_STR("(@")) && take_hex(&word, &out->file_offset))
        pdb_text_word(&rest, &word);
    out->build_id = pdb_text_take_hex(&word);
}

static bool parse_row(struct pdb_str line, struct pdb_mapping *out, bool *is_code)
{
    *out = (struct pdb_mapping){0};
    if (!take_hex(&line, &out->start) || !(pdb_legacy_scan(&line, " - ", NULL) || pdb_str_skip(&line, PDB_STR(" "))) ||
        !take_hex(&line, &out->limit))
        return false;
    pdb_str_skip(&line, PDB_STR(":"));
    struct pdb_str rest = line, word;
    *is_code = true;
    if (pdb_text_word(&rest, &word) && is_permissions(word)) {
        *is_code = pdb_str_contains(word, PDB_STR("x"));
        line = rest;
    }
    if (!parse_kernel_tail(line, out))
        parse_short_tail(line, out);
    return true;
}

/* What is already longer than any path is expanded no further. */
static struct pdb_error *expand(struct pdb_legacy *legacy, const variables *known, struct pdb_str *file)
{
    struct pdb_out out = {.arena = legacy->arena};
    struct pdb_str rest = *file;
    for (size_t at; out.buffer.len <= PATH_MAX && (at = pdb_str_find(rest, PDB_STR("$"))) != PDB_NOWHERE;) {
        pdb_out_str(&out, pdb_str_slice(rest, 0, at));
        rest = pdb_str_slice(rest, at + 1, rest.len);
        size_t i = 0;
        while (i < known->len && !pdb_str_skip(&rest, known->items[i].name))
            i++;
        pdb_out_str(&out, i < known->len ? known->items[i].value : PDB_STR("$"));
    }
    pdb_out_str(&out, rest);
    PDB_TRY(pdb_out_take(&out, file));
    return pdb_allowance_spend(legacy->allowance, file->len);
}

static bool may_be_same(struct pdb_str a, struct pdb_str b)
{
    return a.len == 0 || b.len == 0 || pdb_str_equal(a, b);
}

static bool join(struct pdb_mapping *last, const struct pdb_mapping *next)
{
    bool offsets_agree = !last->file_offset || !next->file_offset ||
                         last->file_offset + (last->limit - last->start) == next->file_offset;
    if (last->limit != next->start || !offsets_agree || !may_be_same(last->file, next->file) ||
        !may_be_same(last->build_id, next->build_id))
        return false;
    last->limit = next->limit;
    if (next->file.len)
        last->file = next->file;
    if (next->build_id.len)
        last->build_id = next->build_id;
    return true;
}

static void put_program_first(struct pdb_catalog *catalog)
{
    struct pdb_mapping *mappings = catalog->mappings.items + 1;
    size_t count = catalog->mappings.len - 1, program = 0;
    while (program < count && !pdb_pprof_is_program(mappings[program].file))
        program++;
    if (program < count) {
        struct pdb_mapping first = mappings[0];
        mappings[0] = mappings[program];
        mappings[program] = first;
    }
    /* A program that moved the start of its code to huge pages. */
    if (count > 1 && pdb_str_starts_with(mappings[0].file, PDB_STR("/anon_hugepage")) &&
        mappings[0].limit == mappings[1].start) {
        memmove(mappings, mappings + 1, (count - 1) * sizeof *mappings);
        catalog->mappings.len--;
    }
    if (count && mappings[0].start - mappings[0].file_offset == FIXED_PROGRAM_START) {
        mappings[0].start = FIXED_PROGRAM_START;
        mappings[0].file_offset = 0;
    }
}

struct pdb_error *pdb_legacy_read_map(struct pdb_legacy *legacy, struct pdb_lines *lines)
{
    struct pdb_catalog *catalog = &legacy->profile->catalog;
    variables known = {0};
    for (struct pdb_str line; pdb_legacy_next_line(lines, &line);) {
        struct pdb_mapping mapping;
        bool is_code;
        if (!parse_row(line, &mapping, &is_code)) {
            struct pdb_str name;
            if (pdb_str_split(&line, '=', &name) && line.len && known.len < MAX_VARIABLES)
                PDB_TRY(PDB_VEC_PUSH(legacy->arena, &known, (struct variable){pdb_str_trim(name), pdb_str_trim(line)}));
            continue;
        }
        if (!is_code)
            continue;
        if (known.len)
            PDB_TRY(expand(legacy, &known, &mapping.file));
        if (catalog->mappings.len > MAX_MAPPINGS)
            return pdb_error_new(PDB_TOO_LARGE, "the memory map is past the limit of %d mappings", MAX_MAPPINGS);
        if (catalog->mappings.len == 1 || !join(&catalog->mappings.items[catalog->mappings.len - 1], &mapping))
            PDB_TRY(PDB_VEC_PUSH(legacy->arena, &catalog->mappings, mapping));
    }
    put_program_first(catalog);
    return NULL;
}

bool pdb_legacy_is_map_heading(struct pdb_str line)
{
    return pdb_str_contains(line, PDB_STR("--- Memory map: ---")) ||
           pdb_str_contains(line, PDB_STR("MAPPED_LIBRARIES:"));
}

struct pdb_error *pdb_legacy_read_map_section(struct pdb_legacy *legacy, struct pdb_lines *lines)
{
    for (struct pdb_str line; pdb_lines_next(lines, &line);)
        if (pdb_legacy_is_map_heading(line))
            return pdb_legacy_read_map(legacy, lines);
    return NULL;
}

struct pdb_error *pdb_legacy_find_mapping(struct pdb_catalog *catalog, uint64_t address, pdb_id *out)
{
    struct pdb_mapping *mappings = catalog->mappings.items;
    pdb_id count = (pdb_id)catalog->mappings.len;
    bool has_catch_all = mappings[count - 1].start == 0 && mappings[count - 1].limit == UINT64_MAX;
    count -= has_catch_all;
    for (*out = 1; *out < count; ++*out)
        if (mappings[*out].start <= address && address < mappings[*out].limit)
            return NULL;
    for (*out = 1; *out < count; ++*out) {
        struct pdb_mapping *mapping = &mappings[*out];
        if (mapping->start - mapping->file_offset <= address && address < mapping->start) {
            mapping->start -= mapping->file_offset;
            mapping->file_offset = 0;
            return NULL;
        }
    }
    return has_catch_all ? NULL
                         : PDB_VEC_PUSH(catalog->arena, &catalog->mappings, (struct pdb_mapping){.limit = UINT64_MAX});
}
