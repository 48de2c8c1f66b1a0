/* --stats. Each row is worked out for each value of the label first, and the statistic is taken over those: a maximum
 * or a deviation cannot be added up from those of a row's instances. */
#include <math.h>

#include "base/interner.h"
#include "query/scopes/sheet.h"

enum statistic { MIN, MEAN, MAX, STDDEV, IMBALANCE, STATISTICS };
static const char *const statistic_names[STATISTICS] = {"min", "mean", "max", "stddev", "max/mean"};

/** Welford's running mean and sum of squared deviations, which lose no digits when the values are nearly equal. */
struct spread {
    double mean, squares, least, most;
    size_t count;
};

/** The values of the label, and the samples of each. */
struct population {
    struct pdb_str_interner members;
    struct pdb_groups samples;
    pdb_id *order; /* The members by name: sums of doubles depend on their order. */
    bool has_outsiders;
};

/** Adds `count` equal values. */
static void spread_add(struct spread *spread, double value, size_t count)
{
    if (count == 0)
        return;
    double distance = value - spread->mean, share = (double)count / (double)(spread->count + count);
    spread->squares += distance * distance * share * (double)spread->count;
    spread->mean += distance * share;
    spread->least = spread->count ? fmin(spread->least, value) : value;
    spread->most = spread->count ? fmax(spread->most, value) : value;
    spread->count += count;
}

/** Gives PDB_NO_ID for labels that have none of the keys, or that belong to the base. */
static struct pdb_error *find_member(struct pdb_sheet *sheet, struct pdb_labels labels, struct pdb_out *name,
                                     struct population *population, pdb_id *out)
{
    bool has_key = false;
    for (size_t i = 0; i < sheet->options->stats.len; i++) {
        const struct pdb_label *label = pdb_labels_find(labels, sheet->options->stats.items[i]);
        struct pdb_short_text buffer;
        struct pdb_str value = label ? pdb_label_value(label, &buffer) : (struct pdb_str){0};
        has_key |= label != NULL;
        pdb_out_varint(name, value.len);
        pdb_out_str(name, value);
    }
    struct pdb_str key;
    PDB_TRY(pdb_out_borrow(name, &key));
    *out = PDB_NO_ID;
    if (!has_key || pdb_labels_find(labels, PDB_STR(PDB_BASE_LABEL)))
        return NULL;
    return pdb_intern_str(sheet->arena, &population->members, key, out);
}

static int compare_members(const void *a, const void *b, void *names)
{
    const struct pdb_str *items = names;
    return pdb_str_compare(items[*(const pdb_id *)a], items[*(const pdb_id *)b]);
}

static struct pdb_error *gather(struct pdb_sheet *sheet, struct population *population)
{
    const struct pdb_profile *profile = sheet->loaded.profile;
    struct pdb_out name = {.arena = sheet->arena};
    pdb_id member, *of_sample;
    struct known {
        bool is_known;
        pdb_id member;
    } * label_sets;
    for (size_t i = 0; i < profile->header.roster.len; i++)
        PDB_TRY(find_member(sheet, profile->header.roster.items[i], &name, population, &member));
    PDB_TRY(PDB_NEW(sheet->arena, profile->catalog.label_sets.len, &label_sets));
    PDB_TRY(PDB_NEW(sheet->arena, profile->samples.keys.len, &of_sample));
    memset(of_sample, 0xff, profile->samples.keys.len * sizeof *of_sample);
    for (size_t i = 0; i < pdb_group_size(&sheet->runs, 0); i++) {
        pdb_id sample = pdb_group_members(&sheet->runs, 0)[i], id = profile->samples.keys.items[sample].label_set;
        if (!label_sets[id].is_known)
            PDB_TRY(
                find_member(sheet, profile->catalog.label_sets.items[id], &name, population, &label_sets[id].member));
        label_sets[id].is_known = true;
        of_sample[sample] = label_sets[id].member;
        population->has_outsiders |= of_sample[sample] == PDB_NO_ID;
    }

    size_t count = population->members.keys.len;
    PDB_TRY(PDB_NEW(sheet->arena, count, &population->order));
    for (pdb_id i = 0; i < count; i++)
        population->order[i] = i;
    PDB_SORT(population->order, count, compare_members, population->members.keys.items);
    return pdb_groups_build(sheet->arena, of_sample, sizeof *of_sample, profile->samples.keys.len, count,
                            &population->samples);
}

/** `sums` is exact, which keeps the mean so too. */
static void write_statistics(const struct pdb_sheet *sheet, struct spread *spreads, const pdb_sum *sums, int exponent,
                             enum pdb_cost_side side, struct pdb_measure *columns)
{
    for (size_t row = 0; row < sheet->view.rows.len; row++) {
        struct spread *spread = &spreads[row];
        spread_add(spread, 0, sheet->population - spread->count);
        double mean = pdb_sum_to_double(sums[row], exponent) / (double)sheet->population;
        columns[MIN].real[side][row] = spread->least;
        columns[MEAN].real[side][row] = mean;
        columns[MAX].real[side][row] = spread->most;
        columns[STDDEV].real[side][row] = sqrt(spread->squares / (double)sheet->population);
        columns[IMBALANCE].real[side][row] = mean == 0 ? 0 : spread->most / mean;
    }
}

static struct pdb_error *add_metric(struct pdb_sheet *sheet, const struct population *population, size_t metric)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = sheet->arena->limit};
    struct pdb_meter *meter = &sheet->meter;
    int exponent = sheet->loaded.profile->header.metrics.items[metric].exponent;
    struct spread *spreads[PDB_COST_SIDES];
    pdb_sum *sums[PDB_COST_SIDES];
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
        PDB_TRY(PDB_NEW(&scratch, sheet->view.rows.len, &spreads[side]));
        PDB_TRY(PDB_NEW(&scratch, sheet->view.rows.len, &sums[side]));
    }
    for (size_t i = 0; i < sheet->population; i++) {
        PDB_TRY(pdb_check_cancelled(sheet->context));
        pdb_meter_read(meter, metric, &population->samples, population->order[i]);
        for (size_t k = 0; k < meter->touched_rows.len; k++) {
            pdb_id row = meter->touched_rows.items[k];
            for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
                sums[side][row] += meter->values[side][row];
                spread_add(&spreads[side][row], pdb_sum_to_double(meter->values[side][row], exponent), 1);
            }
        }
    }

    struct pdb_measure columns[STATISTICS];
    for (enum statistic i = 0; i < STATISTICS; i++)
        PDB_TRY(pdb_measure_init_detail(sheet, metric, statistic_names[i], &columns[i]));
    columns[IMBALANCE].unit = (struct pdb_str){0};
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++)
        write_statistics(sheet, spreads[side], sums[side], exponent, side, columns);
    for (enum statistic i = 0; i < STATISTICS; i++)
        PDB_TRY(PDB_VEC_PUSH(sheet->arena, &sheet->columns, columns[i]));
    return NULL;
}

struct pdb_error *pdb_sheet_add_statistics(struct pdb_sheet *sheet)
{
    struct population population = {0};
    struct pdb_str keys, known;
    const pdb_strs *label_keys = &sheet->loaded.profile->header.label_keys;
    PDB_TRY(gather(sheet, &population));
    PDB_TRY(pdb_str_join(sheet->arena, sheet->options->stats.items, sheet->options->stats.len, PDB_STR(" or "), &keys));
    PDB_TRY(pdb_str_join(sheet->arena, label_keys->items, label_keys->len, PDB_STR(", "), &known));
    if (!population.members.keys.len && known.len)
        return pdb_error_new(PDB_NOT_FOUND, "no sample or series has the label %.*s; the samples have %.*s",
                             PDB_STR_ARG(keys), PDB_STR_ARG(known));
    if (!population.members.keys.len)
        return pdb_error_new(PDB_NOT_FOUND, "no sample or series has the label %.*s%s", PDB_STR_ARG(keys),
                             pdb_strs_find(&sheet->options->stats, PDB_STR("rank")) == PDB_NOWHERE
                                 ? ""
                                 : "; an experiment.xml has ranks only if you name its folder, and that holds "
                                   "the .metric-db files");
    if (population.has_outsiders && !sheet->population)
        pdb_note(sheet->context, "the statistics leave out the samples that have no label %.*s", PDB_STR_ARG(keys));
    sheet->population = population.members.keys.len;
    for (size_t i = 0; i < sheet->wanted.len; i++)
        if (sheet->wanted.items[i].metric != PDB_NOWHERE)
            PDB_TRY(add_metric(sheet, &population, sheet->wanted.items[i].metric));
    return NULL;
}
