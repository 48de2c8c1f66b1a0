#include "query/ir/phase.h"

#include <inttypes.h>

#include "base/escape.h"
#include "schema/term_text.h"

enum { MAX_SNIPPET = 1024 };

struct fetch {
    struct pdb_context *context;
    int64_t index, seen;
    struct pdb_terms *terms; /* To copy the graph into; or else it is lent to `use`. */
    pdb_ir_phase_user *use;
    struct pdb_ir_phase *phase;
};

static struct pdb_error *take_if_wanted(struct pdb_ir_entry *entry, void *argument)
{
    struct fetch *fetch = argument;
    struct pdb_arena *arena = fetch->context->arena;
    fetch->seen++;
    if (entry->graph->index != fetch->index)
        return NULL;
    entry->is_done = true;
    const struct pdb_record *unit = pdb_ir_entry_unit(entry);
    *fetch->phase = (struct pdb_ir_phase){.dump = *entry->dump, .unit = unit ? unit->index : PDB_NO_RECORD};
    PDB_TRY(pdb_ir_heading_of(arena, entry, &fetch->phase->heading));

    const struct pdb_terms *terms;
    PDB_TRY(pdb_ir_entry_terms(entry, &terms));
    pdb_id graph = pdb_term_at(terms, entry->graph->term)->parts[PDB_PHASE_GRAPH];
    if (fetch->terms)
        PDB_TRY(pdb_terms_import(fetch->terms, terms, &graph, 1));
    PDB_TRY(pdb_ir_graph_open(arena, fetch->terms ? fetch->terms : terms, graph, &fetch->phase->graph));
    return fetch->use ? fetch->use(fetch->context, fetch->phase) : NULL;
}

static struct pdb_error *fetch_from(const struct pdb_ir_dump *dump, struct fetch fetch)
{
    PDB_TRY(pdb_ir_walk_dump(fetch.context, dump, take_if_wanted, &fetch));
    if (fetch.seen <= fetch.index)
        return pdb_error_new(PDB_NOT_FOUND, "%.*s has no graph %" PRId64 ": it has %" PRId64 ", counted from 0",
                             PDB_STR_ARG(dump->file.name), fetch.index, fetch.seen);
    return NULL;
}

struct pdb_error *pdb_ir_borrow(struct pdb_context *context, struct pdb_str text, pdb_ir_phase_user *use)
{
    struct pdb_ir_dump dump;
    struct pdb_ir_phase phase;
    int64_t index;
    PDB_TRY(pdb_ir_locate(context, text, &dump, &index));
    return fetch_from(&dump, (struct fetch){.context = context, .index = index, .use = use, .phase = &phase});
}

struct pdb_error *pdb_ir_fetch(struct pdb_context *context, const struct pdb_ir_dump *dump, int64_t index,
                               struct pdb_terms *terms, struct pdb_ir_phase *out)
{
    return fetch_from(dump, (struct fetch){.context = context, .index = index, .terms = terms, .phase = out});
}

struct pdb_error *pdb_ir_fetch_named(struct pdb_context *context, struct pdb_str text, struct pdb_terms *terms,
                                     struct pdb_ir_phase *out)
{
    struct pdb_ir_dump dump;
    int64_t index;
    PDB_TRY(pdb_ir_locate(context, text, &dump, &index));
    return pdb_ir_fetch(context, &dump, index, terms, out);
}

struct pdb_str pdb_ir_take(struct pdb_ir_texts *texts)
{
    struct pdb_str text = {0};
    struct pdb_error *err = pdb_out_borrow(&texts->buffer, &text);
    if (texts->error)
        pdb_error_free(err);
    else
        texts->error = err;
    return text;
}

struct pdb_str pdb_ir_label(struct pdb_ir_texts *texts, const struct pdb_term *node)
{
    pdb_term_write_label(&texts->buffer, texts->terms, node);
    return pdb_ir_take(texts);
}

struct pdb_str pdb_ir_value(struct pdb_ir_texts *texts, const struct pdb_term *value)
{
    if (value->kind == PDB_TERM_STRING)
        return value->text;
    pdb_term_write(&texts->buffer, texts->terms, value, PDB_DETAIL_LONG);
    return pdb_ir_take(texts);
}

struct pdb_error *pdb_ir_texts_finish(struct pdb_ir_texts *texts, struct pdb_error *err)
{
    if (!texts->error)
        return err;
    pdb_error_free(err);
    return texts->error;
}

struct pdb_error *pdb_ir_snippet_keep(struct pdb_ir_snippets *snippets, uint64_t key, struct pdb_out *draft,
                                      struct pdb_str *out)
{
    pdb_id id;
    PDB_TRY(pdb_out_borrow(draft, out));
    if (out->len == 0 || out->len > MAX_SNIPPET)
        return NULL;
    PDB_TRY(pdb_str_copy(snippets->arena, *out, out));
    PDB_TRY(PDB_VEC_PUSH(snippets->arena, &snippets->texts, *out));
    return pdb_intern_int(snippets->arena, &snippets->keys, key, &id);
}

void pdb_ir_json_node(struct pdb_json *json, struct pdb_ir_texts *texts, const struct pdb_term *node)
{
    pdb_json_int(json, "id", node->numbers[PDB_NODE_ID]);
    pdb_json_str(json, "label", pdb_ir_label(texts, node));
    pdb_json_str(json, "class", pdb_node_class_name(texts->terms, node));
}

void pdb_ir_json_edge(struct pdb_json *json, const struct pdb_ir_graph *graph, const struct pdb_ir_edge *edge)
{
    pdb_json_object(json, NULL);
    pdb_json_int(json, "from", pdb_ir_node_id(graph, edge->from));
    pdb_json_int(json, "to", pdb_ir_node_id(graph, edge->to));
    pdb_json_str(json, "name", pdb_edge_name(graph->terms, edge));
    if (edge->index != PDB_NO_ID)
        pdb_json_int(json, "index", edge->index);
    pdb_json_str(json, "type", pdb_edge_type(graph->terms, edge));
    pdb_json_end_object(json);
}

void pdb_ir_write_port(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_ir_edge *edge)
{
    pdb_escape_text(out, pdb_edge_name(terms, edge));
    if (edge->index != PDB_NO_ID)
        pdb_out_printf(out, "[%" PRIu32 "]", edge->index);
}
