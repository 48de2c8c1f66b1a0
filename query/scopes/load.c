/* Loads the profile of a sheet, and settles which of its metrics and summaries become columns. */
#include "query/scopes/sheet.h"
#include "schema/import.h"

size_t pdb_sheet_find_metric(const struct pdb_sheet *sheet, struct pdb_str name)
{
    const struct pdb_header *header = &sheet->loaded.profile->header;
    for (size_t i = 0; i < header->metrics.len; i++)
        if (pdb_str_equal(header->metrics.items[i].name, name))
            return i;
    return PDB_NOWHERE;
}

static struct pdb_error *want_once(struct pdb_sheet *sheet, struct pdb_wanted_column column)
{
    for (size_t i = 0; i < sheet->wanted.len; i++)
        if (sheet->wanted.items[i].metric == column.metric && pdb_str_equal(sheet->wanted.items[i].name, column.name))
            return NULL;
    return PDB_VEC_PUSH(sheet->arena, &sheet->wanted, column);
}

static struct pdb_wanted_column metric_column(const struct pdb_sheet *sheet, size_t metric)
{
    return (struct pdb_wanted_column){metric, sheet->loaded.profile->header.metrics.items[metric].name};
}

/** The name may be spelled as hpcviewer's column is, with ":Sum" and " (I)" or " (E)". */
static bool find_by_name(const struct pdb_sheet *sheet, struct pdb_str name, struct pdb_wanted_column *out)
{
    static const char *const suffixes[] = {"", " (I)", " (E)", ":Sum"};
    const pdb_summaries *summaries = &sheet->loaded.profile->summaries;
    for (size_t i = 0; i < PDB_COUNT_OF(suffixes); i++) {
        if (!pdb_str_ends_with(name, pdb_str_of(suffixes[i])))
            continue;
        name.len -= strlen(suffixes[i]);
        *out = (struct pdb_wanted_column){pdb_sheet_find_metric(sheet, name), name};
        if (out->metric != PDB_NOWHERE)
            return true;
        for (size_t k = 0; k < summaries->len; k++)
            if (pdb_str_equal(summaries->items[k].name, name))
                return true;
    }
    return false;
}

static struct pdb_error *want_everything(struct pdb_sheet *sheet)
{
    const struct pdb_profile *profile = sheet->loaded.profile;
    for (size_t i = 0; i < profile->header.metrics.len; i++)
        if (sheet->loaded.totals[i] != 0)
            PDB_TRY(want_once(sheet, metric_column(sheet, i)));
    for (size_t i = 0; i < profile->summaries.len; i++) {
        const struct pdb_summary *summary = &profile->summaries.items[i];
        if (!summary->is_hidden && pdb_sheet_find_metric(sheet, summary->name) == PDB_NOWHERE)
            PDB_TRY(want_once(sheet, (struct pdb_wanted_column){PDB_NOWHERE, summary->name}));
    }
    return NULL;
}

/** A metric that a formula names need not be asked for as well. */
static struct pdb_error *want_referenced(struct pdb_sheet *sheet)
{
    for (size_t i = 0; i < sheet->options->derivations.len; i++) {
        const struct pdb_formula *formula = &sheet->options->derivations.items[i].formula;
        for (size_t k = 0; k < formula->references.len; k++) {
            struct pdb_wanted_column column;
            struct pdb_str name = formula->references.items[k].name;
            if (name.len && find_by_name(sheet, name, &column))
                PDB_TRY(want_once(sheet, column));
        }
    }
    return NULL;
}

static bool formulas_name_columns(const struct pdb_scopes_options *options)
{
    for (size_t i = 0; i < options->derivations.len; i++)
        for (size_t k = 0; k < options->derivations.items[i].formula.references.len; k++)
            if (options->derivations.items[i].formula.references.items[k].name.len)
                return true;
    return false;
}

/** Only a loaded profile tells which summaries there are. So if --metric was refused, load without it and look. */
static bool load_summaries(struct pdb_sheet *sheet, const pdb_strs *sources, struct pdb_needs needs)
{
    const struct pdb_select_options *given = pdb_request_options(sheet->context->request, &pdb_select_group);
    struct pdb_select_options select = *given;
    select.metrics = (pdb_strs){0};
    needs.all_metrics = true;
    if (!given->metrics.len)
        return false;
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_load_with(sheet->context, sources, &select, &needs, &sheet->loaded);
    for (size_t i = 0; i < given->metrics.len && !err; i++) {
        struct pdb_wanted_column column;
        if (!find_by_name(sheet, given->metrics.items[i], &column))
            return false;
        err = want_once(sheet, column);
    }
    return !err;
}

/** A named place has no address, so the builds of a program share it for as long as its lines stay. */
static struct pdb_error *keep_places(PDB_UNUSED void *argument, const struct pdb_loaded *part, enum pdb_detail *details)
{
    const struct pdb_catalog *catalog = &part->profile->catalog;
    for (size_t id = 1; id < catalog->locations.len; id++)
        details[id] =
            pdb_location_is_known_by_names(catalog, &catalog->locations.items[id]) ? PDB_KEEP_MODULE : PDB_KEEP_ALL;
    return NULL;
}

struct pdb_error *pdb_sheet_load(struct pdb_sheet *sheet, const pdb_strs *sources)
{
    static const struct pdb_reducer reducer = {.judge = keep_places};
    const struct pdb_scopes_options *options = sheet->options;
    struct pdb_needs needs = {.structure = true,
                              .all_metrics = options->all_metrics || formulas_name_columns(options),
                              .labels = options->stats,
                              /* Statistics count the members of the roster, which a reduced one may repeat. */
                              .reducer = options->stats.len ? NULL : &reducer};
    struct pdb_error *err = pdb_load(sheet->context, sources, &needs, &sheet->loaded);
    if (err) {
        bool may_be_metric = pdb_error_code(err) == PDB_NOT_FOUND || pdb_error_code(err) == PDB_USAGE;
        if (!may_be_metric || !load_summaries(sheet, sources, needs))
            return err;
        pdb_error_free(err);
    } else {
        for (size_t i = 0; i < sheet->loaded.metrics.len; i++)
            PDB_TRY(PDB_VEC_PUSH(sheet->arena, &sheet->wanted, metric_column(sheet, sheet->loaded.metrics.items[i])));
    }
    if (options->all_metrics)
        PDB_TRY(want_everything(sheet));
    return want_referenced(sheet);
}
