#include "query/retention/policy.h"

#include "query/select/source.h"

/* Some would mean "no limit" by 0, and others "remove all". */
static struct pdb_error *refuse_zero(const int64_t *limit)
{
    return *limit > 0 ? NULL : pdb_error_new(PDB_USAGE, "it must be above 0; leave it out for no limit");
}

static struct pdb_error *parse_age(const struct pdb_option_value *value, void *field)
{
    PDB_TRY(pdb_parse_duration(value, field));
    return refuse_zero(field);
}

static struct pdb_error *parse_size(const struct pdb_option_value *value, void *field)
{
    PDB_TRY(pdb_parse_size(value, field));
    return refuse_zero(field);
}

static struct pdb_error *parse_keep(const struct pdb_option_value *value, void *field)
{
    pdb_keeps *keeps = field;
    struct pdb_source source;
    PDB_TRY(pdb_source_parse(value->arena, (struct pdb_origin){0}, value->text, &source));
    if (source.kind != PDB_SOURCE_SERIES)
        return pdb_error_new(PDB_USAGE, "%s is no selector; write one like 'shop{release=\"true\"}'", value->text.data);
    return PDB_VEC_PUSH(value->arena, keeps, (struct pdb_keep){value->text, source.selector});
}

static const struct pdb_option options[] = {
    {.name = "max-age",
     .value_name = "D",
     .help = "Remove profiles and compiler dumps that started longer ago than this",
     .parse = parse_age,
     .field = offsetof(struct pdb_policy, max_age)},
    {.name = "max-size",
     .value_name = "BYTES",
     .help = "Remove the oldest of them while the database is larger than this",
     .parse = parse_size,
     .field = offsetof(struct pdb_policy, max_size)},
    {.name = "keep",
     .value_name = "SELECTOR",
     .help = "Spare those whose own labels match, whatever the limits",
     .parse = parse_keep,
     .field = offsetof(struct pdb_policy, keeps),
     .flags = PDB_OPTION_REPEATS},
};
const struct pdb_option_group pdb_policy_group = PDB_OPTION_GROUP("Retention", options, struct pdb_policy);

struct pdb_error *pdb_keeps_test(const pdb_keeps *keeps, struct pdb_labels labels, bool *is_kept)
{
    *is_kept = false;
    for (size_t i = 0; i < keeps->len && !*is_kept; i++)
        PDB_TRY(pdb_selector_test(&keeps->items[i].selector, labels, is_kept));
    return NULL;
}
