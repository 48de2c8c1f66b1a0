/* profdb ingest */
#include "query/ingest/ingest.h"
#include "query/upload.h"

static struct pdb_error *parse_format(const struct pdb_option_value *value, void *field)
{
    return pdb_format_find(value->arena, value->text, field);
}

static struct pdb_error *parse_columns(const struct pdb_option_value *value, void *field)
{
    if (!pdb_str_is(value->text, "1") && !pdb_str_is(value->text, "2"))
        return pdb_error_new(PDB_USAGE, "expected 1 or 2");
    *(int *)field = value->text.data[0] - '0';
    return NULL;
}

#define FIELD(name) offsetof(struct pdb_ingest_options, name)

static const struct pdb_option options[] = {
    {.name = "label",
     .value_name = "K=V",
     .parse = pdb_parse_label,
     .field = FIELD(labels),
     .flags = PDB_OPTION_REPEATS,
     .help = "Label every input; service_name defaults to the main binary's name, else the file's stem"},
    {.name = "path-labels",
     .value_name = "PATTERN",
     .parse = pdb_parse_path_pattern,
     .field = FIELD(path_labels),
     .help = "Take labels from the path below PATH, as in '{version}/{host}/*', and skip files that do not match"},
    {.name = "time",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = FIELD(time),
     .help = "When the profiles started; by default each file's own time, else its modification time"},
    {.name = "work",
     .value_name = "N",
     .parse = pdb_parse_count,
     .field = FIELD(work),
     .help = "The number of operations that each profile covers, such as a benchmark's iterations"},
    {.name = "format",
     .value_name = "F",
     .parse = parse_format,
     .field = FIELD(format),
     .choices = pdb_format_names,
     .help = "Read as this format, without detection"},
    {.name = "columns",
     .value_name = "1|2",
     .parse = parse_columns,
     .field = FIELD(columns),
     .help = "The number of counts on each line of folded stacks, without detection"},
    {.name = "dry-run",
     .parse = pdb_parse_switch,
     .field = FIELD(dry_run),
     .help = "Read the inputs and print their labels and times, but store nothing"},
};
static const struct pdb_option_group group = PDB_OPTION_GROUP("Ingest", options, struct pdb_ingest_options);

static struct pdb_error *start(struct pdb_context *context, struct pdb_outcome *out)
{
    const struct pdb_request *request = context->request;
    const struct pdb_ingest_options *given = pdb_request_options(request, &group);
    *out = (struct pdb_outcome){.arena = context->arena, .is_dry_run = given->dry_run};
    if (request->arguments[0].len || request->uploads.len)
        return NULL;
    return pdb_error_new(PDB_USAGE, context->may_read_disk ? "ingest needs a PATH: a file, a folder, - or a URL"
                                                           : "the request's body is empty");
}

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_outcome outcome;
    PDB_TRY(start(context, &outcome));
    PDB_TRY(
        pdb_ingest(context, &context->request->arguments[0], pdb_request_options(context->request, &group), &outcome));
    return pdb_outcome_report(&outcome, context);
}

static struct pdb_error *add_answer(void *outcome, struct pdb_str json)
{
    return pdb_outcome_add_json(outcome, json);
}

static struct pdb_error *add_unreadable(void *outcome, struct pdb_str path, const struct pdb_error *why)
{
    return pdb_outcome_fail(outcome, path, why);
}

static struct pdb_error *run_remotely(struct pdb_context *context)
{
    struct pdb_outcome outcome;
    PDB_TRY(start(context, &outcome));
    struct pdb_error *err = pdb_upload_in_batches(
        context, &(struct pdb_batch_handler){.answered = add_answer, .unreadable = add_unreadable, .state = &outcome});
    if (err && pdb_error_code(err) != PDB_CANCELLED)
        return err;
    outcome.is_interrupted |= err != NULL;
    pdb_error_free(err);
    return pdb_outcome_report(&outcome, context);
}

const struct pdb_command pdb_ingest_command = {
    .name = "ingest",
    .route = "profiles",
    .topic = PDB_TOPIC_STORE,
    .summary = "Store profiles from files, folders, standard input or URLs",
    .description = "The format of each input is detected from its content, gzipped or not. A folder is read at any "
                   "depth, and files in it that are no profiles are counted as skipped.\n\n"
                   "A bad input is reported, the others are stored, and the exit status is 1. An input that is "
                   "already stored with the same labels and time is a duplicate and is not stored again, so it is "
                   "safe to repeat an ingest that was interrupted.",
    .examples = {"profdb ingest cpu.pb.gz --label service_name=shop --label version=1.2.0",
                 "profdb ingest profiles/ --path-labels '{version}/{host}/*' --dry-run",
                 "perf script | profdb ingest - --label service_name=db",
                 "profdb ingest 'http://localhost:6060/debug/pprof/profile?seconds=10'"},
    .arguments =
        {{.name = "PATH", .parameter = "path", .kind = PDB_ARGUMENT_PATH, .is_optional = true, .repeats = true}},
    .groups = {&group},
    .access = PDB_ACCESS_WRITE,
    .writes = true,
    .run = run,
    .run_remotely = run_remotely,
};
