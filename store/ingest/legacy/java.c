/* Java's symbols in legacy profiles: after the rows, a line "0xADDRESS name (file:line)" for each address. */
#include "store/ingest/legacy/legacy.h"

struct pdb_error *pdb_legacy_read_symbols(struct pdb_legacy *legacy, struct pdb_lines *lines)
{
    legacy->is_java = true;
    for (struct pdb_str line; pdb_legacy_next_line(lines, &line);) {
        uint64_t address;
        pdb_id id;
        if (!pdb_str_skip(&line, PDB_STR("0x")) || !pdb_str_to_uint(pdb_text_take_hex(&line), 16, &address))
            continue;
        PDB_TRY(pdb_intern_int(legacy->arena, &legacy->symbol_addresses, address, &id));
        PDB_TRY(PDB_VEC_RESIZE(legacy->arena, &legacy->symbols, legacy->symbol_addresses.keys.len));
        legacy->symbols.items[id] = pdb_str_trim(line);
    }
    return NULL;
}

static struct pdb_function parse_symbol(struct pdb_str symbol, int64_t *line)
{
    struct pdb_function function = {.name = symbol};
    struct pdb_str place;
    if (pdb_text_cut_brackets(&function.name, &place)) {
        size_t colon = pdb_str_find_last(place, ':');
        bool has_line = colon != PDB_NOWHERE && pdb_str_to_int(pdb_str_slice(place, colon + 1, place.len), line);
        *line = has_line ? PDB_MAX(*line, 0) : 0;
        function.file = has_line ? pdb_str_slice(place, 0, colon) : pdb_str_base_name(place);
    } else if (pdb_str_contains(symbol, PDB_STR("generated stub/JIT"))) {
        function.name = PDB_STR("STUB");
    }
    function.system_name = function.name;
    return function;
}

struct pdb_error *pdb_legacy_apply_symbols(struct pdb_legacy *legacy)
{
    struct pdb_catalog *catalog = &legacy->profile->catalog;
    struct pdb_str_interner names = {0};
    for (size_t i = 1; i < catalog->locations.len; i++) {
        struct pdb_location *location = &catalog->locations.items[i];
        pdb_id symbol = pdb_find_int(&legacy->symbol_addresses, location->offset);
        location->offset = 0;
        if (symbol == PDB_NO_ID)
            continue;
        struct pdb_line *line;
        PDB_TRY(PDB_NEW(legacy->arena, 1, &line));
        struct pdb_function function = parse_symbol(legacy->symbols.items[symbol], &line->line);
        PDB_TRY(pdb_intern_str(legacy->arena, &names, function.name, &line->function));
        if (++line->function == catalog->functions.len)
            PDB_TRY(PDB_VEC_PUSH(legacy->arena, &catalog->functions, function));
        location->lines = line;
        location->line_count = 1;
    }
    return NULL;
}
