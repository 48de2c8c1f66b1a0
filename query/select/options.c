#include "query/select/options.h"

/* These rows serve two groups, as the window comes first in struct pdb_select_options. */
enum { WINDOW_OPTIONS = 3 };
_Static_assert(offsetof(struct pdb_select_options, window) == 0, "the window must come first");

#define SELECT(member) offsetof(struct pdb_select_options, member)

static const char *const aggregates[] = {"auto", "sum", "avg", "last", NULL};

static const struct pdb_option select_options[] = {
    {.name = "from",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = SELECT(window.from),
     .help = "Only profiles that start at or after this time: 2026-11-02, now-90m, -2d"},
    {.name = "to",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = SELECT(window.to),
     .help = "Only profiles that start before this time"},
    {.name = "last",
     .value_name = "N",
     .parse = pdb_parse_positive,
     .field = SELECT(window.last),
     .help = "Only the newest N profiles"},
    {.name = "metric",
     .value_name = "[KIND:]NAME",
     .parse = pdb_parse_texts,
     .field = SELECT(metrics),
     .help = "What to measure, in place of the profiles' own default"},
    {.name = "sample-index",
     .value_name = "NAME|N",
     .parse = pdb_parse_texts,
     .field = SELECT(metrics),
     .help = "pprof's name for --metric"},
    {.name = "aggregate",
     .value_name = "HOW",
     .parse = pdb_parse_choice,
     .choices = aggregates,
     .field = SELECT(aggregate),
     .help = "How profiles combine over time; by default stored levels are averaged and all else is summed"},
    {.name = "no-rollups",
     .parse = pdb_parse_switch,
     .field = SELECT(no_rollups),
     .help = "Read each profile's own samples, not the sums made in advance"},
    {.name = "explain",
     .parse = pdb_parse_switch,
     .field = SELECT(explain),
     .help = "Say what was read and how long each step took"},
    /* Set by `profdb pprof`. */
    {.name = "as-pprof", .parse = pdb_parse_switch, .field = SELECT(as_pprof), .flags = PDB_OPTION_HIDDEN},
};

const struct pdb_option_group pdb_select_group =
    PDB_OPTION_GROUP("Choosing profiles and metrics", select_options, struct pdb_select_options);
const struct pdb_option_group pdb_window_group = {"Choosing profiles", select_options, WINDOW_OPTIONS,
                                                  sizeof(struct pdb_window)};

#define BASE(member) offsetof(struct pdb_base_options, member)

static const struct pdb_option base_options[] = {
    {.name = "base",
     .value_name = "SOURCE",
     .parse = pdb_parse_texts,
     .field = BASE(base),
     .flags = PDB_OPTION_REPEATS | PDB_OPTION_IS_SOURCE,
     .help = "Subtract this; equal stacks cancel"},
    {.name = "diff-base",
     .value_name = "SOURCE",
     .parse = pdb_parse_texts,
     .field = BASE(diff_base),
     .flags = PDB_OPTION_REPEATS | PDB_OPTION_IS_SOURCE,
     .help = "Subtract this, and give percentages of its total"},
    {.name = "normalize",
     .parse = pdb_parse_switch,
     .field = BASE(normalize),
     .help = "First scale the sources to the base's total"},
};

const struct pdb_option_group pdb_base_group =
    PDB_OPTION_GROUP("Subtracting a base", base_options, struct pdb_base_options);

struct pdb_range pdb_window_range(const struct pdb_window *window)
{
    return (struct pdb_range){window->from.is_set ? window->from.time : INT64_MIN,
                              window->to.is_set ? window->to.time : INT64_MAX};
}
