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
