/* `ir source`: the lines that a graph's nodes came from, with their text and their measured cost. */
#include <inttypes.h>

#include "base/escape.h"
#include "query/ir/costs.h"
#include "query/ir/lines.h"
#include "query/ir/phase.h"
#include "query/ir/reports.h"
#include "query/listing/finder.h"

enum { PAGE_WIDTH = 120, COST_WIDTH = 10, NUMBER_WIDTH = 6 };

struct source_options {
    bool interpreter;
};

static const struct pdb_option source_options[] = {
    {.name = "interpreter",
     .parse = pdb_parse_switch,
     .field = offsetof(struct source_options, interpreter),
     .help = "For a Truffle language, list the lines of the interpreter, not those of the program"},
};

const struct pdb_option_group pdb_ir_source_group =
    PDB_OPTION_GROUP("Source lines", source_options, struct source_options);

struct listing {
    struct pdb_context *context;
    struct pdb_ir_phase phase;
    struct pdb_ir_lines lines;
    struct pdb_ir_costs costs;
    struct pdb_ir_texts texts;
};

static struct pdb_error *annotate(struct listing *listing, struct pdb_finder *finder, struct pdb_ir_routine *routine)
{
    struct pdb_wanted_source wanted = {.name = routine->path};
    PDB_TRY(pdb_ir_cost_of(&listing->costs, routine->name, routine->path, PDB_WHOLE_METHOD, &routine->cost));
    for (size_t i = 0; i < routine->lines.len; i++) {
        struct pdb_ir_line *line = &listing->lines.lines.items[routine->lines.items[i]];
        if (line->number)
            PDB_TRY(pdb_ir_cost_of(&listing->costs, routine->name, routine->path, line->number, &line->cost));
        wanted.last_line = line->number;
    }
    struct pdb_source_owner owner = {.labels = listing->phase.dump.stored.labels};
    return routine->path.len ? pdb_finder_find(finder, &owner, wanted, &routine->text) : NULL;
}

static struct pdb_str text_of(const struct pdb_ir_routine *routine, int64_t line)
{
    return routine->text ? pdb_source_line(routine->text, line) : (struct pdb_str){0};
}

static void write_json_stack(struct listing *listing, pdb_id id, struct pdb_json *json)
{
    const struct pdb_ir_lines *all = &listing->lines;
    pdb_json_array(json, "stack");
    for (; id != PDB_NO_ID; id = all->stacks.items[id].caller) {
        const struct pdb_ir_line *line = &all->lines.items[all->stacks.items[id].line];
        pdb_json_object(json, NULL);
        pdb_json_str(json, "method", all->routines.items[line->routine].name);
        pdb_json_str(json, "file", all->routines.items[line->routine].file);
        pdb_json_int(json, "line", line->number);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

static void write_json_line(struct listing *listing, const struct pdb_ir_line *line, struct pdb_json *json)
{
    pdb_json_object(json, NULL);
    pdb_json_int(json, "line", line->number);
    pdb_ir_json_cost(&listing->costs, json, line->cost);
    pdb_json_str(json, "text", text_of(&listing->lines.routines.items[line->routine], line->number));
    pdb_json_int(json, "inlined_nodes", line->inlined);
    pdb_json_array(json, "nodes");
    for (size_t i = 0; i < line->stacks.len; i++) {
        const pdb_ids *nodes = &listing->lines.stacks.items[line->stacks.items[i]].nodes;
        for (size_t j = 0; j < nodes->len; j++) {
            pdb_json_object(json, NULL);
            pdb_ir_json_node(json, &listing->texts, pdb_ir_node(&listing->phase.graph, nodes->items[j]));
            write_json_stack(listing, line->stacks.items[i], json);
            pdb_json_end_object(json);
        }
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static void write_json(struct listing *listing)
{
    struct pdb_json json = {.out = listing->context->out};
    pdb_json_object(&json, NULL);
    pdb_ir_json_heading(&json, &listing->phase.heading);
    if (listing->costs.is_loaded)
        pdb_report_json_header(&listing->costs.report, &json);
    pdb_json_int(&json, "unplaced_nodes", listing->lines.unplaced);
    pdb_json_array(&json, "routines");
    for (size_t i = 0; i < listing->lines.routines.len; i++) {
        const struct pdb_ir_routine *routine = &listing->lines.routines.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "name", routine->name);
        pdb_json_str(&json, "file", routine->file);
        pdb_ir_json_cost(&listing->costs, &json, routine->cost);
        pdb_json_array(&json, "lines");
        for (size_t j = 0; j < routine->lines.len; j++)
            write_json_line(listing, &listing->lines.lines.items[routine->lines.items[j]], &json);
        pdb_json_end_array(&json);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

/** Starts a line below a line of source, and gives its column. */
static size_t start_remark(const struct listing *listing)
{
    size_t margin = (listing->costs.is_loaded ? 2 * COST_WIDTH : 0) + NUMBER_WIDTH + 2;
    pdb_out_repeat(listing->context->out, ' ', margin);
    pdb_out_text(listing->context->out, "| ");
    return margin + 2;
}

static void write_stack(struct listing *listing, const struct pdb_ir_stack *stack)
{
    const struct pdb_ir_lines *all = &listing->lines;
    struct pdb_out *out = listing->context->out;
    for (pdb_id id = stack->caller; id != PDB_NO_ID; id = all->stacks.items[id].caller) {
        const struct pdb_ir_line *line = &all->lines.items[all->stacks.items[id].line];
        const struct pdb_ir_routine *routine = &all->routines.items[line->routine];
        if (id == stack->caller)
            start_remark(listing);
        pdb_out_text(out, id != stack->caller ? " < " : routine->name.len ? "inlined at " : "within ");
        pdb_escape_text(out, routine->name.len ? routine->name : pdb_str_base_name(routine->file));
        pdb_out_printf(out, ":%" PRId64 "%s", line->number, all->stacks.items[id].caller == PDB_NO_ID ? "\n" : "");
    }
    for (size_t i = 0, column = 0; i < stack->nodes.len; i++) {
        const struct pdb_term *node = pdb_ir_node(&listing->phase.graph, stack->nodes.items[i]);
        pdb_out_printf(&listing->texts.buffer, "%" PRId64 " ", node->numbers[PDB_NODE_ID]);
        struct pdb_str name = pdb_ir_label(&listing->texts, node);
        size_t width = pdb_text_width(name) + strlen(", ");
        bool starts_row = i == 0 || column + width > PAGE_WIDTH;
        pdb_out_text(out, i == 0 ? "" : starts_row ? ",\n" : ", ");
        column = (starts_row ? start_remark(listing) : column) + width;
        pdb_escape_text(out, name);
    }
    pdb_out_char(out, '\n');
}

static void write_line(struct listing *listing, const struct pdb_ir_line *line)
{
    struct pdb_out *out = listing->context->out;
    struct pdb_str text = text_of(&listing->lines.routines.items[line->routine], line->number);
    if (listing->costs.is_loaded)
        pdb_out_printf(out, "%*s%*s", COST_WIDTH, pdb_ir_cost_text(&listing->costs, line->cost.flat).text, COST_WIDTH,
                       pdb_ir_cost_text(&listing->costs, line->cost.cum).text);
    pdb_out_printf(out, "%*s:%s", NUMBER_WIDTH, line->number ? pdb_sum_text(line->number, 0).text : "?",
                   text.len ? " " : "");
    pdb_escape_text(out, text);
    pdb_out_char(out, '\n');
    for (size_t i = 0; i < line->stacks.len; i++)
        write_stack(listing, &listing->lines.stacks.items[line->stacks.items[i]]);
    if (line->inlined) {
        start_remark(listing);
        pdb_out_printf(out, "nodes of the code that is inlined here: %zu\n", line->inlined);
    }
}

static void write_text(struct listing *listing)
{
    struct pdb_out *out = listing->context->out;
    size_t nodes = listing->phase.graph.node_count;
    pdb_escape_text(out, listing->phase.heading.name);
    pdb_out_printf(out, "\n%zu of %zu nodes are listed under a line\n", nodes - listing->lines.unplaced, nodes);
    pdb_ir_write_total(&listing->costs, out);
    for (size_t i = 0; i < listing->lines.routines.len; i++) {
        const struct pdb_ir_routine *routine = &listing->lines.routines.items[i];
        pdb_out_char(out, '\n');
        pdb_escape_text(out, routine->name);
        pdb_out_text(out, routine->name.len && routine->file.len ? " in " : "");
        pdb_escape_text(out, routine->file);
        if (listing->costs.is_loaded)
            pdb_out_printf(out, ": %s flat, %s cum (%s)",
                           pdb_report_value(&listing->costs.report, routine->cost.flat).text,
                           pdb_report_value(&listing->costs.report, routine->cost.cum).text,
                           pdb_report_bare_percent(&listing->costs.report, routine->cost.cum).text);
        pdb_out_char(out, '\n');
        for (size_t j = 0; j < routine->lines.len; j++)
            write_line(listing, &listing->lines.lines.items[routine->lines.items[j]]);
    }
}

static struct pdb_error *report(struct pdb_context *context, struct pdb_finder *finder, PDB_UNUSED const void *argument)
{
    const struct pdb_request *request = context->request;
    const struct source_options *options = pdb_request_options(request, &pdb_ir_source_group);
    const struct pdb_ir_profile_options *profile = pdb_request_options(request, &pdb_ir_profile_group);
    struct pdb_terms terms;
    struct listing listing = {.context = context, .texts = {.terms = &terms, .buffer.arena = context->arena}};

    PDB_TRY(pdb_terms_init(&terms, context->arena));
    PDB_TRY(pdb_ir_fetch_named(context, request->arguments[0].items[0], &terms, &listing.phase));
    PDB_TRY(pdb_ir_costs_load(context, &profile->sources, &listing.costs));
    PDB_TRY(pdb_ir_lines_build(context->arena, &listing.phase.graph, options->interpreter, &listing.lines));

    bool has_cost = false;
    for (size_t i = 0; i < listing.lines.routines.len; i++) {
        PDB_TRY(annotate(&listing, finder, &listing.lines.routines.items[i]));
        has_cost |= listing.lines.routines.items[i].cost.cum != 0;
    }
    if (listing.lines.is_from_states)
        pdb_note(context, "this graph has no source positions, so only frame states have lines: dump it with "
                          "-Dgraal.TrackNodeSourcePosition=true");
    if (listing.costs.is_loaded && !has_cost)
        pdb_note(context, "the profile has no cost for any of these methods");
    if (pdb_request_format_is(request, "json"))
        write_json(&listing);
    else
        write_text(&listing);
    return listing.texts.error;
}

struct pdb_error *pdb_ir_source(struct pdb_context *context)
{
    return pdb_finder_run(context, report, NULL);
}
