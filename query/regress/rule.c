#include "query/regress/rule.h"

#include <ctype.h>

#include "query/regress/regress.h"
#include "query/select/selection.h"

enum { DEFAULT_STEPS = 200, SAME_CHANGE_STEPS = 3 };
#define DEFAULT_GAUGE_SPAN (10 * PDB_MINUTE)

extern const struct pdb_command pdb_regress_command, pdb_history_command;

/** Words end at white space outside braces and quotes. Single quotes outside a selector are dropped. */
static struct pdb_error *split_words(struct pdb_arena *arena, struct pdb_str rule, pdb_strs *words)
{
    for (rule = pdb_str_trim(rule); rule.len;) {
        size_t end = 0, depth = 0;
        char quote = 0;
        for (; end < rule.len && (quote || depth || !isspace((unsigned char)rule.data[end])); end++) {
            char byte = rule.data[end];
            if (quote == '"' && byte == '\\')
                end++;
            else if (quote ? byte == quote : byte == '"' || byte == '\'')
                quote = (char)(quote ? 0 : byte);
            else if (!quote && (byte == '{' || (byte == '}' && depth)))
                depth = byte == '{' ? depth + 1 : depth - 1;
        }
        if (quote)
            return pdb_error_new(PDB_USAGE, "a quote is not closed");
        struct pdb_str word = pdb_str_slice(rule, 0, end);
        if (word.data[0] == '\'' && word.data[word.len - 1] == '\'')
            word = pdb_str_slice(word, 1, word.len - 1);
        PDB_TRY(PDB_VEC_PUSH(arena, words, word));
        rule = pdb_str_trim(pdb_str_slice(rule, end, rule.len));
    }
    return NULL;
}

static struct pdb_error *add_words(struct pdb_request *request, const pdb_strs *words)
{
    pdb_strs arguments = {0};
    for (size_t i = 0; i < words->len; i++) {
        struct pdb_str rest = words->items[i], name = {0};
        if (!pdb_str_skip(&rest, PDB_STR("--"))) {
            PDB_TRY(PDB_VEC_PUSH(request->arena, &arguments, rest));
            continue;
        }
        bool has_value = pdb_str_contains(rest, PDB_STR("="));
        pdb_str_split(&rest, '=', &name);
        const struct pdb_option *option = pdb_command_option(request->command, name);
        if (option && option->flags & PDB_OPTION_LOCAL)
            return pdb_error_new(PDB_USAGE, "a rule takes no --%s", option->name);
        if (option && !has_value && option->value_name && i + 1 == words->len)
            return pdb_error_new(PDB_USAGE, "--%s needs a value", option->name);
        if (option && !has_value)
            rest = option->value_name ? words->items[++i] : PDB_STR("true");
        PDB_TRY(pdb_request_add(request, name, rest));
    }
    PDB_TRY(pdb_request_add_words(request, &arguments));
    return pdb_request_parse(request);
}

/** A watch sees whole steps only, and no more of them than it needs. */
static void limit_window(enum pdb_rule_kind kind, const struct pdb_request *request)
{
    const struct pdb_axis *axis = pdb_request_options(request, &pdb_axis_group);
    struct pdb_window *window = &((struct pdb_select_options *)pdb_request_options(request, &pdb_select_group))->window;
    pdb_sum span = kind == PDB_RULE_GAUGE ? DEFAULT_GAUGE_SPAN : (pdb_sum)DEFAULT_STEPS * axis->step;
    if (axis->step && !window->to.is_set)
        window->to = (struct pdb_time_option){true, pdb_axis_time(axis, request->now)};
    int64_t end = window->to.is_set ? window->to.time : request->now;
    if (span && !window->from.is_set && !window->last)
        window->from = (struct pdb_time_option){true, (int64_t)PDB_MAX(end - span, INT64_MIN)};
}

struct pdb_error *pdb_rule_parse(enum pdb_rule_kind kind, struct pdb_str rule, struct pdb_request *request)
{
    pdb_strs words = {0};
    request->command = kind == PDB_RULE_WATCH ? &pdb_regress_command : &pdb_history_command;
    PDB_TRY(split_words(request->arena, rule, &words));
    PDB_TRY(add_words(request, &words));
    const struct pdb_axis *axis = pdb_request_options(request, &pdb_axis_group);
    int axes = (axis->step != 0) + (axis->by.len != 0);
    if (kind == PDB_RULE_WATCH && (axes != 1 || pdb_request_has_base(request)))
        return pdb_error_new(PDB_USAGE, "a watch takes one SOURCE, and either --by or --step");
    if (kind == PDB_RULE_GAUGE && (axes != 0 || request->arguments[1].len == 0))
        return pdb_error_new(PDB_USAGE, "a gauge takes a FUNCTION and a SOURCE, and neither --by nor --step");
    pdb_selector selector = {0};
    PDB_TRY(pdb_selector_parse(request->arena, request->arguments[1].items[0], &selector));
    limit_window(kind, request);
    return NULL;
}

/** A source that matches nothing yet is no failure: its progress stays {0}. */
static struct pdb_error *take_stock(struct pdb_context *context, struct pdb_rule_progress *out)
{
    const struct pdb_select_options *select = pdb_request_options(context->request, &pdb_select_group);
    struct pdb_selection selection = {.context = context, .window = select->window, .allow_rollups = true};
    struct pdb_error *err = pdb_select(&selection, &context->request->arguments[1]);
    *out = (struct pdb_rule_progress){0};
    if (pdb_error_code(err) == PDB_NOT_FOUND) {
        pdb_error_free(err);
        return NULL;
    }
    for (size_t i = 0; i < selection.pieces.len && !err; i++) {
        out->profiles += selection.pieces.items[i].part.profiles;
        out->first_time = selection.pieces.items[0].part.first_time;
        out->last_time = PDB_MAX(out->last_time, selection.pieces.items[i].part.last_time);
    }
    return err;
}

/** With more profiles, the same change may be placed a few steps away, or be named for a neighbour. */
static bool is_known(const struct pdb_finding *finding, struct pdb_str rule, int64_t step,
                     const pdb_stored_findings *stored)
{
    for (const struct pdb_stored_finding *old = stored->items; old < stored->items + stored->len; old++) {
        bool is_near = step ? pdb_sum_abs((pdb_sum)old->time - finding->time) <= (pdb_sum)SAME_CHANGE_STEPS * step
                            : pdb_str_equal(old->point, finding->at);
        if (is_near && pdb_str_equal(old->rule, rule) &&
            pdb_str_is(old->verdict, pdb_verdict_names[finding->verdict]) &&
            (pdb_str_equal(old->name, finding->name) || pdb_strs_find(&finding->related, old->name) != PDB_NOWHERE))
            return true;
    }
    return false;
}

static struct pdb_error *prepare(struct pdb_context *context, const struct pdb_regress_report *report,
                                 const struct pdb_finding *finding, struct pdb_stored_finding *out)
{
    const struct pdb_scale *scale = &report->comparison.scale;
    struct pdb_out text = {.arena = context->arena};
    struct pdb_json json = {.out = &text, .depth = 1};
    *out = (struct pdb_stored_finding){.source = report->comparison.sides[PDB_AFTER].source,
                                       .axis = report->axis.by,
                                       .found = context->request->now,
                                       .time = finding->time,
                                       .point = finding->at,
                                       .name = finding->name,
                                       .verdict = pdb_str_of(pdb_verdict_names[finding->verdict])};
    pdb_scale_write_json(scale, &json);
    pdb_finding_write_json(&json, scale, finding);
    PDB_TRY(pdb_out_take(&text, &out->members));
    return pdb_finding_summarise(context->arena, scale, finding, &out->summary);
}

static struct pdb_error *run_regress(struct pdb_context *context, struct pdb_finder *finder, const void *report)
{
    return pdb_regress(context, finder, *(struct pdb_regress_report *const *)report);
}

struct pdb_error *pdb_rule_check(struct pdb_context *context, struct pdb_str rule, struct pdb_rule_progress *progress,
                                 pdb_stored_findings *out)
{
    struct pdb_rule_progress before = *progress;
    *out = (pdb_stored_findings){0};
    PDB_TRY(take_stock(context, progress));
    if (progress->profiles == 0 || memcmp(progress, &before, sizeof before) == 0)
        return NULL;

    struct pdb_regress_report report, *target = &report;
    struct pdb_store *store;
    pdb_stored_findings stored;
    PDB_TRY(pdb_finder_run(context, run_regress, &target));
    PDB_TRY(context->host->store(context, &store));
    PDB_TRY(pdb_findings_list(store, context->arena, &stored));
    /* Backwards, so that the most urgent is the newest. */
    for (size_t i = report.findings.len; i-- > 0;) {
        struct pdb_stored_finding fresh;
        if (is_known(&report.findings.items[i], rule, report.axis.step, &stored))
            continue;
        PDB_TRY(prepare(context, &report, &report.findings.items[i], &fresh));
        fresh.rule = rule;
        PDB_TRY(PDB_VEC_PUSH(context->arena, out, fresh));
    }
    return NULL;
}

struct pdb_error *pdb_rule_measure(struct pdb_context *context, struct pdb_history *out)
{
    const struct pdb_request *request = context->request;
    *out = (struct pdb_history){.function = request->arguments[0].items[0],
                                .axis.step = INT64_MAX,
                                .split = *(const struct pdb_str *)pdb_request_options(request, &pdb_split_group)};
    struct pdb_error *err = pdb_history_load(context, request->arguments[1].items[0], out);
    if (pdb_error_code(err) != PDB_NOT_FOUND)
        return err;
    pdb_error_free(err);
    out->points.len = 0;
    return NULL;
}

void pdb_stored_finding_write_json(struct pdb_json *json, const struct pdb_stored_finding *finding)
{
    pdb_json_int(json, "id", finding->id);
    pdb_json_str(json, "rule", finding->rule);
    pdb_json_str(json, "source", finding->source);
    pdb_json_time(json, "found", finding->found);
    pdb_json_str(json, "text", finding->summary);
    pdb_json_raw(json, NULL, finding->members);
}
