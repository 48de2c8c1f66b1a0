#include "query/scopes/options.h"

static struct pdb_error *parse_derivation(const struct pdb_option_value *value, void *field)
{
    struct pdb_scopes_options *options = field;
    struct pdb_derivation derivation;
    struct pdb_str formula = value->text;
    bool has_name = pdb_str_find(formula, PDB_STR("=")) != pdb_str_find(formula, PDB_STR("=="));
    if (!has_name || !pdb_str_split(&formula, '=', &derivation.name) || !pdb_str_trim(derivation.name).len)
        return pdb_error_new(PDB_USAGE, "expected NAME=FORMULA, such as 'own=100*$1/$0'");
    derivation.name = pdb_str_trim(derivation.name);
    PDB_TRY(pdb_formula_parse(value->arena, formula, &derivation.formula));
    return PDB_VEC_PUSH(value->arena, &options->derivations, derivation);
}

static struct pdb_error *parse_kinds(const struct pdb_option_value *value, void *field)
{
    struct pdb_option_value item = *value;
    for (struct pdb_str rest = value->text; pdb_str_split(&rest, ',', &item.text);) {
        enum pdb_place_kind kind;
        PDB_TRY(pdb_parse_choice(&item, &kind));
        *(unsigned *)field |= 1U << kind;
    }
    return NULL;
}

static struct pdb_error *parse_scale(const struct pdb_option_value *value, void *field)
{
    struct pdb_str divisor_text = value->text, scale_text = {0};
    double *scale = field, divisor = 1;
    pdb_str_split(&divisor_text, '/', &scale_text);
    if (!pdb_str_to_double(scale_text, scale) || (divisor_text.len && !pdb_str_to_double(divisor_text, &divisor)) ||
        *scale <= 0 || divisor <= 0)
        return pdb_error_new(PDB_USAGE, "expected a number or a fraction above 0, such as 8 or 1/8");
    *scale /= divisor;
    return NULL;
}

static struct pdb_error *parse_open(const struct pdb_option_value *value, void *field)
{
    struct pdb_scopes_options *options = field;
    pdb_ids path = {0};
    for (struct pdb_str rest = value->text, word; !pdb_str_is(value->text, "0") && pdb_str_split(&rest, '.', &word);) {
        int64_t position;
        if (!pdb_str_to_int(word, &position) || position < 1 || position > UINT32_MAX)
            return pdb_error_new(PDB_USAGE, "expected 0, or positions from 1 with dots between them, such as 1.3.2");
        PDB_TRY(PDB_VEC_PUSH(value->arena, &path, (pdb_id)(position - 1)));
    }
    return PDB_VEC_PUSH(value->arena, &options->open, path);
}

#define FIELD(name) offsetof(struct pdb_scopes_options, name)

static const struct pdb_option scopes_options[] = {
    {"view", "VIEW", "Show the calling contexts, the callers of each procedure, or the program's own structure",
     "top-down", pdb_parse_choice, FIELD(view), .choices = pdb_view_kinds},
    {"hot-path", .help = "Show only the path that follows the costliest child while it has half of its parent's cost",
     .parse = pdb_parse_switch, .field = FIELD(hot_path)},
    {"depth", "N", "Show this many levels. The default is all, or up to four in the bottom-up view",
     .parse = pdb_parse_count, .field = FIELD(depth)},
    {"open", "ROW",
     "Show a folded tree, opened down to this row: 1.3 is the third child of the first row, and 0 the top. "
     "--hot-path then opens on from the last ROW, and --nodecount opens the way to the costliest rows",
     .parse = parse_open, .flags = PDB_OPTION_REPEATS},
    {"kind", "KIND", "Rank the rows of this kind in one list", .parse = parse_kinds, .field = FIELD(kinds),
     .choices = pdb_place_kinds, .flags = PDB_OPTION_REPEATS},
    {"filter", "MODE:GLOB",
     "Remove matching scopes (self), what is below them (descendants) or both (all), keeping their cost",
     .parse = pdb_parse_scope_filter, .field = FIELD(filters), .flags = PDB_OPTION_REPEATS},
    {"all-metrics", .help = "Add a column for every metric that has values, and for every stored statistic",
     .parse = pdb_parse_switch, .field = FIELD(all_metrics)},
    {"derive", "NAME=FORMULA",
     "Add a column. $0 and $1 are the first column's inclusive and exclusive values, @0 its total",
     .parse = parse_derivation, .flags = PDB_OPTION_REPEATS},
    {"stats", "LABEL[,LABEL]", "Add the min, mean, max, stddev and max/mean over the values of this label",
     .parse = pdb_parse_list, .field = FIELD(stats)},
    {"base-scale", "X", "Multiply the --diff-base by this before subtracting it", "1", parse_scale,
     .field = FIELD(base_scale)},
    {"sort", "COLUMN", "Sort by this column, or by name or source. The default is the first column",
     .parse = pdb_parse_text, .field = FIELD(sort)},
    {"cum", .help = "Sort by inclusive values", .parse = pdb_parse_switch, .field = FIELD(cum)},
    {"flat", .help = "Sort by exclusive values, as the top of the bottom-up view does by default",
     .parse = pdb_parse_switch, .field = FIELD(flat)},
    {"nodecount", "N", "Show at most this many rows, the costliest", .parse = pdb_parse_count,
     .field = FIELD(node_count)},
    {"nodefraction", "F", "Hide rows below this part of the total. The default is 0.005 in text, and 0 in JSON and CSV",
     .parse = pdb_parse_number, .field = FIELD(node_fraction)},
    {"trim", .help = "Apply the two limits above; --trim=false shows everything", .fallback = "true",
     .parse = pdb_parse_switch, .field = FIELD(trim)},
};

const struct pdb_option_group pdb_scopes_group =
    PDB_OPTION_GROUP("Views and columns", scopes_options, struct pdb_scopes_options);
