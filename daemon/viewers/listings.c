/* The querier's methods that say what there is. */
#include <ctype.h>
#include <strings.h>

#include "daemon/viewers/viewers.h"
#include "query/viewers/label_sets.h"

struct listing {
    const ProtobufCBinaryData *matchers;
    size_t matcher_count;
    int64_t start, end;
    struct pdb_label_search search;
    const struct pdb_labels *sets;
    size_t count;
};

static struct pdb_error *list(struct pdb_viewer *view, struct listing *listing)
{
    PDB_TRY(pdb_viewer_read_texts(view, listing->matchers, listing->matcher_count, &listing->search.matchers));
    PDB_TRY(pdb_question_range(listing->start, listing->end, &listing->search.range));
    return pdb_label_sets_search(&view->context, &listing->search, &listing->sets, &listing->count);
}

static int compare_ids(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_str_compare(pdb_str_of_bytes((*(Querier__ProfileType *const *)a)->id),
                           pdb_str_of_bytes((*(Querier__ProfileType *const *)b)->id));
}

struct pdb_error *pdb_querier_profile_types(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__ProfileTypesRequest *asked = request;
    Querier__ProfileTypesResponse *answer = response;
    struct pdb_arena *arena = view->context.arena;
    pdb_strs keys = {0};
    for (size_t part = 0; part < PDB_TYPE_PARTS; part++)
        PDB_TRY(PDB_VEC_PUSH(arena, &keys, pdb_str_of(pdb_type_part_labels[part])));
    PDB_TRY(PDB_VEC_PUSH(arena, &keys, PDB_STR(PDB_TYPE_LABEL)));
    struct listing listing = {.start = asked->start, .end = asked->end, .search.keys = &keys};
    PDB_TRY(list(view, &listing));

    answer->n_profile_types = listing.count;
    PDB_TRY(pdb_protobuf_new_array(arena, &querier__profile_type__descriptor, listing.count, &answer->profile_types));
    for (size_t i = 0; i < listing.count; i++) {
        Querier__ProfileType *type = answer->profile_types[i];
        ProtobufCBinaryData *fields[] = {&type->name,        &type->sample_type, &type->sample_unit,
                                         &type->period_type, &type->period_unit, &type->id};
        for (size_t k = 0; k < PDB_COUNT_OF(fields); k++)
            PDB_TRY(pdb_protobuf_text(arena, pdb_labels_text(listing.sets[i], keys.items[k]), fields[k]));
    }
    PDB_SORT(answer->profile_types, listing.count, compare_ids, NULL);
    return NULL;
}

/* A name that a selector can hold without quotes. */
static bool is_plain(struct pdb_str name)
{
    for (size_t i = 0; i < name.len; i++)
        if (!isalpha((unsigned char)name.data[i]) && name.data[i] != '_' &&
            !(i && isdigit((unsigned char)name.data[i])))
            return false;
    return true;
}

static bool takes_any_name(const struct pdb_exchange *exchange)
{
    for (size_t i = 0; i < exchange->headers.len; i++)
        if (strcasecmp(exchange->headers.items[i].name, "Accept") == 0 &&
            strstr(exchange->headers.items[i].value, "allow-utf8-labelnames=true"))
            return true;
    return false;
}

struct pdb_error *pdb_querier_label_names(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__LabelNamesRequest *asked = request;
    Querier__NamesResponse *answer = response;
    struct listing listing = {asked->matchers, asked->n_matchers, asked->start, asked->end,
                              .search.is_for_names = true};
    PDB_TRY(list(view, &listing));
    pdb_strs names = {0};
    bool takes_any = takes_any_name(view->exchange);
    for (const struct pdb_labels *set = listing.sets; set < listing.sets + listing.count; set++)
        for (size_t i = 0; i < set->len; i++)
            if (takes_any || is_plain(set->items[i].key))
                PDB_TRY(PDB_VEC_PUSH(view->context.arena, &names, set->items[i].key));
    pdb_strs_sort_unique(&names);
    return pdb_viewer_write_texts(view, &names, &answer->n_names, &answer->names);
}

struct pdb_error *pdb_querier_label_values(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__LabelValuesRequest *asked = request;
    Querier__NamesResponse *answer = response;
    if (asked->name.len == 0)
        return pdb_error_new(PDB_USAGE, "the name of a label is required");
    pdb_strs keys = {0}, values = {0};
    PDB_TRY(pdb_viewer_read_texts(view, &asked->name, 1, &keys));
    struct listing listing = {asked->matchers, asked->n_matchers, asked->start, asked->end, .search.keys = &keys};
    PDB_TRY(list(view, &listing));
    for (size_t i = 0; i < listing.count; i++)
        PDB_TRY(PDB_VEC_PUSH(view->context.arena, &values, listing.sets[i].items->text));
    return pdb_viewer_write_texts(view, &values, &answer->n_names, &answer->names);
}

struct pdb_error *pdb_querier_series(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__SeriesRequest *asked = request;
    Querier__SeriesResponse *answer = response;
    pdb_strs keys = {0};
    PDB_TRY(pdb_viewer_read_texts(view, asked->label_names, asked->n_label_names, &keys));
    struct listing listing = {asked->matchers, asked->n_matchers, asked->start, asked->end,
                              .search.keys = keys.len ? &keys : NULL};
    PDB_TRY(list(view, &listing));
    answer->n_labels_set = listing.count;
    PDB_TRY(
        pdb_protobuf_new_array(view->context.arena, &querier__labels__descriptor, listing.count, &answer->labels_set));
    for (size_t i = 0; i < listing.count; i++)
        PDB_TRY(pdb_viewer_write_labels(view, listing.sets[i], &answer->labels_set[i]->n_labels,
                                        &answer->labels_set[i]->labels));
    return NULL;
}

struct pdb_error *pdb_querier_stats(struct pdb_viewer *view, PDB_UNUSED const void *request, void *response)
{
    Querier__StatsResponse *answer = response;
    struct pdb_selection selection = {.context = &view->context, .allow_rollups = true};
    PDB_TRY(pdb_select(&selection, &(pdb_strs){0}));
    answer->data_ingested = selection.pieces.len > 0;
    if (answer->data_ingested)
        answer->oldest_profile_time = selection.pieces.items[0].part.first_time / PDB_MILLISECOND;
    for (size_t i = 0; i < selection.pieces.len; i++)
        answer->newest_profile_time =
            PDB_MAX(answer->newest_profile_time, selection.pieces.items[i].part.last_time / PDB_MILLISECOND);
    return NULL;
}
