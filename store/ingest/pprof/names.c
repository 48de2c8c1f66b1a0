#include "store/ingest/pprof/names.h"

#include "store/ingest/decode/text.h"

/* The first type that fits a row decides. */
static const struct {
    const char *whole, *part, *kind;
} rules[] = {
    {"samples", "cpu", "process_cpu"},         {"space", "alloc_", "memory"}, {"objects", "inuse_", "memory"},
    {"contentions", "mutex_", "mutex"},        {"delay", "mutex_", "mutex"},  {"block", "block_", "block"},
    {"goroutine", "goroutines", "goroutines"},
};

struct pdb_str pdb_pprof_kind(const struct pdb_sample_type *types, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pdb_str_is(types[i].name, "wall"))
            return types[i].name;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < PDB_COUNT_OF(rules); j++)
            if (pdb_str_is(types[i].name, rules[j].whole) || pdb_str_contains(types[i].name, pdb_str_of(rules[j].part)))
                return pdb_str_of(rules[j].kind);
    return types[count - 1].name;
}

struct pdb_str pdb_pprof_metric_kind(struct pdb_str kind, struct pdb_str name)
{
    return pdb_str_is(kind, "wall") && pdb_str_is(name, "cpu") ? PDB_STR("process_cpu") : kind;
}

struct pdb_error *pdb_pprof_add_metrics(struct pdb_profile *profile, const struct pdb_sample_type *types, size_t count)
{
    struct pdb_str kind = pdb_pprof_kind(types, count);
    for (size_t i = 0; i < count; i++)
        PDB_TRY(
            pdb_profile_add_metric(profile, pdb_pprof_metric_kind(kind, types[i].name), types[i].name, types[i].unit));
    return NULL;
}

/* Go charges a mutex's contention to whoever unlocks it, and blocking to whoever waits. */
static int block_evidence(struct pdb_str function)
{
    enum { LONGEST_NAME = 100 }; /* This runs for each sample. */
    function = pdb_str_slice(function, 0, LONGEST_NAME);
    if (!pdb_str_starts_with(function, PDB_STR("runtime.")) && !pdb_str_starts_with(function, PDB_STR("sync.")) &&
        !pdb_str_starts_with(function, PDB_STR("internal/sync.")))
        return 0;
    bool unlocks = pdb_str_contains(function, PDB_STR("nlock"));
    return unlocks || pdb_str_contains(function, PDB_STR("LostContended")) ? -1 : 1;
}

void pdb_pprof_tell_block(struct pdb_profile *profile, struct pdb_str hint)
{
    const struct pdb_catalog *catalog = &profile->catalog;
    if (!pdb_str_is(profile->header.metrics.items[0].kind, "mutex"))
        return;
    int64_t evidence = 0;
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        const struct pdb_scope *scope = &catalog->scopes.items[profile->samples.keys.items[i].scope];
        const struct pdb_location *leaf = &catalog->locations.items[scope->location];
        if (leaf->line_count)
            evidence += block_evidence(catalog->functions.items[leaf->lines[0].function].name);
    }
    bool is_block = evidence ? evidence > 0 : pdb_str_contains(hint, PDB_STR("block"));
    for (size_t i = 0; is_block && i < profile->header.metrics.len; i++)
        profile->header.metrics.items[i].kind = PDB_STR("block");
}

bool pdb_pprof_is_program(struct pdb_str file)
{
    if (file.len == 0 || file.data[0] == '[' || file.data[0] == '{')
        return false;
    for (size_t at; (at = pdb_str_find(file, PDB_STR(".so"))) != PDB_NOWHERE;) {
        file = pdb_str_slice(file, at + strlen(".so"), file.len);
        if (file.len == 0 ||
            (file.len > 1 && (file.data[0] == '.' || file.data[0] == '_') && pdb_is_digit(file.data[1])))
            return false;
    }
    return true;
}
