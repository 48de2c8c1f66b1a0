#include "query/listing/instructions.h"

#include "query/listing/objdump.h"
#include "query/symbols/module.h"

enum { RANGE_MARGIN = 500, MAX_RANGES = 25, MAX_BORROWING_DISTANCE = 32 };

/* A wanted location. */
struct spot {
    pdb_id mapping, location;
    uint64_t address, object_address;
    bool has_code;
    bool is_covered;
};

/* Neighbouring spots, which are disassembled together. */
struct range {
    size_t first, end;
    pdb_sum flat;
};

struct search {
    struct pdb_listing *listing;
    struct pdb_arena *arena;
    struct pdb_catalog *catalog;
    struct pdb_module **modules; /* By mapping, once opened. */
    PDB_VEC(struct spot) spots;
    PDB_VEC(struct range) ranges;
    pdb_instructions instructions;
};

/* Locations without an address are numbered from the end of the mappings, in order of first use. */
static struct pdb_error *assign_addresses(const struct search *search, uint64_t **out)
{
    const struct pdb_catalog *catalog = search->catalog;
    const struct pdb_samples *samples = &search->listing->report.loaded.profile->samples;
    uint64_t next = 1;
    for (size_t i = 0; i < catalog->mappings.len; i++)
        next = PDB_MAX(next, PDB_MIN(catalog->mappings.items[i].limit, UINT64_MAX - UINT32_MAX));
    bool *is_seen;
    PDB_TRY(PDB_NEW(search->arena, catalog->scopes.len, &is_seen));
    PDB_TRY(PDB_NEW(search->arena, catalog->locations.len, out));
    pdb_ids path = {0};
    for (size_t i = 0; i < samples->keys.len; i++) {
        for (pdb_id at = samples->keys.items[i].scope; at && !is_seen[at]; at = catalog->scopes.items[at].parent) {
            is_seen[at] = true;
            PDB_TRY(PDB_VEC_PUSH(search->arena, &path, catalog->scopes.items[at].location));
        }
        while (path.len > 0) {
            pdb_id id = path.items[--path.len];
            uint64_t address = pdb_location_address(catalog, &catalog->locations.items[id]);
            if (id && !(*out)[id])
                (*out)[id] = address ? address : next++;
        }
    }
    return NULL;
}

static struct pdb_error *open_module(struct search *search, pdb_id mapping)
{
    struct pdb_context *context = search->listing->context;
    PDB_TRY(PDB_NEW(search->arena, 1, &search->modules[mapping]));
    struct pdb_module *module = search->modules[mapping];
    PDB_TRY(pdb_module_open(context, search->arena, search->listing->report.loaded.profile, mapping, module));
    if (module->code || !pdb_module_is_file(&module->mapping))
        return NULL;
    struct pdb_str problem;
    PDB_TRY(pdb_module_explain_no_code(search->arena, module, &problem));
    pdb_note(context, "%.*s", PDB_STR_ARG(problem));
    return NULL;
}

static int compare_spots(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct spot *a = left, *b = right;
    int order = PDB_COMPARE(a->mapping, b->mapping);
    order = order ? order : PDB_COMPARE(a->address, b->address);
    return order ? order : PDB_COMPARE(a->location, b->location);
}

static struct pdb_error *find_spots(struct search *search, const bool *is_wanted)
{
    uint64_t *addresses;
    PDB_TRY(assign_addresses(search, &addresses));
    for (pdb_id id = 1; id < search->catalog->locations.len; id++) {
        const struct pdb_location *location = &search->catalog->locations.items[id];
        struct spot spot = {location->mapping, id, .address = addresses[id]};
        if (!is_wanted[id])
            continue;
        if (pdb_location_address(search->catalog, location) != 0) {
            if (!search->modules[spot.mapping])
                PDB_TRY(open_module(search, spot.mapping));
            const struct pdb_module *module = search->modules[spot.mapping];
            spot.has_code = module->code && pdb_module_address(module, location, &spot.object_address) &&
                            pdb_elf_code(module->code, spot.object_address).len > 0;
        }
        PDB_TRY(PDB_VEC_PUSH(search->arena, &search->spots, spot));
    }
    PDB_SORT(search->spots.items, search->spots.len, compare_spots, NULL);
    return NULL;
}

static int compare_ranges(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct range *a = left, *b = right;
    return a->flat != b->flat ? PDB_COMPARE(b->flat, a->flat) : PDB_COMPARE(a->first, b->first);
}

static struct pdb_error *find_ranges(struct search *search)
{
    const struct pdb_ledger *ledger = &search->listing->ledger;
    pdb_sum *flats;
    PDB_TRY(PDB_NEW(search->arena, search->catalog->locations.len, &flats));
    for (size_t i = 1; i < search->catalog->scopes.len; i++)
        flats[search->catalog->scopes.items[i].location] += ledger->scopes[i].flat;

    for (size_t i = 0; i < search->spots.len; i++) {
        const struct spot *spot = &search->spots.items[i];
        if (!spot->has_code)
            continue;
        bool is_near = i > 0 && spot[-1].has_code && spot[-1].mapping == spot->mapping &&
                       spot->object_address - spot[-1].object_address <= 2 * RANGE_MARGIN;
        if (!is_near)
            PDB_TRY(PDB_VEC_PUSH(search->arena, &search->ranges, (struct range){.first = i}));
        struct range *range = &search->ranges.items[search->ranges.len - 1];
        range->end = i + 1;
        range->flat += pdb_sum_abs(flats[spot->location]);
    }
    PDB_SORT(search->ranges.items, search->ranges.len, compare_ranges, NULL);
    search->ranges.len = PDB_MIN(search->ranges.len, MAX_RANGES);
    return NULL;
}

static struct pdb_error *cover(struct search *search, struct pdb_instruction *instruction, struct spot *spot)
{
    const struct pdb_location *location = &search->catalog->locations.items[spot->location];
    if (instruction->locations.len == 0) {
        instruction->lines = location->lines;
        instruction->line_count = location->line_count;
    }
    spot->is_covered = true;
    return PDB_VEC_PUSH(search->arena, &instruction->locations, spot->location);
}

/* An instruction that has samples keeps the profile's frames, so that it agrees with the other reports. */
static struct pdb_error *add_frames(struct search *search, struct pdb_instruction *instruction,
                                    struct pdb_instruction *last_good)
{
    if (instruction->line_count == 0) {
        struct pdb_location place = {0};
        PDB_TRY(pdb_module_lines(search->modules[instruction->mapping],
                                 &pdb_symbolize_options(search->listing->context)->mode, instruction->object_address,
                                 search->catalog, &place));
        instruction->lines = place.lines;
        instruction->line_count = place.line_count;
    }
    if (instruction->line_count && instruction->lines[0].line) {
        *last_good = *instruction;
    } else if (last_good->line_count && instruction->address - last_good->address <= MAX_BORROWING_DISTANCE) {
        instruction->lines = last_good->lines;
        instruction->line_count = last_good->line_count;
    }
    return NULL;
}

/* Decoding starts where a function does, as an arbitrary byte may lie inside an instruction. */
static struct pdb_error *disassemble(struct search *search, struct range range)
{
    struct spot *spot = &search->spots.items[range.first], *end = &search->spots.items[range.end];
    const struct pdb_module *module = search->modules[spot->mapping];
    uint64_t from = spot->object_address - PDB_MIN(spot->object_address, RANGE_MARGIN);
    uint64_t shift = spot->address - spot->object_address;
    pdb_id mapping = spot->mapping;
    struct pdb_aliases symbol;
    pdb_machine_codes codes;
    PDB_TRY(pdb_elf_symbol(module->symbols, from, &symbol));
    PDB_TRY(pdb_objdump(search->listing->context, module->code, symbol.len ? symbol.items[0].address : from,
                        end[-1].object_address + RANGE_MARGIN, &codes));

    struct pdb_instruction last_good = {0};
    for (size_t i = 0; i < codes.len; i++) {
        struct pdb_machine_code code = codes.items[i];
        struct pdb_instruction instruction = {mapping, code.address + shift, code.end + shift, code.address,
                                              .text = code.text};
        if (code.address < from)
            continue;
        for (; spot < end && spot->object_address < code.end; spot++)
            if (spot->object_address >= code.address)
                PDB_TRY(cover(search, &instruction, spot));
        PDB_TRY(add_frames(search, &instruction, &last_good));
        PDB_TRY(PDB_VEC_PUSH(search->arena, &search->instructions, instruction));
    }
    return NULL;
}

/* The source is worth showing even if objdump is missing, or does not know the machine. */
static struct pdb_error *disassemble_ranges(struct search *search)
{
    for (size_t i = 0; i < search->ranges.len; i++) {
        struct pdb_error *err = disassemble(search, search->ranges.items[i]);
        if (pdb_error_code(err) == PDB_CANCELLED || pdb_error_code(err) == PDB_NO_MEMORY)
            return err;
        if (err) {
            pdb_note(search->listing->context, "no instructions: %s", pdb_error_message(err));
            pdb_error_free(err);
            break;
        }
    }
    return NULL;
}

static struct pdb_error *add_synthetic(struct search *search)
{
    for (size_t i = 0; i < search->spots.len; i++) {
        struct spot *spot = &search->spots.items[i];
        struct pdb_instruction instruction = {spot->mapping, spot->address, spot->address + 1, spot->address,
                                              .is_synthetic = true};
        if (spot->is_covered)
            continue;
        PDB_TRY(cover(search, &instruction, spot));
        PDB_TRY(PDB_VEC_PUSH(search->arena, &search->instructions, instruction));
    }
    return NULL;
}

static int compare_instructions(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_instruction *a = left, *b = right;
    int order = PDB_COMPARE(a->address, b->address);
    order = order ? order : PDB_COMPARE(a->mapping, b->mapping);
    order = order ? order : PDB_COMPARE(a->locations.len, b->locations.len);
    return order || !a->locations.len ? order : PDB_COMPARE(a->locations.items[0], b->locations.items[0]);
}

struct pdb_error *pdb_instructions_find(struct pdb_listing *listing, const bool *is_wanted, pdb_instructions *out)
{
    struct search search = {listing, listing->context->arena, .catalog = &listing->report.loaded.profile->catalog};
    PDB_TRY(PDB_NEW(search.arena, search.catalog->mappings.len, &search.modules));
    PDB_TRY(find_spots(&search, is_wanted));
    PDB_TRY(find_ranges(&search));
    PDB_TRY(disassemble_ranges(&search));
    PDB_TRY(add_synthetic(&search));
    *out = search.instructions;
    PDB_SORT(out->items, out->len, compare_instructions, NULL);
    for (size_t i = 0; i < out->len; i++) {
        struct pdb_instruction *instruction = &out->items[i];
        PDB_TRY(pdb_ledger_new_account(&listing->ledger, &instruction->account));
        for (size_t k = 0; k < instruction->locations.len; k++)
            PDB_TRY(pdb_ledger_charge(&listing->ledger, instruction->locations.items[k], instruction->account, true));
    }
    return NULL;
}
