#include "query/history/axis.h"

#include <inttypes.h>

static struct pdb_error *parse_step(const struct pdb_option_value *value, void *field)
{
    PDB_TRY(pdb_parse_duration(value, field));
    return *(const int64_t *)field > 0 ? NULL : pdb_error_new(PDB_USAGE, "a step must be longer than 0");
}

static const struct pdb_option options[] = {
    {.name = "step",
     .value_name = "D",
     .parse = parse_step,
     .field = offsetof(struct pdb_axis, step),
     .help = "A point for each step of this length, counted from the epoch. By default one that suits the range"},
    {.name = "by",
     .value_name = "LABEL",
     .parse = pdb_parse_text,
     .field = offsetof(struct pdb_axis, by),
     .help = "A point for each value of this label, in the order of their first profiles"},
};

const struct pdb_option_group pdb_axis_group = PDB_OPTION_GROUP("Points of a history", options, struct pdb_axis);

struct pdb_error *pdb_axis_settle(struct pdb_axis *axis, const struct pdb_extent *extent, int64_t points)
{
    if (axis->step && axis->by.len)
        return pdb_error_new(PDB_USAGE, "--step and --by exclude each other");
    if (!axis->step && !axis->by.len)
        axis->step = pdb_step_for(&extent->whole, 1, points);
    return NULL;
}

int64_t pdb_axis_time(const struct pdb_axis *axis, int64_t time)
{
    if (!axis->step)
        return time;
    return (int64_t)PDB_MAX((pdb_sum)pdb_time_step(time, axis->step) * axis->step, INT64_MIN);
}

struct pdb_error *pdb_axis_describe(struct pdb_arena *arena, const struct pdb_axis *axis, struct pdb_str *out)
{
    static const struct {
        int64_t size;
        const char *symbol;
    } units[] = {{PDB_DAY, "d"},    {PDB_HOUR, "h"},         {PDB_MINUTE, "m"},
                 {PDB_SECOND, "s"}, {PDB_MILLISECOND, "ms"}, {1, "ns"}};
    if (axis->by.len)
        return pdb_str_format(arena, out, "by %.*s", PDB_STR_ARG(axis->by));
    size_t unit = 0;
    while (axis->step % units[unit].size)
        unit++;
    return pdb_str_format(arena, out, "in steps of %" PRId64 "%s", axis->step / units[unit].size, units[unit].symbol);
}

void pdb_axis_write_json(const struct pdb_axis *axis, struct pdb_json *json)
{
    if (axis->by.len)
        pdb_json_str(json, "by", axis->by);
    else
        pdb_json_int(json, "step", axis->step);
}
