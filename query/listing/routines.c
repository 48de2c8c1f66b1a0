#include "query/listing/routines.h"

#include "query/no_match.h"

enum { MARGIN = 5 };

/* One frame of a listed function. Sorted, the frames of a routine and of a line are neighbours. */
struct frame {
    struct pdb_str name, file;
    const struct pdb_function *function;
    int64_t line;
    pdb_id location;
    bool is_innermost;
    pdb_id routine_account, line_account;
};
typedef PDB_VEC(struct frame) frames;

static const struct pdb_node_options *node_options(const struct pdb_listing *listing)
{
    return pdb_request_options(listing->context->request, &pdb_node_group);
}

static struct pdb_str name_of(const struct pdb_listing *listing, const struct pdb_function *function)
{
    bool keeps_overloads = node_options(listing)->granularity == PDB_BY_METHODS && function->system_name.len;
    return keeps_overloads ? function->system_name : function->name;
}

static size_t first_shown_line(const struct pdb_node_options *options, const struct pdb_location *location)
{
    return options->noinlines && location->line_count ? location->line_count - 1 : 0;
}

static struct pdb_error *mark_by_name(const struct pdb_listing *listing, bool *is_listed)
{
    const struct pdb_catalog *catalog = listing->ledger.catalog;
    const struct pdb_node_options *options = node_options(listing);
    for (size_t i = 1; i < catalog->locations.len; i++) {
        const struct pdb_location *location = &catalog->locations.items[i];
        for (size_t k = first_shown_line(options, location); listing->ledger.is_used[i] && k < location->line_count;
             k++)
            is_listed[location->lines[k].function] = true;
    }
    for (size_t i = 0; i < catalog->functions.len; i++)
        if (is_listed[i])
            PDB_TRY(pdb_regex_match(listing->regex, name_of(listing, &catalog->functions.items[i]), &is_listed[i]));
    return NULL;
}

static struct pdb_error *find_frames(const struct pdb_listing *listing, frames *out)
{
    struct pdb_arena *arena = listing->context->arena;
    const struct pdb_catalog *catalog = listing->ledger.catalog;
    const struct pdb_node_options *options = node_options(listing);
    struct pdb_str *files;
    PDB_TRY(PDB_NEW(arena, catalog->functions.len, &files));
    for (size_t i = 0; i < catalog->functions.len; i++)
        if (listing->is_listed[i] && catalog->functions.items[i].file.len)
            PDB_TRY(pdb_node_trim_path(arena, options, catalog->functions.items[i].file, &files[i]));

    for (pdb_id id = 1; id < catalog->locations.len; id++) {
        const struct pdb_location *location = &catalog->locations.items[id];
        size_t first = first_shown_line(options, location);
        for (size_t k = first; listing->ledger.is_used[id] && k < location->line_count; k++) {
            struct pdb_line line = location->lines[k];
            const struct pdb_function *function = &catalog->functions.items[line.function];
            if (listing->is_listed[line.function])
                PDB_TRY(PDB_VEC_PUSH(arena, out,
                                     (struct frame){name_of(listing, function), files[line.function], function,
                                                    pdb_listing_line(line.line), id, .is_innermost = k == first}));
        }
    }
    return NULL;
}

static int compare_routines(const struct frame *a, const struct frame *b)
{
    int order = pdb_str_compare(a->name, b->name);
    return order ? order : pdb_str_compare(a->file, b->file);
}

static int compare_frames(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct frame *a = left, *b = right;
    int order = compare_routines(a, b);
    order = order ? order : PDB_COMPARE(a->line, b->line);
    return order ? order : pdb_str_compare(a->function->file, b->function->file);
}

static struct pdb_error *charge_frames(struct pdb_ledger *ledger, frames *list)
{
    pdb_id routine = 0, line = 0;
    for (size_t i = 0; i < list->len; i++) {
        struct frame *frame = &list->items[i];
        bool starts_routine = i == 0 || compare_routines(frame - 1, frame) != 0;
        if (starts_routine)
            PDB_TRY(pdb_ledger_new_account(ledger, &routine));
        if (starts_routine || frame[-1].line != frame->line)
            PDB_TRY(pdb_ledger_new_account(ledger, &line));
        frame->routine_account = routine;
        frame->line_account = line;
        PDB_TRY(pdb_ledger_charge(ledger, frame->location, routine, frame->is_innermost));
        PDB_TRY(pdb_ledger_charge(ledger, frame->location, line, frame->is_innermost));
    }
    return pdb_ledger_settle(ledger);
}

/* Adds the routine of these frames, unless its values cancel on every line. */
static struct pdb_error *add_routine(struct pdb_listing *listing, const struct frame *first, const struct frame *end,
                                     pdb_routines *routines)
{
    struct pdb_arena *arena = listing->context->arena;
    const struct pdb_cost *accounts = listing->ledger.accounts.items;
    struct pdb_routine routine = {first->name, first->file, accounts[first->routine_account], .first_line = INT64_MAX,
                                  .path = first->function->file};
    for (const struct frame *frame = first; frame < end; frame++) {
        struct pdb_cost cost = accounts[frame->line_account];
        if (pdb_cost_is_zero(cost))
            continue;
        int64_t start = frame->function->start_line ? frame->function->start_line : frame->line - MARGIN;
        routine.first_line = PDB_MIN(routine.first_line, PDB_MAX(start, 1));
        routine.last_line = frame->line + MARGIN;
        if (frame == first || frame[-1].line != frame->line)
            PDB_TRY(PDB_VEC_PUSH(arena, &routine.lines, (struct pdb_routine_line){frame->line, cost}));
    }
    if (routine.lines.len == 0)
        return NULL;
    struct pdb_wanted_source wanted = {first->function->file, routine.last_line - MARGIN};
    if (routine.file.len)
        PDB_TRY(pdb_listing_source(listing, wanted, &routine.text));
    return PDB_VEC_PUSH(arena, routines, routine);
}

struct pdb_error *pdb_routines_load(struct pdb_listing *listing, const pdb_strs *sources, pdb_routines *out)
{
    listing->mark = mark_by_name;
    PDB_TRY(pdb_listing_load(listing, sources));
    frames list = {0};
    PDB_TRY(find_frames(listing, &list));
    PDB_SORT(list.items, list.len, compare_frames, NULL);
    PDB_TRY(charge_frames(&listing->ledger, &list));

    *out = (pdb_routines){0};
    for (size_t first = 0, end = 0; first < list.len; first = end) {
        while (end < list.len && list.items[end].routine_account == list.items[first].routine_account)
            end++;
        PDB_TRY(pdb_check_cancelled(listing->context));
        PDB_TRY(add_routine(listing, list.items + first, list.items + end, out));
    }
    return out->len || listing->is_one_of_two ? NULL : pdb_no_function_matches(listing->pattern);
}
