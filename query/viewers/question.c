#include "query/viewers/question.h"

#include "query/report/graph_report.h"
#include "store/ingest/decode/text.h"

#define DERIVED_SERVICE_LABEL "__service_name__"

const char *const pdb_type_part_labels[PDB_TYPE_PARTS] = {"__name__", "__type__", "__unit__", "__period_type__",
                                                          "__period_unit__"};

/* Only there to hold the reports' options, at their defaults. */
static const struct pdb_command command = {.name = "querier", .groups = {PDB_GRAPH_GROUPS}};

static int64_t to_nanoseconds(pdb_sum milliseconds)
{
    return (int64_t)PDB_MAX(PDB_MIN(milliseconds * PDB_MILLISECOND, INT64_MAX), INT64_MIN);
}

struct pdb_error *pdb_question_range(int64_t start, int64_t end, struct pdb_range *out)
{
    if (end && start > end)
        return pdb_error_new(PDB_USAGE, "the range starts after its end");
    *out = (struct pdb_range){to_nanoseconds(start), end ? to_nanoseconds((pdb_sum)end + 1) : INT64_MAX};
    return NULL;
}

struct pdb_error *pdb_derive_labels(struct pdb_arena *arena, struct pdb_profile_type type, pdb_label_list *labels)
{
    struct pdb_str id;
    PDB_TRY(pdb_str_join(arena, type.parts, PDB_TYPE_PARTS, PDB_STR(":"), &id));
    PDB_TRY(pdb_label_list_set(arena, labels, PDB_STR(PDB_TYPE_LABEL), id));
    for (size_t i = 0; i < PDB_TYPE_PARTS; i++)
        PDB_TRY(pdb_label_list_set(arena, labels, pdb_str_of(pdb_type_part_labels[i]), type.parts[i]));
    struct pdb_str service =
        pdb_labels_text((struct pdb_labels){labels->items, labels->len}, PDB_STR(PDB_SERVICE_LABEL));
    return pdb_label_list_set(arena, labels, PDB_STR(DERIVED_SERVICE_LABEL), service);
}

static bool is_about_type(struct pdb_str key)
{
    for (size_t i = 0; i < PDB_TYPE_PARTS; i++)
        if (pdb_str_is(key, pdb_type_part_labels[i]))
            return true;
    return pdb_str_is(key, PDB_TYPE_LABEL);
}

static void write_quoted(struct pdb_out *out, struct pdb_str text)
{
    pdb_out_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            pdb_out_char(out, '\\');
        pdb_out_char(out, text.data[i]);
    }
    pdb_out_char(out, '"');
}

static void write_matcher(struct pdb_out *out, const struct pdb_matcher *matcher)
{
    write_quoted(out, pdb_str_is(matcher->key, DERIVED_SERVICE_LABEL) ? PDB_STR(PDB_SERVICE_LABEL) : matcher->key);
    pdb_out_text(out, matcher->regex ? (matcher->is_negated ? "!~" : "=~") : (matcher->is_negated ? "!=" : "="));
    write_quoted(out, matcher->value);
    pdb_out_char(out, ',');
}

static struct pdb_error *match_ids(struct pdb_arena *arena, struct pdb_str key, const pdb_strs *ids,
                                   pdb_selector *selector)
{
    for (size_t i = 0; i < ids->len; i++) {
        struct pdb_str rest = ids->items[i];
        if (pdb_text_take_hex(&rest).len == 0 || rest.len)
            return pdb_error_new(PDB_USAGE, "the %s \"%.*s\" is not hexadecimal", key.data, PDB_STR_ARG(ids->items[i]));
    }
    if (ids->len == 0)
        return NULL;
    struct pdb_matcher matcher = {.key = key};
    PDB_TRY(pdb_str_join(arena, ids->items, ids->len, PDB_STR("|"), &matcher.value));
    PDB_TRY(pdb_regex_compile(arena, matcher.value, PDB_MATCH_WHOLE, &matcher.regex));
    return PDB_VEC_PUSH(arena, selector, matcher);
}

static struct pdb_error *test_type(struct pdb_arena *arena, struct pdb_str id, const pdb_selector *derived)
{
    struct pdb_profile_type type = {0};
    struct pdb_str rest = id;
    for (size_t i = 0; i < PDB_TYPE_PARTS; i++) {
        if (i + 1 < PDB_TYPE_PARTS && !pdb_str_contains(rest, PDB_STR(":")))
            return pdb_error_new(PDB_USAGE,
                                 "\"%.*s\" is not a profile type such as "
                                 "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
                                 PDB_STR_ARG(id));
        pdb_str_split(&rest, ':', &type.parts[i]);
    }
    pdb_label_list labels = {0};
    bool passes;
    PDB_TRY(pdb_derive_labels(arena, type, &labels));
    PDB_TRY(pdb_selector_test(derived, pdb_labels_sort(labels.items, labels.len), &passes));
    return passes ? NULL : pdb_error_new(PDB_NOT_FOUND, "the selector excludes the profile type");
}

/* Makes a SOURCE of the matchers on stored labels, and appends the others to *derived. */
static struct pdb_error *make_source(struct pdb_arena *arena, const struct pdb_question *question, pdb_strs *sources,
                                     pdb_selector *derived)
{
    pdb_selector selector = {0};
    if (pdb_str_trim(question->selector).len)
        PDB_TRY(pdb_selector_parse(arena, question->selector, &selector));
    PDB_TRY(match_ids(arena, PDB_STR(PDB_SPAN_LABEL), &question->span_ids, &selector));
    PDB_TRY(match_ids(arena, PDB_STR(PDB_TRACE_LABEL), &question->trace_ids, &selector));
    PDB_TRY(PDB_VEC_RESERVE(arena, derived, selector.len));
    PDB_TRY(PDB_VEC_RESIZE(arena, sources, 1));

    struct pdb_out source = {.arena = arena};
    pdb_out_char(&source, '{');
    for (size_t i = 0; i < selector.len; i++) {
        if (is_about_type(selector.items[i].key))
            derived->items[derived->len++] = selector.items[i];
        else
            write_matcher(&source, &selector.items[i]);
    }
    pdb_out_char(&source, '}');
    return pdb_out_take(&source, sources->items);
}

static struct pdb_window window_of(struct pdb_range range)
{
    return (struct pdb_window){.from = {true, range.from}, .to = {true, range.to}};
}

static struct pdb_error *select_pieces(const struct pdb_question *question, struct pdb_selection *selection,
                                       pdb_selector *derived)
{
    struct pdb_arena *arena = selection->context->arena;
    pdb_selector tested_here = {0};
    pdb_strs sources = {0};
    PDB_TRY(make_source(arena, question, &sources, derived ? derived : &tested_here));
    if (!derived)
        PDB_TRY(test_type(arena, question->type, &tested_here));
    if (question->range.from >= question->range.to)
        return NULL;
    selection->window = window_of(question->range);
    PDB_TRY(pdb_select(selection, &sources));
    return derived ? NULL : pdb_pieces_keep_type(&selection->pieces, question->type);
}

struct pdb_error *pdb_question_select(const struct pdb_question *question, struct pdb_selection *selection,
                                      pdb_selector *derived)
{
    return pdb_error_ignore(select_pieces(question, selection, derived), PDB_NOT_FOUND);
}

struct pdb_error *pdb_question_translate(const struct pdb_context *context, const struct pdb_question *question,
                                         int64_t node_count, struct pdb_translation *out)
{
    *out = (struct pdb_translation){
        .request = {.arena = context->arena, .command = &command, .now = context->request->now}, .context = *context};
    out->context.request = &out->request;
    pdb_selector derived = {0};
    PDB_TRY(make_source(context->arena, question, &out->sources, &derived));
    PDB_TRY(test_type(context->arena, question->type, &derived));
    if (node_count > 0)
        PDB_TRY(pdb_request_add(&out->request, PDB_STR("nodecount"), pdb_str_of(pdb_sum_text(node_count, 0).text)));
    PDB_TRY(pdb_request_parse(&out->request));
    struct pdb_select_options *options = pdb_request_options(&out->request, &pdb_select_group);
    options->window = window_of(question->range);
    options->aggregate = PDB_AGGREGATE_SUM;
    options->profile_type = question->type;
    options->call_site = question->call_site;
    return NULL;
}
