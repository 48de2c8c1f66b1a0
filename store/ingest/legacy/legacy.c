#include "store/ingest/legacy/legacy.h"

static const struct {
    const char *drop, *keep;
} own_frames[] = {
    [PDB_LEGACY_CPU] = {"ProfileData::Add|(ProfileData|CpuProfiler)::prof_handler|__pthread_sighandler|__restore", ""},
    [PDB_LEGACY_HEAP] = {"(tc_)?(calloc|cfree|malloc|free|memalign|posix_memalign|pvalloc|valloc|realloc)"
                         "|tc_(new|delete)(array)?|tc_new(array)?_nothrow"
                         "|malloc_zone_(malloc|calloc|valloc|realloc|memalign|free)"
                         "|do_memalign|__posix_memalign|__libc_malloc|(::)?do_malloc(_no_errno|_pages)?"
                         "|DoSampledAllocation|(tcmalloc|BaseArena)::.*|MallocedMemBlock::MallocedMemBlock"
                         "|(_M_)?allocate|cpp_alloc|__builtin_(vec_)?(new|delete)|operator new(\\[\\])?"
                         "|(__gnu_cxx::new_allocator|__malloc_alloc_template|simple_alloc)::allocate|runtime\\..*",
                         "runtime\\.(panic|reflectcall|call[0-9]*)"},
    [PDB_LEGACY_CONTENTION] = {"(base::)?(RecordLock|SubmitMutex|SubmitSpinLock)ProfileData.*"
                               "|((base::)?Mutex::)?(AwaitCommon|Unlock|ReaderUnlock).*"
                               "|((base::)?MutexLock::)?~MutexLock.*"
                               "|(SpinLock::)?(Slow)?Unlock.*|(SpinLockHolder::)?~SpinLockHolder.*",
                               ""},
};

struct pdb_error *pdb_legacy_add_row(struct pdb_legacy *legacy, struct pdb_legacy_row **out)
{
    PDB_TRY(PDB_VEC_PUSH(legacy->arena, &legacy->rows, (struct pdb_legacy_row){.first = legacy->addresses.len}));
    *out = &legacy->rows.items[legacy->rows.len - 1];
    return NULL;
}

struct pdb_error *pdb_legacy_add_address(struct pdb_legacy *legacy, uint64_t address)
{
    legacy->rows.items[legacy->rows.len - 1].depth++;
    return PDB_VEC_PUSH(legacy->arena, &legacy->addresses, address);
}

struct pdb_error *pdb_legacy_add_addresses(struct pdb_legacy *legacy, struct pdb_str text, uint64_t back)
{
    for (size_t at; (at = pdb_str_find(text, PDB_STR("0x"))) != PDB_NOWHERE;) {
        text = pdb_str_slice(text, at + strlen("0x"), text.len);
        struct pdb_str digits = pdb_text_take_hex(&text);
        uint64_t address;
        if (digits.len == 0)
            continue;
        if (!pdb_str_to_uint(digits, 16, &address))
            return pdb_error_new(PDB_MALFORMED, "an address has more than 64 bits");
        PDB_TRY(pdb_legacy_add_address(legacy, address - back));
    }
    return NULL;
}

void pdb_legacy_set_period(struct pdb_legacy *legacy, struct pdb_sample_type type, int64_t period)
{
    legacy->profile->header.period_type = type.name;
    legacy->profile->header.period_unit = type.unit;
    legacy->profile->header.period = period;
}

/* Locations are numbered by first use, from the leaf. For now their offsets are addresses. */
static struct pdb_error *add_sample(struct pdb_legacy *legacy, const struct pdb_legacy_row *row,
                                    struct pdb_int_interner *seen, pdb_ids *stack)
{
    struct pdb_catalog *catalog = &legacy->profile->catalog;
    PDB_TRY(PDB_VEC_RESIZE(legacy->arena, stack, row->depth));
    for (size_t i = 0; i < row->depth; i++) {
        uint64_t address = legacy->addresses.items[row->first + i];
        PDB_TRY(pdb_intern_int(legacy->arena, seen, address, &stack->items[i]));
        if (++stack->items[i] == catalog->locations.len)
            PDB_TRY(PDB_VEC_PUSH(legacy->arena, &catalog->locations, (struct pdb_location){.offset = address}));
    }
    pdb_id scope = 0, label_set = 0;
    const uint64_t *addresses = legacy->addresses.items;
    bool repeats_leaf =
        legacy->may_repeat_leaf && row->depth > 1 && addresses[row->first + 1] == addresses[row->first] - 1;
    for (size_t i = row->depth; i-- > 0;)
        if (i != 1 || !repeats_leaf)
            PDB_TRY(pdb_catalog_scope(catalog, scope, stack->items[i], &scope));
    const struct pdb_label size = {.key = PDB_STR("bytes"), .number = row->object_size};
    if (legacy->family == PDB_LEGACY_HEAP)
        PDB_TRY(pdb_catalog_label_set(catalog, (struct pdb_labels){&size, 1}, &label_set));
    pdb_sum *values;
    PDB_TRY(pdb_profile_add_sample(legacy->profile, scope, label_set, &values));
    memcpy(values, row->values, legacy->profile->header.metrics.len * sizeof *values);
    return NULL;
}

static struct pdb_error *apply_map(struct pdb_legacy *legacy)
{
    enum { MAPPING_COST = 4 };
    struct pdb_catalog *catalog = &legacy->profile->catalog;
    struct pdb_location *locations = catalog->locations.items;
    for (size_t i = 1; i < catalog->locations.len; i++) {
        if (locations[i].offset)
            PDB_TRY(pdb_legacy_find_mapping(catalog, locations[i].offset, &locations[i].mapping));
        /* Mappings may overlap, and so are tried in order. */
        PDB_TRY(pdb_allowance_spend(legacy->allowance, (size_t)MAPPING_COST * locations[i].mapping));
    }
    /* Only now are the starts final. */
    for (size_t i = 1; i < catalog->locations.len; i++)
        locations[i].offset -= catalog->mappings.items[locations[i].mapping].start;
    if (catalog->mappings.len > 1)
        return NULL;
    for (size_t i = 1; i < catalog->locations.len; i++)
        locations[i].mapping = 1;
    return PDB_VEC_PUSH(catalog->arena, &catalog->mappings, (struct pdb_mapping){0});
}

struct pdb_error *pdb_legacy_finish(struct pdb_legacy *legacy, enum pdb_legacy_family family)
{
    legacy->family = family;
    legacy->profile->header.drop_frames = pdb_str_of(own_frames[family].drop);
    legacy->profile->header.keep_frames = pdb_str_of(own_frames[family].keep);
    struct pdb_int_interner seen = {0};
    pdb_ids stack = {0};
    for (size_t i = 0; i < legacy->rows.len; i++)
        PDB_TRY(add_sample(legacy, &legacy->rows.items[i], &seen, &stack));
    if (legacy->is_java)
        PDB_TRY(pdb_legacy_apply_symbols(legacy));
    return apply_map(legacy);
}

static bool scan_integer(struct pdb_str *text, int64_t *out)
{
    size_t length = text->len && text->data[0] == '-';
    while (length < text->len && pdb_is_digit(text->data[length]))
        length++;
    struct pdb_str digits = pdb_str_slice(*text, 0, length);
    *text = pdb_str_slice(*text, length, text->len);
    return pdb_str_to_int(digits, out);
}

bool pdb_legacy_scan(struct pdb_str *line, const char *pattern, int64_t *numbers)
{
    struct pdb_str rest = *line;
    for (; *pattern; pattern++) {
        if (*pattern == ' ') {
            while (rest.len && pdb_is_blank(rest.data[0]))
                rest = pdb_str_slice(rest, 1, rest.len);
        } else if (*pattern == '#' ? !scan_integer(&rest, numbers++)
                                   : !pdb_str_skip(&rest, (struct pdb_str){pattern, 1})) {
            return false;
        }
    }
    *line = rest;
    return true;
}

bool pdb_legacy_next_line(struct pdb_lines *lines, struct pdb_str *line)
{
    while (pdb_lines_next(lines, line)) {
        *line = pdb_str_trim(*line);
        if (line->len && line->data[0] != '#')
            return true;
    }
    return false;
}

bool pdb_legacy_next_row(struct pdb_lines *lines, struct pdb_str *line)
{
    struct pdb_lines ahead = *lines;
    if (!pdb_legacy_next_line(&ahead, line) || pdb_str_starts_with(*line, PDB_STR("---")) ||
        pdb_legacy_is_map_heading(*line))
        return false;
    *lines = ahead;
    return true;
}
