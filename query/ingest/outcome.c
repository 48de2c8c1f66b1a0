#include "query/ingest/outcome.h"

#include <inttypes.h>

#include "query/render/table.h"

/* More duplicates than this are only counted on the terminal. */
enum { MAX_NAMED_REPEATS = 5 };

struct pdb_error *pdb_outcome_fail(struct pdb_outcome *outcome, struct pdb_str path, const struct pdb_error *why)
{
    struct pdb_remark error = {.code = pdb_str_of(pdb_code_name(pdb_error_code(why)))};
    PDB_TRY(pdb_str_copy(outcome->arena, path, &error.path));
    PDB_TRY(pdb_str_copy(outcome->arena, pdb_str_of(pdb_error_message(why)), &error.message));
    return PDB_VEC_PUSH(outcome->arena, &outcome->errors, error);
}

struct pdb_error *pdb_outcome_warn(struct pdb_outcome *outcome, struct pdb_str path, const pdb_strs *warnings)
{
    for (size_t i = 0; i < warnings->len; i++) {
        struct pdb_remark warning = {0};
        PDB_TRY(pdb_str_copy(outcome->arena, path, &warning.path));
        PDB_TRY(pdb_str_format(outcome->arena, &warning.message, "%s%s%.*s", warning.path.data, path.len ? ": " : "",
                               PDB_STR_ARG(warnings->items[i])));
        PDB_TRY(PDB_VEC_PUSH(outcome->arena, &outcome->warnings, warning));
    }
    return NULL;
}

static int64_t count_dumps(const struct pdb_outcome *outcome, bool are_duplicates)
{
    int64_t count = 0;
    for (size_t i = 0; i < outcome->dumps.len; i++)
        count += outcome->dumps.items[i].is_duplicate == are_duplicates;
    return count;
}

int64_t pdb_outcome_stored(const struct pdb_outcome *outcome)
{
    return (int64_t)outcome->ids.len + count_dumps(outcome, false);
}

int64_t pdb_outcome_duplicates(const struct pdb_outcome *outcome)
{
    return (int64_t)outcome->repeats.len + count_dumps(outcome, true);
}

static void write_count(struct pdb_out *out, int64_t count, const char *noun)
{
    pdb_out_printf(out, "%" PRId64 " %s%s", count, noun, PDB_PLURAL(count));
}

static void write_stored(const struct pdb_outcome *outcome, struct pdb_out *out)
{
    size_t count = outcome->ids.len;
    int64_t graphs = 0;
    for (size_t i = 0; i < outcome->dumps.len; i++)
        graphs += outcome->dumps.items[i].is_duplicate ? 0 : outcome->dumps.items[i].graphs;
    pdb_out_text(out, "Stored ");
    if (count || !graphs)
        write_count(out, (int64_t)count, "profile");
    if (count == 1)
        pdb_out_printf(out, " (@%" PRId64 ")", outcome->ids.items[0]);
    if (count > 1)
        pdb_out_printf(out, " (@%" PRId64 " to @%" PRId64 ")", outcome->ids.items[0], outcome->ids.items[count - 1]);
    if (graphs) {
        pdb_out_text(out, count ? " and " : "");
        write_count(out, graphs, "compiler graph");
        pdb_out_text(out, " (see `profdb ir ls`)");
    }
}

static struct pdb_error *write_plans(const struct pdb_outcome *outcome, struct pdb_out *out)
{
    const struct pdb_column columns[] = {{.title = PDB_STR("PATH")},
                                         {.title = PDB_STR("FORMAT")},
                                         {.title = PDB_STR("TIME")},
                                         {.title = PDB_STR("LABELS")}};
    struct pdb_table table = {.arena = outcome->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    struct pdb_out labels = {.arena = outcome->arena};
    for (size_t i = 0; i < outcome->plans.len; i++) {
        const struct pdb_plan *plan = &outcome->plans.items[i];
        for (size_t j = 0; j < plan->labels.len; j++)
            pdb_out_printf(&labels, "%s%.*s=%.*s", j ? " " : "", PDB_STR_ARG(plan->labels.items[j].key),
                           PDB_STR_ARG(plan->labels.items[j].text));
        struct pdb_str text;
        PDB_TRY(pdb_out_borrow(&labels, &text));
        pdb_table_add(&table, plan->path);
        pdb_table_add(&table, plan->format);
        pdb_table_printf(&table, "%s", pdb_time_text(plan->time).text);
        pdb_table_add(&table, text);
    }
    if (outcome->plans.len)
        PDB_TRY(pdb_table_write(&table, out));
    pdb_out_text(out, "Dry run: read ");
    write_count(out, (int64_t)outcome->plans.len, "input");
    pdb_out_text(out, " and stored nothing");
    return NULL;
}

static struct pdb_error *write_text(const struct pdb_outcome *outcome, struct pdb_out *out)
{
    if (outcome->is_dry_run)
        PDB_TRY(write_plans(outcome, out));
    else
        write_stored(outcome, out);
    if (pdb_outcome_duplicates(outcome)) {
        pdb_out_text(out, "; ");
        write_count(out, pdb_outcome_duplicates(outcome), "duplicate");
    }
    if (outcome->skipped)
        pdb_out_printf(out, "; %" PRId64 " skipped", outcome->skipped);
    if (outcome->errors.len)
        pdb_out_printf(out, "; %zu failed", outcome->errors.len);
    pdb_out_text(out, ".\n");
    return NULL;
}

static void write_notes(const struct pdb_outcome *outcome, struct pdb_context *context)
{
    for (size_t i = 0; i < outcome->warnings.len; i++)
        pdb_note(context, "warning: %s", outcome->warnings.items[i].message.data);
    for (size_t i = 0; outcome->repeats.len <= MAX_NAMED_REPEATS && i < outcome->repeats.len; i++)
        pdb_note(context, "%s: a duplicate of @%" PRId64 ", not stored again", outcome->repeats.items[i].path.data,
                 outcome->repeats.items[i].id);
    for (size_t i = 0; i < outcome->errors.len; i++)
        pdb_note(context, "%s", outcome->errors.items[i].message.data);
    if (outcome->is_interrupted)
        pdb_note(context, "interrupted; what was stored stays, and the same command again adds the rest");
    else if (!pdb_outcome_stored(outcome) && !pdb_outcome_duplicates(outcome) && !outcome->plans.len &&
             !outcome->errors.len)
        pdb_note(context, "warning: found no profiles%s",
                 pdb_request_has(context->request, "path-labels") ? " whose paths match --path-labels" : "");
}

struct pdb_error *pdb_outcome_report(const struct pdb_outcome *outcome, struct pdb_context *context)
{
    if (outcome->errors.len || outcome->is_interrupted)
        context->exit = PDB_EXIT_FAILED;
    if (context->host->ingested && !outcome->is_dry_run)
        context->host->ingested(context, outcome);
    if (context->may_read_disk) /* A daemon's client finds them in the JSON. */
        write_notes(outcome, context);
    if (!pdb_request_format_is(context->request, "json"))
        return write_text(outcome, context->out);
    pdb_outcome_write_json(outcome, context->out);
    return NULL;
}
