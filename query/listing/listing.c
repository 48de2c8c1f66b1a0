/* Usually one load is enough. Only if builds may differ is there a second, which tells their samples apart, and only if
 * they do differ a third, without the older ones. Of many spaces, a load keeps only the lines that it needs. */
#include "query/listing/listing.h"

#include "query/listing/mute.h"
#include "query/no_match.h"
#include "schema/canonical.h"

bool pdb_listing_address(struct pdb_str pattern, uint64_t *out)
{
    bool is_hex = pdb_str_skip(&pattern, PDB_STR("0x")) || pdb_str_skip(&pattern, PDB_STR("0X"));
    return pdb_str_to_uint(pattern, is_hex ? 16 : 10, out);
}

static struct pdb_error *find_listed(struct pdb_listing *listing, const struct pdb_loaded *loaded, bool averages)
{
    struct pdb_arena *arena = loaded->profile->arena;
    PDB_TRY(pdb_ledger_open(arena, loaded, averages, &listing->ledger));
    PDB_TRY(PDB_NEW(arena, loaded->profile->catalog.functions.len, &listing->is_listed));
    return listing->mark(listing, listing->is_listed);
}

/* Binaries, and frames without an address, are numbered as the sorted stacks first meet them. */
static void keep_order(const struct pdb_catalog *catalog, enum pdb_detail *details)
{
    const struct pdb_location *locations = catalog->locations.items;
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        struct pdb_scope scope = catalog->scopes.items[id];
        const struct pdb_location *own = &locations[scope.location];
        if (own->mapping != locations[catalog->scopes.items[scope.parent].location].mapping ||
            !pdb_location_address(catalog, own))
            details[scope.location] = PDB_KEEP_CALLERS;
    }
}

/* Builds are told apart by all the functions of the listed files. */
static struct pdb_error *judge(void *argument, const struct pdb_loaded *part, enum pdb_detail *details)
{
    struct pdb_listing listing = *(const struct pdb_listing *)argument;
    const struct pdb_catalog *catalog = &part->profile->catalog;
    bool is_survey = listing.builds.pass == PDB_TELL_BUILDS_APART;
    enum pdb_detail *of_function, of_listed = PDB_KEEP_LINES;
    if (listing.goes_by_sample)
        of_listed = is_survey ? PDB_KEEP_ALL : PDB_KEEP_CALLERS;
    PDB_TRY(find_listed(&listing, part, false));
    PDB_TRY(PDB_NEW(part->profile->arena, catalog->functions.len, &of_function));
    for (size_t id = 0; id < catalog->functions.len; id++)
        if (listing.is_listed[id])
            of_function[id] = of_listed;
        else if (is_survey && pdb_find_str(&listing.files, catalog->functions.items[id].file) != PDB_NO_ID)
            of_function[id] = PDB_KEEP_LINES;

    for (size_t id = 1; id < catalog->locations.len; id++)
        for (size_t i = 0; i < catalog->locations.items[id].line_count; i++)
            details[id] = PDB_MAX(details[id], of_function[catalog->locations.items[id].lines[i].function]);
    if (of_listed == PDB_KEEP_CALLERS)
        keep_order(catalog, details);
    return NULL;
}

/* A lone file keeps the samples that count only in its other metrics. They must not take part in the numbering. */
static void drop_weightless(struct pdb_samples *samples, size_t metric)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->keys.len; i++)
        if (pdb_samples_row(samples, i)[metric])
            pdb_samples_keep(samples, i, &kept);
    pdb_samples_truncate(samples, kept);
}

static struct pdb_error *load(struct pdb_listing *listing, const pdb_strs *sources, enum pdb_build_pass pass)
{
    const struct pdb_loaded *loaded = &listing->report.loaded;
    const struct pdb_report_options *options = pdb_request_options(listing->context->request, &pdb_report_group);
    bool averages = listing->goes_by_sample && options->mean;
    struct pdb_reducer reducer = {judge, listing, .opens_binaries = listing->goes_by_sample,
                                  .needs_positives = listing->goes_by_sample};
    struct pdb_needs needs = {.all_labels = averages,
                              .classify = pdb_builds_classify,
                              .argument = &listing->builds,
                              .reducer = averages ? NULL : &reducer};
    pdb_builds_start_pass(&listing->builds, pass);
    needs.ignore_base =
        listing->is_one_of_two || (pass == PDB_KEEP_CHOSEN_BUILDS && !pdb_builds_keep_base(&listing->builds));
    PDB_TRY(pdb_report_load(listing->context, sources, &needs, &listing->report));
    if (listing->goes_by_sample && !loaded->in_file_order) {
        if (!averages)
            drop_weightless(&loaded->profile->samples, loaded->metric);
        PDB_TRY(pdb_profile_make_canonical(loaded->profile));
    }
    return find_listed(listing, loaded, averages);
}

static struct pdb_error *gather_files(struct pdb_listing *listing)
{
    const struct pdb_catalog *catalog = listing->ledger.catalog;
    pdb_id ignored;
    for (size_t id = 1; id < catalog->functions.len; id++)
        if (listing->is_listed[id] && catalog->functions.items[id].file.len)
            PDB_TRY(
                pdb_intern_str(listing->context->arena, &listing->files, catalog->functions.items[id].file, &ignored));
    return NULL;
}

static struct pdb_error *leave_out_older_builds(struct pdb_listing *listing, const pdb_strs *sources)
{
    PDB_SCOPED(pdb_mute_end) struct pdb_mute mute = {0};
    pdb_mute_begin(&mute, listing->context);
    PDB_TRY(gather_files(listing));
    struct pdb_listing survey = *listing;
    PDB_TRY(load(&survey, sources, PDB_TELL_BUILDS_APART));
    if (survey.report.loaded.profiles != listing->report.loaded.profiles)
        return pdb_error_new(PDB_UNSUPPORTED, "these profiles may come from different builds, and telling them apart "
                                              "means reading them twice: give files in place of pipes");
    listing->builds = survey.builds;
    PDB_TRY(pdb_builds_choose(&listing->builds, &survey.report.loaded, survey.is_listed));
    PDB_TRY(pdb_builds_describe(&listing->builds, &listing->caveat));
    return listing->caveat.len ? load(listing, sources, PDB_KEEP_CHOSEN_BUILDS) : NULL;
}

struct pdb_error *pdb_listing_load(struct pdb_listing *listing, const pdb_strs *sources)
{
    struct pdb_context *context = listing->context;
    PDB_TRY(pdb_regex_compile(context->arena, listing->pattern, PDB_MATCH_ANYWHERE, &listing->regex));
    listing->builds = (struct pdb_builds){.context = context, .finder = listing->finder};
    PDB_TRY(load(listing, sources, PDB_COUNT_BUILDS));
    const struct pdb_catalog *catalog = &listing->report.loaded.profile->catalog;
    if (!memchr(listing->is_listed, true, catalog->functions.len))
        return listing->is_one_of_two ? NULL : pdb_no_function_matches(listing->pattern);

    bool may_differ;
    PDB_TRY(pdb_builds_may_differ(&listing->builds, catalog, listing->is_listed, &may_differ));
    if (may_differ)
        PDB_TRY(leave_out_older_builds(listing, sources));
    if (listing->caveat.len)
        pdb_note(context, "%.*s", PDB_STR_ARG(listing->caveat));
    return NULL;
}

struct pdb_error *pdb_listing_source(struct pdb_listing *listing, struct pdb_wanted_source wanted,
                                     const struct pdb_source_text **out)
{
    struct pdb_arena *arena = listing->context->arena;
    pdb_id id;
    PDB_TRY(pdb_intern_str(arena, &listing->file_names, wanted.name, &id));
    if (id == listing->texts.len) {
        PDB_TRY(pdb_finder_find(listing->finder, pdb_builds_owner(&listing->builds, wanted.name), wanted, out));
        PDB_TRY(PDB_VEC_PUSH(arena, &listing->texts, *out));
    }
    *out = listing->texts.items[id];
    return NULL;
}
