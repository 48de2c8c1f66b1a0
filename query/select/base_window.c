#include "query/select/base_window.h"

#define FIELD(member) offsetof(struct pdb_window, member)

static const struct pdb_option options[] = {
    {.name = "base-from",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = FIELD(from),
     .help = "As --from, for BASE. Any --base- option gives BASE a range of its own"},
    {.name = "base-to", .value_name = "T", .parse = pdb_parse_time, .field = FIELD(to), .help = "As --to, for BASE"},
    {.name = "base-last",
     .value_name = "N",
     .parse = pdb_parse_positive,
     .field = FIELD(last),
     .help = "As --last, for BASE"},
};

const struct pdb_option_group pdb_compare_group = PDB_OPTION_GROUP("Comparing", options, struct pdb_window);

bool pdb_window_is_set(const struct pdb_window *window)
{
    return window->from.is_set || window->to.is_set || window->last;
}

struct pdb_window pdb_base_window(const struct pdb_request *request, struct pdb_window shared)
{
    const struct pdb_window *own = pdb_request_options(request, &pdb_compare_group);
    return own && pdb_window_is_set(own) ? *own : shared;
}

struct pdb_error *pdb_base_window_check(const struct pdb_request *request)
{
    const struct pdb_window *own = pdb_request_options(request, &pdb_compare_group);
    const struct pdb_base_options *base = pdb_request_options(request, &pdb_base_group);
    if (own && base && pdb_window_is_set(own) && !base->base.len && !base->diff_base.len)
        return pdb_error_new(PDB_USAGE, "--base-from, --base-to and --base-last need --base or --diff-base");
    return NULL;
}
