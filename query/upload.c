#include "query/upload.h"

/* Large enough to spread the cost of a commit, and small enough for steady progress and little memory. */
enum { BATCH_BYTES = 8 << 20, BATCH_FILES = 500 };

static struct pdb_error *add_input(struct pdb_arena *arena, struct pdb_origin origin, const struct pdb_found *found,
                                   pdb_files *uploads)
{
    struct pdb_input input;
    PDB_TRY(pdb_input_open(arena, origin, found, &input));
    if (!input.is_folder) {
        input.file.name = found->path;
        return PDB_VEC_PUSH(arena, uploads, input.file);
    }
    const char *slash = pdb_str_ends_with(found->path, PDB_STR("/")) ? "" : "/";
    for (size_t i = 0; i < input.members.len; i++) {
        struct pdb_file member = input.members.items[i];
        PDB_TRY(pdb_str_format(arena, &member.name, "%.*s%s%s", PDB_STR_ARG(found->path), slash, member.name.data));
        PDB_TRY(PDB_VEC_PUSH(arena, uploads, member));
    }
    return NULL;
}

struct pdb_error *pdb_upload_path(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                  pdb_files *uploads)
{
    pdb_found_list found = {0};
    PDB_TRY(pdb_input_find(arena, origin, path, &found));
    for (size_t i = 0; i < found.len; i++)
        PDB_TRY(add_input(arena, origin, &found.items[i], uploads));
    return NULL;
}

/* The inputs of one PATH, or why it has none. */
struct path_inputs {
    struct pdb_str path;
    pdb_found_list found;
    struct pdb_error *error;
};

struct sender {
    struct pdb_context *context;
    const struct pdb_batch_handler *handler;
    size_t done, total; /* Inputs. */

    struct pdb_arena arena; /* Of the open batch. */
    pdb_strs paths;
    pdb_files uploads;
};

static void release_sender(struct sender *sender)
{
    pdb_arena_release(&sender->arena);
}

static struct pdb_error *copy_options(const struct pdb_request *from, struct pdb_request *to)
{
    for (size_t i = 0; i < from->parameters.len; i++) {
        const struct pdb_parameter *parameter = &from->parameters.items[i];
        if (!parameter->option)
            continue;
        struct pdb_str value = parameter->value;
        /* "now" must be the same moment in every batch. */
        if (parameter->option->parse == pdb_parse_time) {
            int64_t time;
            PDB_TRY(pdb_time_parse(value, from->now, &time));
            PDB_TRY(pdb_str_format(to->arena, &value, "%s", pdb_time_text(time).text));
        }
        PDB_TRY(pdb_request_add(to, parameter->name, value));
    }
    return NULL;
}

static struct pdb_error *send_batch(struct sender *sender)
{
    if (sender->paths.len == 0)
        return NULL;
    struct pdb_context *context = sender->context;
    struct pdb_request request = {.arena = &sender->arena,
                                  .command = context->request->command,
                                  .now = context->request->now,
                                  .uploads = sender->uploads,
                                  .format = "json"};
    PDB_TRY(copy_options(context->request, &request));
    PDB_TRY(pdb_request_add_words(&request, &sender->paths));

    struct pdb_out out = {.arena = &sender->arena};
    struct pdb_str answer;
    PDB_TRY(context->host->ask_daemon(context, &request, &out));
    PDB_TRY(pdb_out_take(&out, &answer));
    PDB_TRY(sender->handler->answered(sender->handler->state, answer));

    pdb_arena_release(&sender->arena);
    sender->paths = (pdb_strs){0};
    sender->uploads = (pdb_files){0};
    if (context->host->progress)
        context->host->progress(context, sender->done, sender->total);
    return NULL;
}

static struct pdb_error *report_unreadable(struct sender *sender, struct pdb_str path, const struct pdb_error *why)
{
    /* What came before it is answered first, so that errors keep their order. */
    PDB_TRY(send_batch(sender));
    return sender->handler->unreadable(sender->handler->state, path, why);
}

static bool is_full(const pdb_files *uploads)
{
    size_t bytes = 0;
    for (size_t i = 0; i < uploads->len; i++)
        bytes += uploads->items[i].bytes.len;
    return bytes >= BATCH_BYTES || uploads->len >= BATCH_FILES;
}

static struct pdb_error *send_input(struct sender *sender, struct pdb_str path, const struct pdb_found *found)
{
    PDB_TRY(pdb_check_cancelled(sender->context));
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *why = add_input(&sender->arena, pdb_context_origin(sender->context), found, &sender->uploads);
    sender->done++;
    if (why)
        return report_unreadable(sender, found->path, why);
    if (pdb_strs_find(&sender->paths, path) == PDB_NOWHERE)
        PDB_TRY(PDB_VEC_PUSH(&sender->arena, &sender->paths, path));
    return is_full(&sender->uploads) ? send_batch(sender) : NULL;
}

static struct pdb_error *send_path(struct sender *sender, const struct path_inputs *inputs)
{
    if (inputs->error)
        return report_unreadable(sender, inputs->path, inputs->error);

    /* A folder shares no batch, nor does a path with its repeat: the daemon would find one's files under the other. */
    const pdb_found_list *found = &inputs->found;
    bool is_folder = found->len > 0 && (found->items[0].is_folder || found->items[0].below.len > 0);
    if (is_folder || pdb_strs_find(&sender->paths, inputs->path) != PDB_NOWHERE)
        PDB_TRY(send_batch(sender));
    for (size_t i = 0; i < found->len; i++)
        PDB_TRY(send_input(sender, inputs->path, &found->items[i]));
    return is_folder ? send_batch(sender) : NULL;
}

static void free_error(void *err)
{
    pdb_error_free(err);
}

struct pdb_error *pdb_upload_in_batches(struct pdb_context *context, const struct pdb_batch_handler *handler)
{
    PDB_SCOPED(release_sender) struct sender sender = {.context = context, .handler = handler};
    const pdb_strs *paths = &context->request->arguments[0];
    struct path_inputs *inputs;
    PDB_TRY(PDB_NEW(context->arena, paths->len, &inputs));
    for (size_t i = 0; i < paths->len; i++) {
        inputs[i].path = paths->items[i];
        inputs[i].error =
            pdb_input_find(context->arena, pdb_context_origin(context), paths->items[i], &inputs[i].found);
        if (inputs[i].error)
            PDB_TRY(pdb_arena_defer(context->arena, free_error, inputs[i].error));
        else
            sender.total += inputs[i].found.len;
    }
    for (size_t i = 0; i < paths->len; i++)
        PDB_TRY(send_path(&sender, &inputs[i]));
    return send_batch(&sender);
}
