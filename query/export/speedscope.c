/* speedscope's JSON: one sampled profile, with a sample for each distinct stack. */
#include "query/export/export.h"
#include "query/samples/samples.h"
#include "query/samples/stacks.h"

struct scale {
    const char *unit;
    pdb_sum factor; /* From the metric's unit. */
};

/** The largest of speedscope's units that is no larger than the metric's, so that nothing is rounded. */
static struct scale choose_scale(struct pdb_str metric_unit)
{
    static const char *const known[] = {"seconds", "milliseconds", "microseconds", "nanoseconds", "bytes"};
    const struct pdb_unit *own = pdb_unit_find(metric_unit);
    for (size_t i = 0; own && i < PDB_COUNT_OF(known); i++) {
        const struct pdb_unit *unit = pdb_unit_find(pdb_str_of(known[i]));
        if (unit->family == own->family && unit->size <= own->size)
            return (struct scale){known[i], own->size / unit->size};
    }
    return (struct scale){"none", 1};
}

static void write_frames(const struct pdb_stacks *stacks, struct pdb_json *json)
{
    pdb_json_object(json, "shared");
    pdb_json_array(json, "frames");
    for (size_t i = 0; i < stacks->names.len; i++) {
        const struct pdb_node *node = &stacks->names.items[i];
        pdb_json_object(json, NULL);
        pdb_json_str(json, "name", node->name.len && !node->address ? node->name : node->label);
        if (node->file.len)
            pdb_json_str(json, "file", node->file);
        if (node->line)
            pdb_json_int(json, "line", node->line);
        if (node->column)
            pdb_json_int(json, "col", node->column);
        pdb_json_end_object(json);
    }
    if (pdb_stacks_has_cost(stacks, 0)) {
        pdb_json_object(json, NULL);
        pdb_json_text(json, "name", PDB_NO_STACK);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static struct pdb_error *write_samples(struct pdb_context *context, const struct pdb_stacks *stacks,
                                       struct pdb_json *json)
{
    pdb_id *path; /* Names by depth; the root's is the frame after the last name. */
    PDB_TRY(PDB_NEW(context->arena, (size_t)stacks->max_depth + 1, &path));
    pdb_json_array(json, "samples");
    pdb_id id = 0;
    do {
        const struct pdb_stack *stack = &stacks->items.items[id];
        path[stack->depth] = id ? stack->name : (pdb_id)stacks->names.len;
        PDB_TRY(pdb_samples_check_output(context, id));
        if (!pdb_stacks_has_cost(stacks, id))
            continue;
        pdb_json_array(json, NULL);
        for (uint32_t depth = id ? 1 : 0; depth <= stack->depth; depth++)
            pdb_json_int(json, NULL, path[depth]);
        pdb_json_end_array(json);
    } while ((id = pdb_stacks_next(stacks, id)));
    pdb_json_end_array(json);
    return NULL;
}

static void write_weights(const struct pdb_report *report, const struct pdb_stacks *stacks, struct scale scale,
                          struct pdb_json *json)
{
    pdb_sum end = 0;
    pdb_json_array(json, "weights");
    pdb_id id = 0;
    do {
        pdb_sum value = pdb_stacks_self(stacks, id).value;
        if (!value)
            continue;
        pdb_sum weight = pdb_report_divide(report, value) * scale.factor;
        pdb_json_decimal(json, NULL, weight, report->metric->exponent);
        end += weight;
    } while ((id = pdb_stacks_next(stacks, id)));
    pdb_json_end_array(json);
    pdb_json_int(json, "startValue", 0);
    pdb_json_decimal(json, "endValue", end, report->metric->exponent);
}

struct pdb_error *pdb_export_speedscope(struct pdb_context *context, const pdb_strs *sources)
{
    struct pdb_report report;
    struct pdb_stacks stacks;
    PDB_TRY(pdb_stacks_load(context, sources, &report, &stacks));
    if (stacks.has_base || stacks.has_negative)
        return pdb_error_new(PDB_UNSUPPORTED, "speedscope cannot show differences or negative values; "
                                              "use `profdb flame`, or export as pprof");
    PDB_TRY(pdb_stacks_check_size(&stacks));
    PDB_TRY(pdb_stacks_sort(context->arena, &stacks));
    struct scale scale = choose_scale(report.metric->unit);
    pdb_sum largest;
    if (__builtin_mul_overflow(pdb_report_divide(&report, report.total), scale.factor, &largest))
        return pdb_error_new(PDB_TOO_LARGE, "the total in %s does not fit in 128 bits", scale.unit);

    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    pdb_json_text(&json, "exporter", "profdb");
    write_frames(&stacks, &json);
    pdb_json_array(&json, "profiles");
    pdb_json_object(&json, NULL);
    pdb_json_text(&json, "type", "sampled");
    pdb_json_str(&json, "name", report.metric->name);
    pdb_json_text(&json, "unit", scale.unit);
    PDB_TRY(write_samples(context, &stacks, &json));
    write_weights(&report, &stacks, scale, &json);
    pdb_json_end_object(&json);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
    return NULL;
}
