/* `ir ls`: graphs in the order of their dumps, the fate of one node, or compilations by their cost. */
#include <inttypes.h>

#include "base/escape.h"
#include "query/ir/costs.h"
#include "query/ir/follow.h"
#include "query/ir/method.h"
#include "query/ir/reports.h"
#include "query/render/table.h"

struct list_options {
    struct pdb_regex *method;
    int64_t node, limit;
    bool flat;
};

#define FIELD(name) offsetof(struct list_options, name)

static const struct pdb_option list_options[] = {
    {.name = "method",
     .value_name = "RE",
     .parse = pdb_parse_regex,
     .field = FIELD(method),
     .help = "Only graphs that compile or inline such a method, named as `top` prints it"},
    {.name = "node",
     .value_name = "N",
     .parse = pdb_parse_int,
     .field = FIELD(node),
     .help = "Only the phases in which the node with this id appears, changes or goes"},
    {.name = "flat",
     .parse = pdb_parse_switch,
     .field = FIELD(flat),
     .help = "With --profile, rank by a method's own cost, without that of its callees"},
    {.name = "limit",
     .value_name = "N",
     .parse = pdb_parse_count,
     .field = FIELD(limit),
     .help = "List at most this many graphs; with --profile, compilations"},
};

const struct pdb_option_group pdb_ir_list_group =
    PDB_OPTION_GROUP("Choosing graphs", list_options, struct list_options);

struct row {
    struct pdb_ir_heading heading;
    struct pdb_ir_event event;
};

/** A run of rows. */
struct compilation {
    size_t dump; /* Among the listing's. */
    int64_t group;
    struct pdb_str name, method;
    size_t first, count;
    struct pdb_cost cost;
    pdb_sum rank;
};

struct listing {
    struct pdb_context *context;
    struct pdb_arena arena;
    const struct list_options *options;
    bool is_following, has_new_dump, is_cut;
    struct pdb_ir_follower follower;
    struct pdb_ir_costs costs;
    pdb_stored_dumps dumps; /* That of a file is blank. */
    PDB_VEC(struct compilation) compilations;
    PDB_VEC(struct row) rows;
};

static void release_listing(struct listing *listing)
{
    pdb_ir_follower_release(&listing->follower);
    pdb_arena_release(&listing->arena);
}

static struct pdb_error *enter_compilation(struct listing *listing, const struct pdb_ir_entry *entry)
{
    const struct pdb_record *group = pdb_ir_entry_compilation(entry);
    struct compilation next = {.group = group ? group->index : PDB_NO_RECORD, .first = listing->rows.len};
    if (listing->has_new_dump)
        PDB_TRY(PDB_VEC_PUSH(&listing->arena, &listing->dumps, entry->dump->stored));
    else if (listing->compilations.items[listing->compilations.len - 1].group == next.group)
        return NULL;
    listing->has_new_dump = false;
    next.dump = listing->dumps.len - 1;
    if (group) {
        PDB_TRY(pdb_str_copy(&listing->arena, group->name, &next.name));
        PDB_TRY(pdb_str_copy(&listing->arena, group->method, &next.method));
        PDB_TRY(pdb_ir_cost_of(&listing->costs, next.method, (struct pdb_str){0}, PDB_WHOLE_METHOD, &next.cost));
    }
    next.rank = listing->options->flat ? next.cost.flat : next.cost.cum;
    return PDB_VEC_PUSH(&listing->arena, &listing->compilations, next);
}

static struct pdb_error *add_row(struct pdb_ir_entry *entry, void *argument)
{
    struct listing *listing = argument;
    const struct list_options *options = listing->options;
    struct row row = {0};
    listing->has_new_dump |= entry->graph->index == 0;
    if (listing->is_following)
        PDB_TRY(pdb_ir_follow(&listing->follower, entry, &listing->arena, &row.event));
    if (listing->is_following && !row.event.what)
        return NULL;
    bool has_method;
    PDB_TRY(pdb_ir_has_method(entry, options->method, &has_method));
    if (!has_method)
        return NULL;
    if (!listing->costs.is_loaded && options->limit && listing->rows.len == (size_t)options->limit) {
        entry->is_done = listing->is_cut = true;
        return NULL;
    }
    PDB_TRY(enter_compilation(listing, entry));
    listing->compilations.items[listing->compilations.len - 1].count++;
    PDB_TRY(pdb_ir_heading_of(&listing->arena, entry, &row.heading));
    return PDB_VEC_PUSH(&listing->arena, &listing->rows, row);
}

static int compare_ranks(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct compilation *a = left, *b = right;
    return a->rank != b->rank ? PDB_COMPARE(b->rank, a->rank) : PDB_COMPARE(a->first, b->first);
}

static void rank(struct listing *listing)
{
    size_t limit = (size_t)listing->options->limit;
    PDB_SORT(listing->compilations.items, listing->compilations.len, compare_ranks, NULL);
    if (listing->compilations.len && listing->compilations.items[0].rank == 0)
        pdb_note(listing->context, "the profile has no cost for any of these methods");
    listing->is_cut = limit && limit < listing->compilations.len;
    if (listing->is_cut)
        listing->compilations.len = limit;
}

static void write_json_row(const struct listing *listing, const struct compilation *compilation, const struct row *row,
                           struct pdb_json *json)
{
    const struct pdb_record *record = &row->heading.record;
    pdb_json_object(json, NULL);
    pdb_ir_json_heading(json, &row->heading);
    pdb_json_int(json, "nodes", record->nodes);
    pdb_json_int(json, "edges", record->edges);
    pdb_json_int(json, "blocks", record->blocks);
    pdb_json_str(json, "method", compilation->method);
    pdb_ir_json_cost(&listing->costs, json, compilation->cost);
    if (row->heading.dump) {
        const struct pdb_stored_dump *dump = &listing->dumps.items[compilation->dump];
        pdb_json_int(json, "dump", dump->id);
        pdb_json_time(json, "time", dump->time);
        pdb_labels_write_json(json, "labels", dump->labels);
    }
    if (row->event.what) {
        pdb_json_text(json, "event", row->event.what);
        pdb_json_str(json, "label", row->event.label);
        pdb_json_str(json, "class", row->event.class);
        pdb_json_array(json, "changes");
        for (size_t i = 0; i < row->event.changes.len; i++)
            pdb_json_str(json, NULL, row->event.changes.items[i]);
        pdb_json_end_array(json);
    }
    pdb_json_end_object(json);
}

static void write_json(const struct listing *listing)
{
    struct pdb_json json = {.out = listing->context->out};
    pdb_json_object(&json, NULL);
    if (listing->costs.is_loaded)
        pdb_report_json_header(&listing->costs.report, &json);
    pdb_json_array(&json, "graphs");
    for (size_t i = 0; i < listing->compilations.len; i++) {
        const struct compilation *compilation = &listing->compilations.items[i];
        for (size_t j = 0; j < compilation->count; j++)
            write_json_row(listing, compilation, &listing->rows.items[compilation->first + j], &json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *write_ranking(struct listing *listing)
{
    const struct pdb_column columns[] = {{PDB_STR("flat"), PDB_ALIGN_RIGHT},      {PDB_STR("cum"), PDB_ALIGN_RIGHT},
                                         {PDB_STR("cum%"), PDB_ALIGN_RIGHT},      {PDB_STR("graphs"), PDB_ALIGN_RIGHT},
                                         {PDB_STR("first"), PDB_ALIGN_RIGHT},     {PDB_STR("last"), PDB_ALIGN_RIGHT},
                                         {PDB_STR("compilation"), PDB_ALIGN_LEFT}};
    struct pdb_table table = {.arena = &listing->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < listing->compilations.len; i++) {
        const struct compilation *compilation = &listing->compilations.items[i];
        pdb_table_printf(&table, "%s", pdb_ir_cost_text(&listing->costs, compilation->cost.flat).text);
        pdb_table_printf(&table, "%s", pdb_ir_cost_text(&listing->costs, compilation->cost.cum).text);
        pdb_table_printf(&table, "%s", pdb_report_bare_percent(&listing->costs.report, compilation->cost.cum).text);
        pdb_table_printf(&table, "%zu", compilation->count);
        pdb_table_add(&table, listing->rows.items[compilation->first].heading.id);
        pdb_table_add(&table, listing->rows.items[compilation->first + compilation->count - 1].heading.id);
        pdb_table_add(&table, compilation->name);
    }
    pdb_ir_write_total(&listing->costs, listing->context->out);
    return pdb_table_write(&table, listing->context->out);
}

static struct pdb_error *write_graphs(struct listing *listing, const struct row *rows, size_t count)
{
    const struct pdb_column columns[] = {{PDB_STR("id"), PDB_ALIGN_RIGHT},    {PDB_STR("nodes"), PDB_ALIGN_RIGHT},
                                         {PDB_STR("edges"), PDB_ALIGN_RIGHT}, {PDB_STR("blocks"), PDB_ALIGN_RIGHT},
                                         {PDB_STR("dup"), PDB_ALIGN_RIGHT},   {PDB_STR("name"), PDB_ALIGN_LEFT}};
    struct pdb_table table = {.arena = &listing->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (const struct row *row = rows; row < rows + count; row++) {
        pdb_table_add(&table, row->heading.id);
        pdb_table_printf(&table, "%" PRId64, row->heading.record.nodes);
        pdb_table_printf(&table, "%" PRId64, row->heading.record.edges);
        pdb_table_printf(&table, "%" PRId64, row->heading.record.blocks);
        pdb_table_add(&table, row->heading.record.is_duplicate ? PDB_STR("=") : PDB_STR(""));
        pdb_table_add(&table, row->heading.name);
    }
    return pdb_table_write(&table, listing->context->out);
}

static void write_events(const struct listing *listing, const struct row *rows, size_t count)
{
    struct pdb_out *out = listing->context->out;
    for (const struct row *row = rows; row < rows + count; row++) {
        pdb_escape_text(out, row->heading.id);
        pdb_out_text(out, "  ");
        pdb_escape_text(out, row->heading.name);
        pdb_out_printf(out, "\n    %s: %" PRId64 " ", row->event.what, listing->options->node);
        pdb_escape_text(out, row->event.label);
        for (size_t i = 0; i < row->event.changes.len; i++) {
            pdb_out_text(out, "\n        ");
            pdb_escape_text(out, row->event.changes.items[i]);
        }
        pdb_out_char(out, '\n');
    }
}

static struct pdb_error *write_dumps(struct listing *listing)
{
    struct pdb_out *out = listing->context->out;
    for (size_t i = 0, next = 0; i < listing->dumps.len; i++) {
        const struct pdb_stored_dump *dump = &listing->dumps.items[i];
        const struct row *rows = &listing->rows.items[listing->compilations.items[next].first];
        size_t count = 0;
        for (; next < listing->compilations.len && listing->compilations.items[next].dump == i; next++)
            count += listing->compilations.items[next].count;
        pdb_out_text(out, i ? "\n" : "");
        if (dump->id) {
            pdb_out_text(out, "Dump ");
            pdb_ir_write_dump(out, dump);
        }
        if (listing->is_following)
            write_events(listing, rows, count);
        else
            PDB_TRY(write_graphs(listing, rows, count));
    }
    return NULL;
}

struct pdb_error *pdb_ir_list(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    const struct list_options *options = pdb_request_options(request, &pdb_ir_list_group);
    PDB_SCOPED(release_listing)
    struct listing listing = {.context = context,
                              .arena.limit = PDB_IR_MAX_MEMORY,
                              .options = options,
                              .is_following = pdb_request_has(request, "node"),
                              .follower.node = options->node};
    if (listing.is_following && pdb_request_has(request, "profile"))
        return pdb_error_new(PDB_USAGE, "--node and --profile give different lists: choose one");
    const struct pdb_ir_profile_options *profile = pdb_request_options(request, &pdb_ir_profile_window_group);
    struct pdb_select_options *select = pdb_request_options(request, &pdb_select_group);
    struct pdb_window dump_window = select->window;
    select->window = profile->window; /* Code is compiled long before the profiles that find it hot. */
    PDB_TRY(pdb_ir_costs_load(context, &profile->sources, &listing.costs));
    PDB_TRY(pdb_ir_walk_sources(context, &request->arguments[0], &dump_window, add_row, &listing));
    if (listing.costs.is_loaded)
        rank(&listing);
    if (listing.is_cut)
        pdb_note(context, "there are more than the %" PRId64 " of --limit", options->limit);
    if (listing.rows.len == 0)
        pdb_note(context, listing.is_following ? "none of these graphs has that node" : "no graphs to list");
    if (!pdb_request_format_is(request, "json"))
        return listing.costs.is_loaded ? write_ranking(&listing) : write_dumps(&listing);
    write_json(&listing);
    return NULL;
}
