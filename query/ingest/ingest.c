#include "query/ingest/ingest.h"

#include "store/graphs/ingest.h"
#include "store/ingest/batch.h"
#include "store/ingest/entry.h"

/* A commit costs a flush of the disk, so profiles share one. These bound what a crash makes the user read again. */
enum { GROUP_SIZE = 1000 };
#define GROUP_TIME PDB_SECOND

struct ingest {
    struct pdb_context *context;
    const struct pdb_ingest_options *options;
    struct pdb_outcome *outcome;
    struct pdb_writer *writer; /* NULL in a dry run. */
    pdb_found_list found;
    size_t taken;

    /* The profiles that are put but not yet durable, all of one group. */
    size_t pending;
    struct pdb_receipt last_receipt;
    int64_t group_start;
};

static struct pdb_str labelled_part(const struct pdb_found *found)
{
    return found->below.len ? found->below : pdb_str_base_name(found->path);
}

static struct pdb_error *find_inputs(struct ingest *ingest, struct pdb_str path)
{
    pdb_found_list *found = &ingest->found;
    size_t kept = found->len;
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_input_find(ingest->context->arena, pdb_context_origin(ingest->context), path, found);
    if (err)
        return pdb_outcome_fail(ingest->outcome, path, err);
    for (size_t i = kept; i < found->len; i++) {
        bool matched;
        PDB_TRY(pdb_path_pattern_match(&ingest->options->path_labels, labelled_part(&found->items[i]), &matched));
        if (matched && !found->items[i].is_special)
            found->items[kept++] = found->items[i];
        else
            ingest->outcome->skipped++;
    }
    found->len = kept;
    return NULL;
}

static struct pdb_error *commit(struct ingest *ingest)
{
    size_t pending = ingest->pending;
    ingest->pending = 0;
    return pending ? pdb_writer_sync(ingest->writer, &ingest->last_receipt) : NULL;
}

/* In a daemon, another thread may have ended the group. It is then asked after at once, as it may have been lost. */
static struct pdb_error *add_to_group(struct ingest *ingest, const struct pdb_receipt *receipt)
{
    if (receipt->group != ingest->last_receipt.group)
        PDB_TRY(commit(ingest));
    int64_t now = pdb_time_monotonic();
    if (ingest->pending++ == 0)
        ingest->group_start = now;
    ingest->last_receipt = *receipt;
    return ingest->pending >= GROUP_SIZE || now - ingest->group_start >= GROUP_TIME ? commit(ingest) : NULL;
}

static struct pdb_error *add_plan(struct pdb_outcome *outcome, const struct pdb_found *found,
                                  const struct pdb_reading *reading, int64_t time, struct pdb_labels labels)
{
    struct pdb_plan plan = {.path = found->path, .format = pdb_str_of(reading->format->name), .time = time};
    PDB_TRY(pdb_labels_copy(outcome->arena, labels, &plan.labels));
    return PDB_VEC_PUSH(outcome->arena, &outcome->plans, plan);
}

static struct pdb_error *store_profile(struct ingest *ingest, const struct pdb_found *found,
                                       struct pdb_reading *reading, const struct pdb_statement *statement)
{
    struct pdb_outcome *outcome = ingest->outcome;
    struct pdb_entry entry;
    PDB_TRY(pdb_entry_make(reading, statement, &entry));
    if (!ingest->writer)
        return add_plan(outcome, found, reading, entry.profile->time, entry.labels);
    struct pdb_receipt receipt;
    PDB_TRY(pdb_error_wrap(pdb_writer_put(ingest->writer, &entry, &receipt), "%s", found->path.data));
    PDB_TRY(add_to_group(ingest, &receipt));
    if (receipt.is_duplicate)
        return PDB_VEC_PUSH(outcome->arena, &outcome->repeats, (struct pdb_repeat){found->path, receipt.id});
    return PDB_VEC_PUSH(outcome->arena, &outcome->ids, receipt.id);
}

static struct pdb_error *store_dump(struct ingest *ingest, const struct pdb_found *found, struct pdb_reading *reading,
                                    const struct pdb_statement *statement)
{
    struct pdb_outcome *outcome = ingest->outcome;
    const struct pdb_file *file = &reading->input.file;
    struct pdb_dump_entry entry = {.time = pdb_statement_time(statement, file), .is_time_stated = statement->has_time};
    PDB_TRY(pdb_entry_labels(reading, statement, &entry.labels));
    struct pdb_dump_receipt receipt;
    PDB_TRY(pdb_dump_ingest(reading->arena, ingest->writer, file, &entry, &receipt));
    reading->warnings = receipt.warnings;
    if (!ingest->writer)
        return add_plan(outcome, found, reading, receipt.time, entry.labels);
    return PDB_VEC_PUSH(outcome->arena, &outcome->dumps,
                        (struct pdb_ingested_dump){found->path, receipt.id, receipt.graphs, receipt.is_duplicate});
}

static struct pdb_error *store(struct ingest *ingest, const struct pdb_found *found, struct pdb_reading *reading)
{
    const struct pdb_ingest_options *options = ingest->options;
    struct pdb_statement statement = {
        .has_time = options->time.is_set,
        .time = options->time.time,
        .work = options->work,
        .arrival = ingest->context->request->now,
    };
    PDB_TRY(pdb_path_pattern_labels(reading->arena, &options->path_labels, labelled_part(found), &options->labels,
                                    &statement.labels));
    PDB_TRY((reading->profile ? store_profile : store_dump)(ingest, found, reading, &statement));
    return pdb_outcome_warn(ingest->outcome, found->path, &reading->warnings);
}

/* Tells what is wrong with one input from what would go wrong with the next one too. */
static bool is_fault_of_input(const struct pdb_error *err)
{
    enum pdb_code code = pdb_error_code(err);
    return code == PDB_MALFORMED || code == PDB_TOO_LARGE || code == PDB_USAGE || code == PDB_UNSUPPORTED;
}

static struct pdb_error *take(void *taker, const struct pdb_found *found, struct pdb_reading *reading,
                              struct pdb_error *read_error)
{
    struct ingest *ingest = taker;
    struct pdb_context *context = ingest->context;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = read_error;
    /* Before storing: Ctrl-C also ends whoever was writing to a pipe, so the input may be only a start. */
    PDB_TRY(pdb_check_cancelled(context));
    if (!err) {
        struct pdb_error *store_error = store(ingest, found, reading);
        if (store_error && !is_fault_of_input(store_error))
            return store_error;
        err = store_error;
    }
    if (err && pdb_reading_is_skipped(reading, found))
        ingest->outcome->skipped++;
    else if (err)
        PDB_TRY(pdb_outcome_fail(ingest->outcome, found->path, err));
    if (context->host->progress)
        context->host->progress(context, ++ingest->taken, ingest->found.len);
    return NULL;
}

struct pdb_error *pdb_ingest(struct pdb_context *context, const pdb_strs *paths,
                             const struct pdb_ingest_options *options, struct pdb_outcome *outcome)
{
    struct ingest ingest = {.context = context, .options = options, .outcome = outcome};
    if (!options->dry_run)
        PDB_TRY(context->host->writer(context, &ingest.writer));
    for (size_t i = 0; i < paths->len; i++)
        PDB_TRY(find_inputs(&ingest, paths->items[i]));
    if (paths->len == 0)
        PDB_TRY(find_inputs(&ingest, PDB_STR("")));

    const struct pdb_batch batch = {
        .origin = pdb_context_origin(context),
        .found = &ingest.found,
        .format = options->format,
        .columns = options->columns,
        .take = take,
        .taker = &ingest,
    };
    struct pdb_error *err = pdb_batch_read(&batch), *commit_error = commit(&ingest);
    outcome->is_interrupted = pdb_error_code(err) == PDB_CANCELLED;
    if (err && !outcome->is_interrupted) {
        pdb_error_free(commit_error);
        return err;
    }
    pdb_error_free(err);
    return commit_error;
}
