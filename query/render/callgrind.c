/* Writes a block for each address, with its calls. Names are numbered on first use, and a block's address is relative
 * to the block before it where that is shorter. A call's target is always absolute. */
#include "query/render/callgrind.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/interner.h"

/* Functions of one name and file can be in several places: under different callers in a call tree, or in different
 * binaries. This is the place of a vertex, from 1, and the number of places. */
struct place {
    pdb_id index;
    const pdb_id *count;
};

struct writer {
    const struct pdb_report *report;
    const struct pdb_graph *graph;
    struct pdb_out *out;
    struct pdb_str_interner objects, files, functions;
    struct place *places; /* By vertex number. */
};

/* Makes *id, which stands for the parts so far, stand for this one too. */
static struct pdb_error *extend_key(struct pdb_arena *arena, struct pdb_int_interner *keys, pdb_id part, pdb_id *id)
{
    return pdb_intern_int(arena, keys, pdb_id_pair(*id, part), id);
}

static struct pdb_error *find_places(struct writer *writer)
{
    const struct pdb_graph *graph = writer->graph;
    struct pdb_str_interner texts = {0};
    struct pdb_int_interner functions = {0}, copies = {0}, starts = {0}, places = {0};
    pdb_id *indexes; /* By place. */
    pdb_id *counts;  /* By function. */
    PDB_TRY(PDB_NEW(graph->arena, graph->listed.len, &counts));
    PDB_TRY(PDB_NEW(graph->arena, graph->listed.len, &indexes));
    for (size_t i = 0; i < graph->listed.len; i++) {
        const struct pdb_vertex *vertex = graph->listed.items[i];
        bool has_parent = graph->spec.call_tree && vertex->in.len;
        pdb_id parent = has_parent ? (pdb_id)(vertex->in.items[0]->caller - graph->vertices.items) : PDB_NO_ID;
        pdb_id function, file, object;
        PDB_TRY(pdb_intern_str(graph->arena, &texts, vertex->node->name, &function));
        PDB_TRY(pdb_intern_str(graph->arena, &texts, vertex->node->file, &file));
        PDB_TRY(pdb_intern_str(graph->arena, &texts, vertex->node->object, &object));
        PDB_TRY(extend_key(graph->arena, &functions, file, &function));
        pdb_id place = function;
        PDB_TRY(extend_key(graph->arena, &copies, object, &place));
        PDB_TRY(extend_key(graph->arena, &starts, (pdb_id)vertex->node->start_line, &place));
        PDB_TRY(extend_key(graph->arena, &places, parent, &place));
        if (!indexes[place])
            indexes[place] = ++counts[function];
        writer->places[vertex->number] = (struct place){indexes[place], &counts[function]};
    }
    return NULL;
}

static struct pdb_error *write_name(struct writer *writer, const char *key, struct pdb_str_interner *table,
                                    struct pdb_str name)
{
    pdb_out_text(writer->out, key);
    if (name.len) {
        size_t known = table->keys.len;
        pdb_id id;
        PDB_TRY(pdb_intern_str(writer->graph->arena, table, name, &id));
        pdb_out_printf(writer->out, id == known ? "(%u) " : "(%u)", id + 1);
        if (id == known)
            pdb_escape_text(writer->out, name);
    }
    pdb_out_char(writer->out, '\n');
    return NULL;
}

static void write_address(struct pdb_out *out, const struct pdb_node *previous, uint64_t address)
{
    char absolute[24];
    char relative[24] = "*";
    snprintf(absolute, sizeof absolute, "0x%" PRIx64, address);
    if (previous && previous->address != address)
        snprintf(relative, sizeof relative, "%+" PRId64, (int64_t)(address - previous->address));
    pdb_out_text(out, previous && strlen(relative) < strlen(absolute) ? relative : absolute);
}

static struct pdb_short_text cost_text(const struct pdb_report *report, pdb_sum value)
{
    double amount = pdb_sum_to_double(value, report->metric->exponent);
    return pdb_sum_text(pdb_sum_truncate(pdb_unit_convert(amount, report->metric->unit, report->unit).value), 0);
}

static struct pdb_error *write_call(struct writer *writer, const struct pdb_edge *edge)
{
    const struct pdb_node *callee = edge->callee->node;
    struct place place = writer->places[edge->callee->number];
    struct pdb_str name = callee->name;
    if (place.count && *place.count > 1)
        PDB_TRY(pdb_str_format(writer->graph->arena, &name, "%.*s [%u/%u]", PDB_STR_ARG(callee->name), place.index,
                               *place.count));
    PDB_TRY(write_name(writer, "cfl=", &writer->files, callee->file));
    PDB_TRY(write_name(writer, "cfn=", &writer->functions, name));
    pdb_out_printf(writer->out, "calls=0 0x%" PRIx64 " %" PRId64 "\n* * %s\n", callee->address, callee->line,
                   cost_text(writer->report, edge->weight.value).text);
    return NULL;
}

static struct pdb_error *write_block(struct writer *writer, const struct pdb_node *previous,
                                     const struct pdb_vertex *vertex)
{
    const struct pdb_node *node = vertex->node;
    if (!previous || !pdb_str_equal(previous->object, node->object) || !pdb_str_equal(previous->file, node->file) ||
        !pdb_str_equal(previous->name, node->name)) {
        pdb_out_char(writer->out, '\n');
        PDB_TRY(write_name(writer, "ob=", &writer->objects, node->object));
        PDB_TRY(write_name(writer, "fl=", &writer->files, node->file));
        PDB_TRY(write_name(writer, "fn=", &writer->functions, node->name));
    }
    write_address(writer->out, previous, node->address);
    pdb_out_printf(writer->out, " %" PRId64 " %s\n", node->line,
                   cost_text(writer->report, pdb_weight_shown(vertex->flat)).text);
    for (size_t i = 0; i < vertex->out.len; i++)
        PDB_TRY(write_call(writer, vertex->out.items[i]));
    return NULL;
}

/* Readers would take "CPUTIME (sec)" for two events. */
static void write_event(const struct pdb_report *report, struct pdb_out *out, struct pdb_str text)
{
    for (struct pdb_str word; pdb_str_split(&text, ' ', &word);) {
        pdb_escape_text(out, word);
        if (text.len)
            pdb_out_char(out, report->as_pprof_does ? ' ' : '_');
    }
}

struct pdb_error *pdb_export_callgrind(struct pdb_context *context, const pdb_strs *sources)
{
    struct pdb_graph_report view;
    PDB_TRY(pdb_graph_report_load(context, sources, PDB_FOR_CALLGRIND, &view));
    const struct pdb_graph *graph = &view.graph;
    struct writer writer = {.report = &view.report, .graph = graph, .out = context->out};
    PDB_TRY(PDB_NEW(context->arena, graph->listed.len + 1, &writer.places));
    if (graph->spec.call_tree || view.report.as_pprof_does)
        PDB_TRY(find_places(&writer));

    pdb_out_text(context->out, "positions: instr line\nevents: ");
    write_event(&view.report, context->out, view.report.type);
    pdb_out_char(context->out, '(');
    write_event(&view.report, context->out, view.report.unit);
    pdb_out_text(context->out, ")\n");
    for (size_t i = 0; i < graph->listed.len && !pdb_out_failed(context->out); i++)
        PDB_TRY(write_block(&writer, i ? graph->listed.items[i - 1]->node : NULL, graph->listed.items[i]));
    return NULL;
}
