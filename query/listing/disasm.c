/* Annotated assembly of the symbols that match and have samples. */
#include <inttypes.h>

#include "base/escape.h"
#include "query/listing/columns.h"
#include "query/listing/listing.h"
#include "query/listing/listings.h"
#include "query/listing/mute.h"
#include "query/listing/objdump.h"
#include "query/no_match.h"
#include "query/symbols/module.h"
#include "query/symbols/search.h"

enum { TEXT_WIDTH = 40, NOTE_COLUMN = 74 };

struct sampled {
    uint64_t address;
    pdb_id location;
};

struct instruction {
    struct pdb_machine_code code;
    struct pdb_line line; /* The innermost; its function is 0 if unknown. */
    pdb_id account;
};

struct routine {
    pdb_strs names; /* Then its aliases. */
    struct pdb_str binary;
    uint64_t address;
    pdb_id mapping, account;
    PDB_VEC(struct instruction) instructions;
};

struct disassembly {
    struct pdb_context *context;
    struct pdb_arena *arena;
    enum pdb_detail *details; /* If set, the profile is one space's, and the routines' locations are only marked. */
    struct pdb_report report;
    struct pdb_catalog *catalog;
    struct pdb_ledger ledger;
    struct pdb_regex *regex;
    bool is_address;
    uint64_t address;
    PDB_VEC(struct routine) routines;
    pdb_strs problems; /* For binaries that are needed and not at hand. */
};

static struct pdb_error *names_match(struct disassembly *disassembly, struct pdb_str name, struct pdb_str system_name,
                                     bool *out)
{
    if (!*out)
        PDB_TRY(pdb_regex_match(disassembly->regex, name, out));
    return *out ? NULL : pdb_regex_match(disassembly->regex, system_name, out);
}

/* Gives each mapping the first of its locations whose outermost function matches, or 0. */
static struct pdb_error *find_mappings(struct disassembly *disassembly, pdb_id **out)
{
    const struct pdb_catalog *catalog = disassembly->catalog;
    PDB_TRY(PDB_NEW(disassembly->arena, catalog->mappings.len, out));
    for (pdb_id id = 1; id < catalog->locations.len; id++) {
        const struct pdb_location *location = &catalog->locations.items[id];
        if (!disassembly->ledger.is_used[id] || (*out)[location->mapping])
            continue;
        /* Without names, as under --symbolize=none, only the binary can tell. */
        bool is_wanted = disassembly->is_address || location->line_count == 0;
        if (location->line_count) {
            const struct pdb_function *function =
                &catalog->functions.items[location->lines[location->line_count - 1].function];
            PDB_TRY(names_match(disassembly, function->name, function->system_name, &is_wanted));
        }
        (*out)[location->mapping] = is_wanted ? id : 0;
    }
    return NULL;
}

static struct pdb_error *name_routine(struct disassembly *disassembly, struct pdb_aliases symbol,
                                      struct routine *routine, bool *matches)
{
    struct pdb_arena *arena = disassembly->arena;
    const struct pdb_symbolize_mode *mode = &pdb_symbolize_options(disassembly->context)->mode;
    for (size_t i = 0; i < symbol.len; i++) {
        struct pdb_function function = {.name = symbol.items[i].name};
        PDB_TRY(pdb_demangle(arena, mode->is_off ? PDB_DEMANGLE_NONE : mode->demangle, &function));
        if (!disassembly->is_address)
            PDB_TRY(names_match(disassembly, function.name, symbol.items[i].name, matches));
        if (pdb_strs_find(&routine->names, function.name) == PDB_NOWHERE)
            PDB_TRY(PDB_VEC_PUSH(arena, &routine->names, function.name));
    }
    return NULL;
}

static struct pdb_error *add_instructions(struct disassembly *disassembly, struct pdb_module *module, uint64_t end,
                                          struct routine *routine)
{
    struct pdb_context *context = disassembly->context;
    pdb_machine_codes codes;
    PDB_TRY(pdb_objdump(context, module->code, routine->address, end, &codes));
    for (size_t i = 0; i < codes.len; i++) {
        struct instruction instruction = {.code = codes.items[i]};
        struct pdb_location place = {0};
        PDB_TRY(pdb_module_lines(module, &pdb_symbolize_options(context)->mode, instruction.code.address,
                                 disassembly->catalog, &place));
        if (place.line_count && place.lines[0].line)
            instruction.line = place.lines[0];
        PDB_TRY(pdb_ledger_new_account(&disassembly->ledger, &instruction.account));
        PDB_TRY(PDB_VEC_PUSH(context->arena, &routine->instructions, instruction));
    }
    return NULL;
}

static struct pdb_error *charge_routine(struct disassembly *disassembly, struct routine *routine, struct sampled sample)
{
    PDB_TRY(pdb_ledger_charge(&disassembly->ledger, sample.location, routine->account, true));
    size_t count =
        PDB_COUNT_UP_TO(routine->instructions.items, routine->instructions.len, code.address, sample.address);
    if (count == 0)
        return NULL;
    struct instruction *instruction = &routine->instructions.items[count - 1];
    const struct pdb_location *location = &disassembly->catalog->locations.items[sample.location];
    if (!instruction->line.function && location->line_count)
        instruction->line = location->lines[location->line_count - 1];
    return pdb_ledger_charge(&disassembly->ledger, sample.location, instruction->account, true);
}

/* A number may be an address in the binary or in the process. */
static bool holds_address(const struct disassembly *disassembly, const struct pdb_module *module, uint64_t from,
                          uint64_t to)
{
    struct pdb_location place = {.offset = disassembly->address - module->mapping.start};
    uint64_t address;
    if (place.offset >= module->mapping.limit - module->mapping.start || !pdb_module_address(module, &place, &address))
        address = disassembly->address;
    return from <= address && address < to;
}

/* Takes the samples of one symbol from the front of the list. */
static struct pdb_error *add_symbol(struct disassembly *disassembly, struct pdb_module *module, pdb_id mapping,
                                    const struct sampled *samples, size_t count, size_t *taken)
{
    struct pdb_aliases symbol;
    PDB_TRY(pdb_elf_symbol(module->symbols, samples[0].address, &symbol));
    *taken = 1;
    if (symbol.len == 0)
        return NULL;
    uint64_t end = PDB_MAX(symbol.items[0].end, symbol.items[0].padded_end);
    *taken = PDB_COUNT_UP_TO(samples, count, address, end - 1);

    struct routine routine = {
        .binary = pdb_module_name(&module->mapping), .address = symbol.items[0].address, .mapping = mapping};
    bool matches = disassembly->is_address && holds_address(disassembly, module, routine.address, end);
    PDB_TRY(name_routine(disassembly, symbol, &routine, &matches));
    for (size_t i = 0; i < *taken && matches && disassembly->details; i++)
        disassembly->details[samples[i].location] = PDB_KEEP_ALL;
    if (!matches || disassembly->details)
        return NULL;
    PDB_TRY(pdb_ledger_new_account(&disassembly->ledger, &routine.account));
    PDB_TRY(add_instructions(disassembly, module, end, &routine));
    for (size_t i = 0; i < *taken; i++)
        PDB_TRY(charge_routine(disassembly, &routine, samples[i]));
    return PDB_VEC_PUSH(disassembly->arena, &disassembly->routines, routine);
}

static int compare_samples(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct sampled *a = left, *b = right;
    return a->address != b->address ? PDB_COMPARE(a->address, b->address) : PDB_COMPARE(a->location, b->location);
}

static struct pdb_error *add_mapping(struct disassembly *disassembly, pdb_id mapping)
{
    struct pdb_arena *arena = disassembly->arena;
    struct pdb_module module;
    PDB_TRY(pdb_module_open(disassembly->context, arena, disassembly->report.loaded.profile, mapping, &module));
    if (!module.code) {
        struct pdb_str problem;
        PDB_TRY(pdb_module_explain_no_code(arena, &module, &problem));
        bool is_known = pdb_strs_find(&disassembly->problems, problem) != PDB_NOWHERE;
        return is_known ? NULL : PDB_VEC_PUSH(arena, &disassembly->problems, problem);
    }

    PDB_VEC(struct sampled) samples = {0};
    for (pdb_id id = 1; id < disassembly->catalog->locations.len; id++) {
        const struct pdb_location *location = &disassembly->catalog->locations.items[id];
        uint64_t address;
        if (location->mapping == mapping && disassembly->ledger.is_used[id] &&
            pdb_module_address(&module, location, &address))
            PDB_TRY(PDB_VEC_PUSH(arena, &samples, (struct sampled){address, id}));
    }
    PDB_SORT(samples.items, samples.len, compare_samples, NULL);
    for (size_t at = 0, taken; at < samples.len; at += taken)
        PDB_TRY(add_symbol(disassembly, &module, mapping, samples.items + at, samples.len - at, &taken));
    return NULL;
}

static int compare_routines(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct routine *a = left, *b = right;
    int order = pdb_str_compare(a->names.items[0], b->names.items[0]);
    order = order ? order : PDB_COMPARE(a->address, b->address);
    return order ? order : PDB_COMPARE(a->mapping, b->mapping);
}

static struct pdb_error *take_profile(struct disassembly *disassembly, const struct pdb_loaded *loaded)
{
    disassembly->report.loaded = *loaded;
    disassembly->arena = loaded->profile->arena;
    disassembly->catalog = &loaded->profile->catalog;
    return pdb_ledger_open(disassembly->arena, loaded, false, &disassembly->ledger);
}

/* Another space may show that a binary is wanted, so each is searched. One location stays to show that for this. */
static struct pdb_error *judge(void *argument, const struct pdb_loaded *part, enum pdb_detail *details)
{
    struct disassembly survey = *(const struct disassembly *)argument;
    PDB_SCOPED(pdb_mute_end) struct pdb_mute mute = {0};
    pdb_id *matches;
    pdb_mute_begin(&mute, survey.context);
    survey.details = details;
    PDB_TRY(take_profile(&survey, part));
    PDB_TRY(find_mappings(&survey, &matches));
    for (pdb_id id = 0; id < survey.catalog->mappings.len; id++) {
        if (matches[id])
            details[matches[id]] = PDB_KEEP_ALL;
        /* A binary that cannot be read is an error only if it turns out to be wanted. */
        struct pdb_error *err = add_mapping(&survey, id);
        if (matches[id] || pdb_error_code(err) == PDB_NO_MEMORY || pdb_error_code(err) == PDB_TOO_LARGE)
            PDB_TRY(err);
        pdb_error_free(err);
    }
    return NULL;
}

/* Frames without names might be anything, so their binaries are blamed only if the names explain nothing. */
static struct pdb_error *explain_no_routine(struct disassembly *disassembly, struct pdb_str pattern)
{
    const struct pdb_catalog *catalog = disassembly->catalog;
    const pdb_strs *problems = &disassembly->problems;
    bool is_inlined = false, is_outermost = false;
    for (pdb_id id = 1; id < catalog->locations.len; id++) {
        const struct pdb_location *location = &catalog->locations.items[id];
        for (size_t i = 0; i < location->line_count && disassembly->ledger.is_used[id]; i++) {
            const struct pdb_function *function = &catalog->functions.items[location->lines[i].function];
            PDB_TRY(names_match(disassembly, function->name, function->system_name,
                                i + 1 < location->line_count ? &is_inlined : &is_outermost));
        }
    }
    if (is_inlined && !(is_outermost && problems->len))
        return pdb_error_new(PDB_NOT_FOUND,
                             "no symbol matches %.*s: code that is inlined is shown with its caller, and by `profdb "
                             "weblist`",
                             PDB_STR_ARG(pattern));
    if (problems->len == 0)
        return pdb_no_function_matches(pattern);
    for (size_t i = 1; i < problems->len; i++)
        pdb_note(disassembly->context, "%.*s", PDB_STR_ARG(problems->items[i]));
    struct pdb_error *err = pdb_error_new(PDB_NOT_FOUND, "%.*s", PDB_STR_ARG(problems->items[0]));
    return is_outermost || disassembly->is_address
               ? err
               : pdb_error_prefix(err, "no function with a name matches %.*s", PDB_STR_ARG(pattern));
}

static struct pdb_error *find_routines(struct disassembly *disassembly, struct pdb_str pattern)
{
    pdb_id *matches;
    PDB_TRY(find_mappings(disassembly, &matches));
    for (pdb_id id = 0; id < disassembly->catalog->mappings.len; id++)
        if (matches[id])
            PDB_TRY(add_mapping(disassembly, id));
    PDB_SORT(disassembly->routines.items, disassembly->routines.len, compare_routines, NULL);

    if (disassembly->routines.len == 0)
        return explain_no_routine(disassembly, pattern);
    for (size_t i = 0; i < disassembly->problems.len; i++)
        pdb_note(disassembly->context, "%.*s", PDB_STR_ARG(disassembly->problems.items[i]));
    return pdb_ledger_settle(&disassembly->ledger);
}

static void write_note(const struct disassembly *disassembly, struct pdb_line line)
{
    struct pdb_out *out = disassembly->context->out;
    const struct pdb_function *function = &disassembly->catalog->functions.items[line.function];
    pdb_out_char(out, ';');
    pdb_escape_text(out, function->name);
    if (function->file.len) {
        pdb_out_text(out, function->name.len ? " " : "");
        pdb_escape_text(out, pdb_str_base_name(function->file));
        pdb_out_printf(out, ":%" PRId64, line.line);
    }
}

static void write_instruction(const struct disassembly *disassembly, const struct instruction *instruction,
                              bool has_note)
{
    struct pdb_out *out = disassembly->context->out;
    size_t width = pdb_text_width(instruction->code.text);
    if (has_note && width >= TEXT_WIDTH) {
        pdb_out_repeat(out, ' ', NOTE_COLUMN);
        write_note(disassembly, instruction->line);
        pdb_out_char(out, '\n');
    }
    pdb_columns_write(&disassembly->report, disassembly->ledger.accounts.items[instruction->account]);
    pdb_out_printf(out, " %10" PRIx64 ": ", instruction->code.address);
    pdb_escape_text(out, instruction->code.text);
    if (has_note && width < TEXT_WIDTH) {
        pdb_out_repeat(out, ' ', TEXT_WIDTH - width);
        write_note(disassembly, instruction->line);
    }
    pdb_out_char(out, '\n');
}

static void write_routine(const struct disassembly *disassembly, const struct routine *routine)
{
    struct pdb_out *out = disassembly->context->out;
    for (size_t i = 0; i < routine->names.len; i++) {
        pdb_out_printf(out, "%7s ======================== ", i ? "AKA" : "ROUTINE");
        pdb_escape_text(out, routine->names.items[i]);
        pdb_out_char(out, '\n');
    }
    pdb_columns_write_sums(&disassembly->report, disassembly->ledger.accounts.items[routine->account]);
    struct pdb_line noted = {0};
    for (size_t i = 0; i < routine->instructions.len; i++) {
        struct pdb_line line = routine->instructions.items[i].line;
        bool has_note = line.function && (line.function != noted.function || line.line != noted.line);
        write_instruction(disassembly, &routine->instructions.items[i], has_note);
        noted = has_note ? line : noted;
    }
}

static void write_routine_json(const struct disassembly *disassembly, struct pdb_json *json,
                               const struct routine *routine)
{
    const struct pdb_cost *accounts = disassembly->ledger.accounts.items;
    pdb_json_object(json, NULL);
    pdb_json_str(json, "name", routine->names.items[0]);
    pdb_json_array(json, "aliases");
    for (size_t i = 1; i < routine->names.len; i++)
        pdb_json_str(json, NULL, routine->names.items[i]);
    pdb_json_end_array(json);
    pdb_json_str(json, "binary", routine->binary);
    pdb_columns_json(&disassembly->report, json, accounts[routine->account]);
    pdb_json_array(json, "instructions");
    for (size_t i = 0; i < routine->instructions.len; i++) {
        const struct instruction *instruction = &routine->instructions.items[i];
        pdb_json_object(json, NULL);
        pdb_json_int(json, "address", instruction->code.address);
        pdb_columns_json(&disassembly->report, json, accounts[instruction->account]);
        pdb_json_str(json, "text", instruction->code.text);
        pdb_line_json(json, disassembly->catalog, instruction->line);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static void write_json(const struct disassembly *disassembly)
{
    struct pdb_json json = {.out = disassembly->context->out};
    pdb_listing_json_start(&disassembly->report, &json, PDB_STR(""));
    for (size_t i = 0; i < disassembly->routines.len; i++)
        write_routine_json(disassembly, &json, &disassembly->routines.items[i]);
    pdb_listing_json_end(&json);
}

struct pdb_error *pdb_disasm(struct pdb_context *context, const struct pdb_listing_spec *spec)
{
    struct disassembly disassembly = {.context = context};
    struct pdb_report *report = &disassembly.report;
    disassembly.is_address = pdb_listing_address(spec->pattern, &disassembly.address);
    PDB_TRY(pdb_regex_compile(context->arena, spec->pattern, PDB_MATCH_ANYWHERE, &disassembly.regex));
    struct pdb_reducer reducer = {judge, &disassembly, .opens_binaries = true};
    PDB_TRY(pdb_report_load(context, spec->sources, &(struct pdb_needs){.reducer = &reducer}, report));
    PDB_TRY(take_profile(&disassembly, &report->loaded));
    PDB_TRY(find_routines(&disassembly, spec->pattern));

    if (pdb_request_format_is(context->request, "json")) {
        write_json(&disassembly);
        return NULL;
    }
    pdb_out_printf(context->out, "Total: %s\n", pdb_report_value(report, report->total).text);
    for (size_t i = 0; i < disassembly.routines.len; i++)
        write_routine(&disassembly, &disassembly.routines.items[i]);
    return NULL;
}
