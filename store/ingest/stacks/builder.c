#include "store/ingest/stacks/builder.h"

#include "store/ingest/descend.h"

struct pdb_error *pdb_stack_builder_add_metric(struct pdb_stack_builder *stacks, struct pdb_str kind,
                                               struct pdb_str name, struct pdb_str unit)
{
    struct pdb_profile *profile = stacks->reading->profile;
    if (profile->header.metrics.len == 0)
        profile->header.default_metric = name;
    stacks->tally.arena = profile->arena;
    stacks->tally.samples.width++;
    return pdb_profile_add_metric(profile, kind, name, unit);
}

struct pdb_error *pdb_stack_builder_line(struct pdb_stack_builder *stacks, const struct pdb_function *function,
                                         int64_t line, pdb_id *location)
{
    struct pdb_catalog *catalog = &stacks->reading->profile->catalog;
    struct pdb_line place = {.line = line};
    PDB_TRY(pdb_catalog_function(catalog, function, &place.function));
    return pdb_catalog_location(catalog, &(struct pdb_location){.lines = &place, .line_count = 1}, location);
}

struct pdb_error *pdb_stack_builder_named(struct pdb_stack_builder *stacks, struct pdb_str name, pdb_id *location)
{
    pdb_id id;
    PDB_TRY(pdb_intern_str(stacks->reading->arena, &stacks->names, name, &id));
    if (id < stacks->named_locations.len) {
        *location = stacks->named_locations.items[id];
        return NULL;
    }
    PDB_TRY(pdb_stack_builder_line(stacks, &(struct pdb_function){.name = name}, 0, location));
    return PDB_VEC_PUSH(stacks->reading->arena, &stacks->named_locations, *location);
}

struct pdb_error *pdb_stack_builder_enter(struct pdb_stack_builder *stacks, pdb_id location, pdb_id *scope)
{
    return pdb_descend(&stacks->reading->profile->catalog, &stacks->branches, location, scope);
}

struct pdb_error *pdb_stack_builder_thread(struct pdb_stack_builder *stacks, struct pdb_str name, pdb_id *label_set)
{
    const struct pdb_label thread = {.key = PDB_STR("thread"), .text = name};
    return pdb_catalog_label_set(&stacks->reading->profile->catalog, (struct pdb_labels){&thread, name.len > 0},
                                 label_set);
}

struct pdb_error *pdb_stack_builder_add(struct pdb_stack_builder *stacks, struct pdb_sample key, size_t metric,
                                        pdb_sum value)
{
    pdb_sum *values;
    PDB_TRY(pdb_tally_row(&stacks->tally, key, &values));
    values[metric] += value;
    return NULL;
}

void pdb_stack_builder_skip_line(struct pdb_stack_builder *stacks, size_t number)
{
    if (stacks->skipped_lines++ == 0)
        stacks->first_skipped_line = number;
}

struct pdb_error *pdb_stack_builder_finish(struct pdb_stack_builder *stacks)
{
    stacks->reading->profile->samples = stacks->tally.samples;
    if (stacks->skipped_lines == 0)
        return NULL;
    return pdb_reading_warn(stacks->reading, "skipped %zu %s no stack (first at line %zu)", stacks->skipped_lines,
                            stacks->skipped_lines == 1 ? "line that holds" : "lines that hold",
                            stacks->first_skipped_line);
}
