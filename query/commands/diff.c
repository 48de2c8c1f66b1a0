/* profdb diff */
#include "query/compare/diff.h"

enum { DEFAULT_TABLE_ROWS = 25 };

struct diff_options {
    int64_t nodecount;
    bool cum, trim;
};

#define FIELD(member) offsetof(struct diff_options, member)

static const struct pdb_option options[] = {
    {.name = "cum", .parse = pdb_parse_switch, .field = FIELD(cum), .help = "Sort by the change of cum, not of flat"},
    {.name = "nodecount",
     .value_name = "N",
     .parse = pdb_parse_count,
     .field = FIELD(nodecount),
     .help = "Show at most N rows; 0 for all. The default is 25 in a table and all as JSON"},
    {.name = "trim",
     .parse = pdb_parse_switch,
     .field = FIELD(trim),
     .fallback = "true",
     .help = "With =false, show every row"},
};
static const struct pdb_option_group diff_group = PDB_OPTION_GROUP("Rows of a diff", options, struct diff_options);

static struct pdb_error *run(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    const struct diff_options *chosen = pdb_request_options(request, &diff_group);
    struct pdb_diff diff = {0};
    PDB_TRY(pdb_comparison_load(context, NULL, &diff.comparison));
    PDB_TRY(pdb_diff_compute(context->arena, &diff, pdb_request_options(request, &pdb_node_group), chosen->cum));

    bool is_json = pdb_request_format_is(request, "json");
    size_t limit = is_json || pdb_request_has(request, "nodecount") ? (size_t)chosen->nodecount : DEFAULT_TABLE_ROWS;
    size_t count = chosen->trim && limit ? PDB_MIN(limit, diff.changes.len) : diff.changes.len;
    if (!is_json)
        return pdb_diff_write_table(context, &diff, count, pdb_request_format_is(request, "markdown"));
    pdb_diff_write_json(context, &diff, count);
    return NULL;
}

const struct pdb_command pdb_diff_command = {
    .name = "diff",
    .topic = PDB_TOPIC_COMPARE,
    .summary = "List what changed between two sets of profiles, largest first",
    .description =
        "With one SOURCE and a --base- range, the source is compared with its own past. A table shows values "
        "over the denominator that --per names; JSON holds them as measured.",
    .examples = {"profdb diff 'shop{version=\"1.1.0\"}' 'shop{version=\"1.2.0\"}' --cum",
                 "profdb diff shop --from now-1h --base-from now-25h --base-to now-24h --per second",
                 "profdb diff before.pb.gz after.pb.gz --format markdown"},
    .arguments = {PDB_COMPARE_ARGUMENTS},
    .groups = {&diff_group, &pdb_node_group, PDB_COMPARE_GROUPS},
    .formats = (const char *const[]){"text", "json", "markdown", NULL},
    .run = run,
};
