#include "query/select/detail.h"

#include "query/filter/filter.h"
#include "query/graph/node.h"
#include "query/symbols/module.h"
#include "query/symbols/options.h"

bool pdb_request_suits_functions(const struct pdb_context *context)
{
    const struct pdb_node_options *nodes = pdb_request_options(context->request, &pdb_node_group);
    enum pdb_granularity granularity = nodes ? nodes->granularity : PDB_BY_FUNCTIONS;
    bool is_by_function =
        granularity == PDB_BY_FUNCTIONS || granularity == PDB_BY_FILE_FUNCTIONS || granularity == PDB_BY_METHODS;
    return is_by_function && !pdb_symbolize_options(context)->mode.is_forced;
}

/* A filter may match a frame by its binary, which goes with the address. */
static struct pdb_error *filters_by_binary(const struct pdb_filter_options *filter, const struct pdb_header *header,
                                           bool *does)
{
    struct pdb_regex *patterns[] = {filter->focus, filter->ignore, filter->hide, filter->show, filter->show_from};
    for (size_t p = 0; p < PDB_COUNT_OF(patterns); p++)
        for (size_t i = 0; patterns[p] && i < header->mappings.len && !*does; i++) {
            PDB_TRY(pdb_regex_match(patterns[p], header->mappings.items[i].file, does));
            if (!*does) /* The file may yet be blanked. */
                PDB_TRY(pdb_regex_match(patterns[p], PDB_STR(""), does));
        }
    return NULL;
}

/* Samples of opposite sign cancel only at the same address, and the total adds what is left. */
static bool may_cancel(const struct pdb_header *header)
{
    for (size_t i = 0; i < header->metrics.len; i++)
        if (header->metrics.items[i].has_negative)
            return true;
    return pdb_strs_find(&header->label_keys, PDB_STR(PDB_BASE_LABEL)) != PDB_NOWHERE;
}

bool pdb_header_checks_call_sites(const struct pdb_header *header, bool opens_all)
{
    for (size_t i = 0; i < header->mappings.len; i++) {
        const struct pdb_mapping *mapping = &header->mappings.items[i];
        if (!mapping->build_id.len && (opens_all || !(mapping->flags & PDB_HAS_FUNCTIONS)) &&
            pdb_module_is_file(mapping))
            return true;
    }
    return false;
}

struct pdb_error *pdb_selection_suits_functions(const struct pdb_selection *selection, bool *suits)
{
    const struct pdb_filter_options *filter = pdb_request_options(selection->context->request, &pdb_filter_group);
    bool needs_addresses = false;
    for (size_t i = 0; i < selection->pieces.len && !needs_addresses; i++) {
        const struct pdb_header *header = selection->pieces.items[i].part.header;
        if (i > 0 && header == selection->pieces.items[i - 1].part.header)
            continue;
        /* If the first profile has no mapping, a later one's locations must name the program. */
        bool names_program = header->mappings.len && !selection->pieces.items->part.header->mappings.len;
        needs_addresses = names_program || may_cancel(header) || pdb_header_checks_call_sites(header, false);
        if (filter)
            PDB_TRY(filters_by_binary(filter, header, &needs_addresses));
    }
    *suits = !needs_addresses;
    return NULL;
}
