#include "query/listing/blocks.h"

enum { MARGIN = 5, MAX_GAP = 20 };

typedef PDB_VEC(struct pdb_filing) filings;

static struct pdb_error *function_matches(const struct pdb_listing *listing, const struct pdb_function *function,
                                          bool *out)
{
    PDB_TRY(pdb_regex_match(listing->regex, function->name, out));
    if (!*out)
        PDB_TRY(pdb_regex_match(listing->regex, function->system_name, out));
    return *out ? NULL : pdb_regex_match(listing->regex, function->file, out);
}

/* Sets is_listed by function and, if it is not NULL, is_wanted by location. */
static struct pdb_error *find_interest(const struct pdb_listing *listing, bool *is_listed, bool *is_wanted)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_catalog *catalog = listing->ledger.catalog;
    bool *function_fits, *mapping_fits;
    PDB_TRY(PDB_NEW(&scratch, catalog->functions.len, &function_fits));
    PDB_TRY(PDB_NEW(&scratch, catalog->mappings.len, &mapping_fits));
    for (size_t i = 1; i < catalog->functions.len; i++)
        PDB_TRY(function_matches(listing, &catalog->functions.items[i], &function_fits[i]));
    for (size_t i = 1; i < catalog->mappings.len; i++)
        PDB_TRY(pdb_regex_match(listing->regex, catalog->mappings.items[i].file, &mapping_fits[i]));
    uint64_t address;
    bool is_address = pdb_listing_address(listing->pattern, &address);

    for (size_t i = 1; i < catalog->locations.len; i++) {
        const struct pdb_location *location = &catalog->locations.items[i];
        for (size_t k = 0; listing->ledger.is_used[i] && k < location->line_count; k++) {
            pdb_id function = location->lines[k].function;
            bool fits =
                function_fits[function] || (k == 0 && mapping_fits[location->mapping]) ||
                (k + 1 == location->line_count && is_address && pdb_location_address(catalog, location) == address);
            is_listed[function] |= fits;
            if (is_wanted)
                is_wanted[i] |= fits;
        }
    }
    return NULL;
}

static struct pdb_error *mark_interest(const struct pdb_listing *listing, bool *is_listed)
{
    return find_interest(listing, is_listed, NULL);
}

/* By function: its cleaned file name if it is of interest, else a string whose data is NULL. Interest goes by name, as
 * the debug information may describe a function a little differently from the profile. */
static struct pdb_error *find_files(const struct pdb_listing *listing, size_t profile_functions, struct pdb_str **out)
{
    struct pdb_arena *arena = listing->context->arena;
    const struct pdb_catalog *catalog = listing->ledger.catalog;
    struct pdb_str_interner names = {0};
    pdb_id ignored;
    for (size_t i = 0; i < profile_functions; i++)
        if (listing->is_listed[i])
            PDB_TRY(pdb_intern_str(arena, &names, catalog->functions.items[i].name, &ignored));
    PDB_TRY(PDB_NEW(arena, catalog->functions.len, out));
    for (size_t i = 0; i < catalog->functions.len; i++) {
        const struct pdb_function *function = &catalog->functions.items[i];
        if (pdb_find_str(&names, function->name) == PDB_NO_ID)
            continue;
        (*out)[i] = PDB_STR("");
        if (function->file.len)
            PDB_TRY(pdb_node_trim_path(arena, &(struct pdb_node_options){0}, function->file, &(*out)[i]));
    }
    return NULL;
}

static const struct pdb_function *function_of(const struct pdb_listing *listing, const struct pdb_filing *filing)
{
    return &listing->ledger.catalog->functions.items[filing->instruction->lines[filing->frame].function];
}

static int compare_filings(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_filing *a = left, *b = right;
    int order = pdb_str_compare(a->file, b->file);
    order = order ? order : pdb_str_compare(a->owner, b->owner);
    order = order ? order : PDB_COMPARE(a->line, b->line);
    order = order ? order : PDB_COMPARE(a->instruction, b->instruction);
    return order ? order : PDB_COMPARE(b->frame, a->frame);
}

static bool is_same_file(const struct pdb_filing *a, const struct pdb_filing *b)
{
    return pdb_str_equal(a->file, b->file) && pdb_str_equal(a->owner, b->owner);
}

static bool is_same_line(const struct pdb_filing *a, const struct pdb_filing *b)
{
    return a->line == b->line && is_same_file(a, b);
}

static struct pdb_error *file_instructions(struct pdb_listing *listing, filings *out)
{
    struct pdb_arena *arena = listing->context->arena;
    size_t profile_functions = listing->ledger.catalog->functions.len;
    bool *is_wanted;
    pdb_instructions instructions;
    struct pdb_str *files;
    PDB_TRY(PDB_NEW(arena, listing->ledger.catalog->locations.len, &is_wanted));
    PDB_TRY(find_interest(listing, listing->is_listed, is_wanted));
    PDB_TRY(pdb_instructions_find(listing, is_wanted, &instructions));
    PDB_TRY(find_files(listing, profile_functions, &files));
    for (size_t i = 0; i < instructions.len; i++) {
        const struct pdb_instruction *instruction = &instructions.items[i];
        for (size_t k = 0; k < instruction->line_count; k++) {
            struct pdb_line line = instruction->lines[k];
            struct pdb_filing filing = {files[line.function], .line = pdb_listing_line(line.line),
                                        .instruction = instruction, .frame = k};
            if (!filing.file.len)
                filing.owner = function_of(listing, &filing)->name;
            if (filing.file.data)
                PDB_TRY(PDB_VEC_PUSH(arena, out, filing));
        }
    }
    PDB_SORT(out->items, out->len, compare_filings, NULL);

    /* A function that was inlined into itself files an instruction twice under one line. */
    size_t kept = 0;
    for (size_t i = 0; i < out->len; i++)
        if (!kept || out->items[kept - 1].instruction != out->items[i].instruction ||
            !is_same_line(&out->items[kept - 1], &out->items[i]))
            out->items[kept++] = out->items[i];
    out->len = kept;
    return NULL;
}

/* Adds a line to the last block, or starts a block with it. */
static struct pdb_error *add_line(struct pdb_blocks *blocks, const struct pdb_filing *filing)
{
    struct pdb_listing *listing = &blocks->listing;
    struct pdb_block *last = blocks->all.len ? &blocks->all.items[blocks->all.len - 1] : NULL;
    struct pdb_block block = {function_of(listing, filing)->name, filing->file, .first_line = filing->line,
                              .last_line = filing->line, .filings = filing};
    bool continues_file = last && is_same_file(last->filings, filing);
    if (continues_file && pdb_str_equal(last->name, block.name) && filing->line - (last->last_line + 1) < MAX_GAP) {
        last->last_line = filing->line;
        return NULL;
    }
    PDB_TRY(pdb_ledger_new_account(&listing->ledger, &block.account));
    return PDB_VEC_PUSH(listing->context->arena, &blocks->all, block);
}

static struct pdb_error *form_blocks(struct pdb_blocks *blocks, filings *list)
{
    struct pdb_ledger *ledger = &blocks->listing.ledger;
    pdb_id line_account = 0;
    for (size_t i = 0; i < list->len; i++) {
        struct pdb_filing *filing = &list->items[i];
        if (i == 0 || !is_same_line(filing - 1, filing)) {
            PDB_TRY(add_line(blocks, filing));
            PDB_TRY(pdb_ledger_new_account(ledger, &line_account));
        }
        struct pdb_block *block = &blocks->all.items[blocks->all.len - 1];
        block->filing_count++;
        filing->line_account = line_account;
        const pdb_id accounts[] = {line_account, block->account};
        for (size_t k = 0; k < filing->instruction->locations.len; k++)
            for (size_t a = 0; a < PDB_COUNT_OF(accounts); a++)
                PDB_TRY(pdb_ledger_charge(ledger, filing->instruction->locations.items[k], accounts[a], true));
    }
    return pdb_ledger_settle(ledger);
}

static void add_margins(struct pdb_blocks *blocks)
{
    int64_t before = MARGIN;
    for (size_t i = 0; i < blocks->all.len; i++) {
        struct pdb_block *block = &blocks->all.items[i];
        bool has_next = i + 1 < blocks->all.len && is_same_file(block->filings, block[1].filings);
        int64_t after = has_next ? PDB_MIN(MARGIN, (block[1].first_line - block->last_line - 1) / 2) : MARGIN;
        if (block->first_line > 0)
            block->first_line = PDB_MAX(block->first_line - before, 1);
        block->last_line += after;
        before = after;
    }
}

static struct pdb_error *find_text(struct pdb_listing *listing, struct pdb_block *block)
{
    static const struct pdb_source_text no_file = {
        .problem = {"no source information", sizeof "no source information" - 1}};
    const struct pdb_filing *last = &block->filings[block->filing_count - 1];
    block->text = &no_file;
    if (!block->file.len)
        return NULL;
    return pdb_listing_source(listing, (struct pdb_wanted_source){function_of(listing, last)->file, last->line},
                              &block->text);
}

static struct pdb_error *keep_costly_blocks(struct pdb_blocks *blocks)
{
    size_t kept = 0;
    for (size_t i = 0; i < blocks->all.len; i++) {
        struct pdb_block block = blocks->all.items[i];
        if (pdb_blocks_cost(blocks, block.account).cum == 0)
            continue;
        PDB_TRY(find_text(&blocks->listing, &block));
        blocks->all.items[kept++] = block;
    }
    blocks->all.len = kept;
    return NULL;
}

struct pdb_error *pdb_blocks_load(struct pdb_blocks *blocks, const pdb_strs *sources)
{
    blocks->listing.mark = mark_interest;
    blocks->listing.goes_by_sample = true;
    PDB_TRY(pdb_listing_load(&blocks->listing, sources));
    filings list = {0};
    PDB_TRY(file_instructions(&blocks->listing, &list));
    PDB_TRY(form_blocks(blocks, &list));
    add_margins(blocks);
    return keep_costly_blocks(blocks);
}

bool pdb_block_next_row(const struct pdb_blocks *blocks, struct pdb_block_row *row)
{
    const struct pdb_block *block = row->block;
    const struct pdb_filing *end = block->filings + block->filing_count;
    if (!row->has_started)
        *row = (struct pdb_block_row){block, true, block->first_line - 1, .filings = block->filings};
    while (++row->line <= block->last_line) {
        row->filings += row->filing_count;
        row->filing_count = 0;
        while (row->filings + row->filing_count < end && row->filings[row->filing_count].line == row->line)
            row->filing_count++;
        row->cost = row->filing_count ? pdb_blocks_cost(blocks, row->filings->line_account) : (struct pdb_cost){0};
        row->text = pdb_source_line(block->text, row->line);
        if (pdb_source_has_line(block->text, row->line))
            return true;
        row->text = row->line ? PDB_STR("???") : PDB_STR("<instructions with unknown line numbers>");
        if (row->filing_count)
            return true;
    }
    return false;
}

struct pdb_error *pdb_blocks_inlined_text(struct pdb_blocks *blocks, struct pdb_line line, struct pdb_str *out)
{
    struct pdb_wanted_source wanted = {blocks->listing.ledger.catalog->functions.items[line.function].file,
                                       pdb_listing_line(line.line)};
    const struct pdb_source_text *text;
    *out = (struct pdb_str){0};
    if (!wanted.name.len)
        return NULL;
    PDB_TRY(pdb_listing_source(&blocks->listing, wanted, &text));
    *out = pdb_str_trim(pdb_source_line(text, line.line));
    return NULL;
}
