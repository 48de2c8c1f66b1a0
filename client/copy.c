/* The command `copy`. It runs here, never in a daemon, since it names databases. */
#include "store/copy/copy.h"

#include <inttypes.h>

#include "base/escape.h"
#include "client/commands.h"
#include "query/context.h"
#include "store/location.h"

static struct pdb_error *on_progress(void *target, size_t done, size_t total)
{
    struct pdb_context *context = target;
    context->host->progress(context, done, total);
    return pdb_check_cancelled(context);
}

struct summary {
    struct pdb_str from, to;
    int64_t profiles, rows;
};

static void write_json(struct pdb_out *out, const struct pdb_copy *copy, const struct summary *summary)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_str(&json, "from", summary->from);
    pdb_json_str(&json, "to", summary->to);
    pdb_json_int(&json, "profiles", summary->profiles);
    pdb_json_int(&json, "rows", summary->rows);
    pdb_json_int(&json, "resumed_rows", copy->resumed_rows);
    pdb_json_object(&json, "tables");
    for (size_t i = 0; i < copy->tables.len; i++)
        pdb_json_int(&json, copy->tables.items[i].name.data, copy->tables.items[i].rows);
    pdb_json_end_object(&json);
    pdb_json_end_object(&json);
}

static void write_text(struct pdb_out *out, const struct pdb_copy *copy, const struct summary *summary)
{
    pdb_out_printf(out, "Copied %" PRId64 " profile%s to ", summary->profiles, PDB_PLURAL(summary->profiles));
    pdb_escape_text(out, summary->to);
    pdb_out_printf(out, "\nChecked %" PRId64 " rows in %zu tables", summary->rows, copy->tables.len);
    if (copy->resumed_rows > 0)
        pdb_out_printf(out, ", of which an earlier try had copied %" PRId64, copy->resumed_rows);
    pdb_out_text(out, ": ok\n");
}

static struct pdb_error *report(struct pdb_context *context, const char *from, const struct pdb_copy *copy)
{
    struct summary summary = {0};
    PDB_TRY(pdb_location_name(context->arena, from, &summary.from));
    PDB_TRY(pdb_location_name(context->arena, copy->to, &summary.to));
    for (size_t i = 0; i < copy->tables.len; i++) {
        summary.rows += copy->tables.items[i].rows;
        if (pdb_str_is(copy->tables.items[i].name, "profiles"))
            summary.profiles = copy->tables.items[i].rows;
    }
    (pdb_request_format_is(context->request, "json") ? write_json : write_text)(context->out, copy, &summary);
    return NULL;
}

static struct pdb_error *warn_if_served(struct pdb_context *context, const char *from)
{
    struct pdb_str daemon;
    if (pdb_location_is_cluster(from))
        return NULL;
    PDB_TRY(pdb_writer_find_daemon(context->arena, from, &daemon));
    if (daemon.len > 0)
        pdb_note(context, "the daemon at %s serves %s: what it stores from now on is not copied", daemon.data, from);
    return NULL;
}

static void release_store(struct pdb_store **store)
{
    pdb_store_close(*store);
}

static struct pdb_error *run_copy(struct pdb_context *context)
{
    const char *from = context->request->arguments[0].items[0].data, *to = context->request->arguments[1].items[0].data;
    if (!*from || !*to)
        return pdb_error_new(PDB_USAGE, "FROM and TO are each a file or a postgresql:// URL");
    PDB_SCOPED(release_store) struct pdb_store *store = NULL;
    PDB_TRY(pdb_store_open(from, &store));
    PDB_TRY(warn_if_served(context, from));
    PDB_TRY(pdb_store_begin(store));
    struct pdb_copy copy = {
        .from = store, .to = to, .arena = context->arena, .on_progress = on_progress, .target = context};
    struct pdb_error *err = pdb_copy_run(&copy);
    pdb_store_end(store);
    return err ? err : report(context, from, &copy);
}

const struct pdb_command pdb_copy_command = {
    .name = "copy",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "Copy a whole database between SQLite and PostgreSQL",
    .description = "FROM and TO are each a file or a postgresql:// URL, and TO must hold no profdb database yet. The "
                   "copy is of one moment and keeps every id. It appears at TO only once each row has been read back "
                   "and compared. If it is interrupted, the same command goes on from where it was. To move a "
                   "database, first stop whatever writes to FROM.",
    .examples = {"profdb copy profdb.db postgresql://profdb@db1,db2/profdb",
                 "profdb copy postgresql://profdb@db1,db2/profdb profdb.db"},
    .arguments = {{.name = "FROM", .parameter = "from"}, {.name = "TO", .parameter = "to"}},
    .run = run_copy,
};
