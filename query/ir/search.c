/* `ir search`: nodes by label, class or property. Each distinct node is tested once, however many phases hold it. */
#include <inttypes.h>

#include "base/escape.h"
#include "query/ir/method.h"
#include "query/ir/phase.h"
#include "query/ir/reports.h"
#include "schema/inlining.h"
#include "schema/term_text.h"

enum { TEXT_LIMIT = 1000 };

struct search_options {
    struct pdb_regex *method;
    int64_t limit;
};

static const struct pdb_option search_options[] = {
    {.name = "method",
     .value_name = "RE",
     .parse = pdb_parse_regex,
     .field = offsetof(struct search_options, method),
     .help = "Only in graphs that compile or inline such a method"},
    {.name = "limit",
     .value_name = "N",
     .parse = pdb_parse_count,
     .field = offsetof(struct search_options, limit),
     .help = "Stop after this many nodes; 0 for all. Text stops after 1000 by default, and JSON never"},
};

const struct pdb_option_group pdb_ir_search_group =
    PDB_OPTION_GROUP("Searching", search_options, struct search_options);

/* The answer for a node or a list of properties. From IN_PROPERTY on, it also counts the properties before the match.
 */
enum { UNKNOWN, NOWHERE, IN_LABEL, IN_CLASS, IN_PROPERTY };

struct search {
    struct pdb_context *context;
    struct pdb_regex *pattern, *method;
    struct pdb_ir_texts texts;
    uint32_t *answers;
    size_t limit, found;
    bool is_json, is_cut;
    struct pdb_json json;
};

/** Tests "key=value", and the value alone, so that a pattern can be anchored at either. */
static struct pdb_error *match_text(struct search *search, size_t key_length, struct pdb_str *text, bool *out)
{
    *text = pdb_ir_take(&search->texts);
    PDB_TRY(pdb_regex_match(search->pattern, *text, out));
    return *out ? NULL : pdb_regex_match(search->pattern, pdb_str_slice(*text, key_length + 1, text->len), out);
}

/** Gives the text that matched. Of a position, every frame counts. */
static struct pdb_error *match_property(struct search *search, const struct pdb_term *properties, size_t index,
                                        struct pdb_str *text, bool *out)
{
    const struct pdb_terms *terms = search->texts.terms;
    struct pdb_str key = pdb_term_part(terms, properties, 2 * index)->text;
    const struct pdb_term *value = pdb_term_part(terms, properties, 2 * index + 1);
    do {
        pdb_out_str(&search->texts.buffer, key);
        pdb_out_char(&search->texts.buffer, '=');
        pdb_term_write(&search->texts.buffer, terms, value, PDB_DETAIL_LONG);
        PDB_TRY(match_text(search, key.len, text, out));
        if (value->kind == PDB_TERM_POSITION)
            value = pdb_term_part(terms, value, PDB_POSITION_CALLER);
    } while (!*out && value->kind == PDB_TERM_POSITION);
    return NULL;
}

static struct pdb_error *match_node(struct search *search, const struct pdb_term *node, uint32_t *answer)
{
    bool in_label, in_class, in_simple_name;
    struct pdb_str class_name = pdb_node_class_name(search->texts.terms, node), text;
    PDB_TRY(pdb_regex_match(search->pattern, pdb_ir_label(&search->texts, node), &in_label));
    PDB_TRY(pdb_regex_match(search->pattern, class_name, &in_class));
    PDB_TRY(pdb_regex_match(search->pattern, pdb_simple_class_name(class_name), &in_simple_name));
    if (in_label || in_class || in_simple_name) {
        *answer = in_label ? IN_LABEL : IN_CLASS;
        return NULL;
    }
    const struct pdb_term *properties = pdb_term_part(search->texts.terms, node, PDB_NODE_PROPERTIES);
    uint32_t *known = &search->answers[node->parts[PDB_NODE_PROPERTIES]];
    for (uint32_t i = 0; i < properties->part_count / 2 && *known == UNKNOWN; i++) {
        bool matched;
        PDB_TRY(match_property(search, properties, i, &text, &matched));
        *known = matched ? IN_PROPERTY + i : UNKNOWN;
    }
    *answer = *known = *known == UNKNOWN ? NOWHERE : *known;
    return NULL;
}

static struct pdb_error *write_match(struct search *search, const struct pdb_ir_heading *heading,
                                     const struct pdb_term *node, uint32_t answer)
{
    struct pdb_out *out = search->context->out;
    struct pdb_json *json = &search->json;
    if (search->is_json) {
        pdb_json_object(json, NULL);
        pdb_ir_json_id(json, "graph", heading);
        pdb_json_str(json, "name", heading->name);
        pdb_ir_json_node(json, &search->texts, node);
    } else {
        pdb_out_printf(out, "    %" PRId64 " ", node->numbers[PDB_NODE_ID]);
        pdb_escape_text(out, pdb_ir_label(&search->texts, node));
        pdb_out_text(out, "  (");
        pdb_escape_text(out, pdb_simple_class_name(pdb_node_class_name(search->texts.terms, node)));
        pdb_out_text(out, answer >= IN_PROPERTY ? ")  " : ")");
    }
    struct pdb_str property = {0};
    bool matched;
    if (answer >= IN_PROPERTY)
        PDB_TRY(match_property(search, pdb_term_part(search->texts.terms, node, PDB_NODE_PROPERTIES),
                               answer - IN_PROPERTY, &property, &matched));
    if (search->is_json) {
        pdb_json_str(json, "match",
                     answer == IN_LABEL   ? PDB_STR("label")
                     : answer == IN_CLASS ? PDB_STR("class")
                                          : property);
        pdb_json_end_object(json);
    } else {
        pdb_escape_text(out, property);
        pdb_out_char(out, '\n');
    }
    return NULL;
}

/** Nothing is written before the first match, so a source that cannot be read leaves no half of an answer. */
static void start_json(struct search *search)
{
    if (search->is_json && search->json.depth == 0) {
        pdb_json_object(&search->json, NULL);
        pdb_json_array(&search->json, "nodes");
    }
}

static struct pdb_error *start_graph(struct search *search, const struct pdb_ir_entry *entry, struct pdb_arena *arena,
                                     struct pdb_ir_heading *heading)
{
    struct pdb_out *out = search->context->out;
    PDB_TRY(pdb_ir_heading_of(arena, entry, heading));
    start_json(search);
    if (!search->is_json) {
        pdb_escape_text(out, heading->id);
        pdb_out_text(out, "  ");
        pdb_escape_text(out, heading->name);
        pdb_out_char(out, '\n');
    }
    return NULL;
}

static struct pdb_error *search_graph(struct pdb_ir_entry *entry, void *argument)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct search *search = argument;
    struct pdb_ir_heading heading = {0};
    const struct pdb_term *nodes;
    bool has_method = false;
    entry->is_done = search->is_cut || pdb_out_failed(search->context->out);
    if (!entry->is_done)
        PDB_TRY(pdb_ir_has_method(entry, search->method, &has_method));
    if (!has_method)
        return NULL;
    PDB_TRY(pdb_ir_entry_nodes(entry, &search->texts.terms, &nodes));
    PDB_TRY(pdb_ir_entry_memo(entry, PDB_MEMO_SEARCH, &search->answers));
    for (size_t i = 0; i < nodes->part_count; i++) {
        const struct pdb_term *node = pdb_term_part(search->texts.terms, nodes, i);
        uint32_t *answer = &search->answers[nodes->parts[i]];
        if (*answer == UNKNOWN)
            PDB_TRY(match_node(search, node, answer));
        if (*answer == NOWHERE)
            continue;
        search->is_cut = search->limit && search->found == search->limit;
        if (search->is_cut)
            break;
        if (!heading.id.len)
            PDB_TRY(start_graph(search, entry, &scratch, &heading));
        PDB_TRY(write_match(search, &heading, node, *answer));
        search->found++;
    }
    return NULL;
}

struct pdb_error *pdb_ir_search(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    const struct search_options *options = pdb_request_options(request, &pdb_ir_search_group);
    struct search search = {.context = context,
                            .method = options->method,
                            .texts.buffer.arena = context->arena,
                            .is_json = pdb_request_format_is(request, "json"),
                            .json.out = context->out};
    search.limit = search.is_json || pdb_request_has(request, "limit") ? (size_t)options->limit : TEXT_LIMIT;
    PDB_TRY(pdb_regex_compile(context->arena, request->arguments[0].items[0], PDB_MATCH_ANYWHERE, &search.pattern));
    const struct pdb_window *window = pdb_request_options(request, &pdb_window_group);
    PDB_TRY(pdb_ir_texts_finish(&search.texts,
                                pdb_ir_walk_sources(context, &request->arguments[1], window, search_graph, &search)));
    if (search.is_cut)
        pdb_note(context, "stopped after %zu nodes: narrow the search with --method, or raise --limit", search.found);
    if (search.found == 0)
        pdb_note(context, "no node matches");
    if (search.is_json) {
        start_json(&search);
        pdb_json_end_array(&search.json);
        pdb_json_end_object(&search.json);
    }
    return NULL;
}
