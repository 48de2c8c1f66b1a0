/* Version 2 databases: sorts the columns of experiment.xml into additive metrics, whose own costs become samples, and
 * the rest, which are kept as summaries. */
#include <math.h>

#include "store/ingest/hpctoolkit/experiment.h"

/** What a Min without any value is stored as, give or take rounding. */
#define MISSING_BELOW 1e-300

/** What a column is to the profile. */
struct role {
    bool is_additive;      /* It holds a metric's costs, */
    bool is_partner;       /* or is the exclusive twin of a column that does. */
    struct pdb_str metric; /* The name of that metric. */
    bool is_per_thread;
    uint64_t rank, thread;
};

struct reader {
    struct pdb_hpc_experiment experiment;
    struct pdb_hpc_run *run;
    struct role *roles; /* By column. */
    pdb_hpc_matrices matrices;
    double *values, *below, *remainder; /* By element. */
};

/** The XML leaves zeros out, but each column is worked on in full. */
static struct pdb_error *spend_on_columns(const struct reader *reader, size_t count)
{
    enum { CELL_COST = 4 };
    return pdb_allowance_spend(&reader->run->reading->allowance, CELL_COST * count * reader->experiment.elements.len);
}

static bool strip_suffix(struct pdb_str *name, const char *suffix)
{
    bool has_suffix = pdb_str_ends_with(*name, pdb_str_of(suffix));
    if (has_suffix)
        name->len -= strlen(suffix);
    return has_suffix;
}

static void spread_values(const struct reader *reader, const struct pdb_hpc_column *column, double *out)
{
    double factor = column->kind == PDB_HPC_RAW && !column->counts_events ? column->period : 1;
    memset(out, 0, reader->experiment.elements.len * sizeof *out);
    for (size_t i = 0; i < column->values.len; i++)
        out[column->values.items[i].element] += column->values.items[i].value * factor;
}

/** Turns inclusive values into own costs. What a parent has beyond its children, rounding aside, is the cost of scopes
 * that the writer pruned, and becomes its own. False if some parent has less than its children. */
static bool subtract_children(const struct reader *reader, double *values)
{
    bool adds_up = true;
    memset(reader->below, 0, reader->experiment.elements.len * sizeof *reader->below);
    for (size_t i = reader->experiment.elements.len; i-- > 0;) {
        double inclusive = values[i] != 0 ? values[i] : reader->below[i];
        double own = inclusive - reader->below[i], rounding = PDB_HPC_ROUNDING * fabs(inclusive);
        adds_up &= own >= -rounding;
        values[i] = own > rounding || reader->experiment.elements.items[i].is_statement ? own : 0;
        reader->below[reader->experiment.elements.items[i].parent] += inclusive;
    }
    return adds_up;
}

/** Takes ".[RANK,THREAD]" off the metric's name. */
static void find_thread(struct role *role)
{
    struct pdb_str name = role->metric, rank;
    size_t bracket = pdb_str_find_last(name, '[');
    if (bracket == PDB_NOWHERE || !strip_suffix(&name, "]"))
        return;
    struct pdb_str numbers = pdb_str_slice(name, bracket + 1, name.len);
    name.len = bracket;
    role->is_per_thread = strip_suffix(&name, ".") && pdb_str_split(&numbers, ',', &rank) &&
                          pdb_str_to_uint(rank, 10, &role->rank) && pdb_str_to_uint(numbers, 10, &role->thread);
    if (role->is_per_thread)
        role->metric = name;
}

static struct role role_of(const struct reader *reader, const struct pdb_hpc_column *column)
{
    const struct pdb_summary *summary = &column->summary;
    struct role role = {.metric = summary->name, .is_additive = column->kind == PDB_HPC_RAW};
    if (column->kind != PDB_HPC_RAW && summary->is_inclusive && !summary->view.len) {
        strip_suffix(&role.metric, " (I)");
        bool is_sum = strip_suffix(&role.metric, ":Sum");
        if (column->kind == PDB_HPC_ACCUMULATOR)
            role.is_additive = is_sum && pdb_str_starts_with(pdb_str_trim(summary->combine), PDB_STR("sum"));
        if (column->kind == PDB_HPC_FINAL) {
            spread_values(reader, column, reader->values);
            role.is_additive = subtract_children(reader, reader->values);
        }
    }
    find_thread(&role);
    return role;
}

/** Columns for single threads add up to one metric, and make a Sum column of that name redundant. */
static void assign_roles(struct reader *reader)
{
    const struct pdb_hpc_column *columns = reader->experiment.columns.items;
    size_t count = reader->experiment.columns.len;
    for (size_t i = 0; i < count; i++)
        reader->roles[i] = role_of(reader, &columns[i]);
    for (size_t i = 0; i < count; i++) {
        struct role *role = &reader->roles[i];
        if (!role->is_additive)
            continue;
        size_t namesakes = 0;
        for (size_t k = 0; k < count; k++)
            namesakes += reader->roles[k].is_additive && pdb_str_equal(reader->roles[k].metric, role->metric);
        if (namesakes == 1 && columns[i].kind == PDB_HPC_RAW)
            role->metric = columns[i].summary.name;
        for (size_t k = 0; k < count; k++)
            if (columns[k].summary.id == columns[i].summary.partner && !reader->roles[k].is_additive)
                reader->roles[k] = (struct role){.is_partner = true, .metric = role->metric};
    }
}

static bool is_redundant(const struct reader *reader, const struct role *role)
{
    for (size_t i = 0; i < reader->experiment.columns.len && !role->is_per_thread; i++) {
        const struct role *other = &reader->roles[i];
        bool comes_first = other->is_per_thread || other < role;
        if (other->is_additive && comes_first && pdb_str_equal(other->metric, role->metric))
            return true;
    }
    return false;
}

static struct pdb_error *add_costs(struct reader *reader, size_t metric, pdb_id label_set, const double *own)
{
    for (size_t i = 0; i < reader->experiment.elements.len; i++) {
        struct pdb_hpc_cost cost = {{reader->experiment.elements.items[i].scope, label_set}, metric, own[i]};
        if (own[i] != 0)
            PDB_TRY(pdb_hpc_add_cost(reader->run, cost));
    }
    return NULL;
}

static double sum_of(const struct reader *reader, const double *values)
{
    double sum = 0;
    for (size_t i = 0; i < reader->experiment.elements.len; i++)
        sum += values[i];
    return sum;
}

/** The threads' values have full precision, so they replace those of the XML, which reader->remainder holds. If some
 * threads' files are missing, their share stays, without labels. */
static struct pdb_error *add_thread_costs(struct reader *reader, size_t metric, int64_t column)
{
    size_t count = reader->experiment.elements.len;
    double total = sum_of(reader, reader->remainder);
    double *whole;
    PDB_TRY(spend_on_columns(reader, reader->matrices.len));
    PDB_TRY(PDB_COPY(reader->run->scratch, reader->remainder, count, &whole));
    for (size_t i = 0; i < reader->matrices.len; i++) {
        PDB_TRY(pdb_hpc_read_matrix(&reader->experiment, &reader->matrices.items[i], column, reader->values));
        subtract_children(reader, reader->values);
        PDB_TRY(add_costs(reader, metric, reader->matrices.items[i].label_set, reader->values));
        for (size_t k = 0; k < count; k++)
            reader->remainder[k] -= reader->values[k];
    }

    struct pdb_str name = reader->run->profile->header.metrics.items[metric].name;
    double missing = sum_of(reader, reader->remainder), tolerance = 5 * PDB_HPC_ROUNDING * fabs(total);
    if (missing < -tolerance && total != 0)
        return pdb_error_new(PDB_MALFORMED, "the threads' files give %.*s a total of %g, but the XML says %g",
                             PDB_STR_ARG(name), total - missing, total);
    if (missing <= tolerance)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (reader->remainder[i] <= PDB_HPC_ROUNDING * whole[i])
            reader->remainder[i] = 0;
    PDB_TRY(pdb_reading_warn(reader->run->reading,
                             "%.1f%% of %.*s is in no .metric-db file, and so has no rank or thread",
                             100 * missing / total, PDB_STR_ARG(name)));
    return add_costs(reader, metric, 0, reader->remainder);
}

static struct pdb_error *add_metric(struct reader *reader, const struct pdb_hpc_column *column, const struct role *role)
{
    size_t metric;
    PDB_TRY(pdb_hpc_add_metric(reader->run, role->metric, &metric));
    spread_values(reader, column, reader->remainder);
    if (column->kind != PDB_HPC_RAW && !subtract_children(reader, reader->remainder))
        PDB_TRY(pdb_reading_warn(reader->run->reading,
                                 "some scopes have less %.*s than their children, whose sum is used",
                                 PDB_STR_ARG(role->metric)));

    pdb_id label_set = 0;
    if (role->is_per_thread)
        PDB_TRY(pdb_hpc_add_numbered_thread(reader->run, role->rank, role->thread, &label_set));
    for (size_t i = 0; i < reader->experiment.thread_columns.len && reader->matrices.len && !label_set; i++)
        if (pdb_str_equal(reader->experiment.thread_columns.items[i].name, role->metric))
            return add_thread_costs(reader, metric, reader->experiment.thread_columns.items[i].index);
    return add_costs(reader, metric, label_set, reader->remainder);
}

static struct pdb_error *add_summary(struct reader *reader, const struct pdb_hpc_column *column,
                                     const struct role *role)
{
    struct pdb_profile *profile = reader->run->profile;
    struct pdb_summary summary = column->summary;
    if (role->is_additive || role->is_partner) {
        summary.name = role->metric;
        return PDB_VEC_PUSH(profile->arena, &profile->summaries, summary);
    }
    if (column->kind == PDB_HPC_DERIVED && !summary.view.len) {
        summary.view = summary.finalize;
        summary.finalize = (struct pdb_str){0};
    }
    if (!strip_suffix(&summary.name, " (I)"))
        strip_suffix(&summary.name, " (E)");
    if (summary.view.len)
        strip_suffix(&summary.name, ":Sum");
    for (size_t i = 0; i < column->values.len; i++) {
        const struct pdb_hpc_value *value = &column->values.items[i];
        const struct pdb_hpc_element *element = &reader->experiment.elements.items[value->element];
        /* A call only repeats the values of its callees. */
        if (fabs(value->value) >= MISSING_BELOW && !(element->is_call && element->has_children))
            PDB_TRY(PDB_VEC_PUSH(profile->arena, &summary.values,
                                 (struct pdb_summary_value){element->scope, value->value}));
    }
    return PDB_VEC_PUSH(profile->arena, &profile->summaries, summary);
}

struct pdb_error *pdb_hpc_read_version_2(struct pdb_hpc_run *run, struct pdb_str xml)
{
    struct reader reader = {.experiment.run = run, .run = run};
    const struct pdb_hpc_experiment *experiment = &reader.experiment;
    PDB_TRY(pdb_error_wrap(pdb_hpc_parse_xml(&reader.experiment, xml), "experiment.xml"));
    if (experiment->columns.len > PDB_HPC_MAX_COLUMNS)
        return pdb_error_new(PDB_TOO_LARGE, "experiment.xml has more than %d columns", PDB_HPC_MAX_COLUMNS);
    PDB_TRY(spend_on_columns(&reader, experiment->columns.len));
    if (experiment->thread_columns.len)
        PDB_TRY(pdb_hpc_find_matrices(run, &reader.matrices));
    PDB_TRY(PDB_NEW(run->scratch, experiment->columns.len, &reader.roles));
    PDB_TRY(PDB_NEW(run->scratch, experiment->elements.len, &reader.values));
    PDB_TRY(PDB_NEW(run->scratch, experiment->elements.len, &reader.below));
    PDB_TRY(PDB_NEW(run->scratch, experiment->elements.len, &reader.remainder));
    assign_roles(&reader);

    bool has_summaries = false;
    for (size_t i = 0; i < experiment->columns.len; i++) {
        const struct role *role = &reader.roles[i];
        has_summaries |= !role->is_additive && !role->is_partner;
        if (role->is_additive && !is_redundant(&reader, role))
            PDB_TRY(add_metric(&reader, &experiment->columns.items[i], role));
    }
    for (size_t i = 0; i < experiment->columns.len && has_summaries; i++)
        PDB_TRY(add_summary(&reader, &experiment->columns.items[i], &reader.roles[i]));
    return NULL;
}
