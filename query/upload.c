#include "query/upload.h"

#include "store/ingest/peek.h"

/* Large enough to spread the cost of a commit, and small enough for steady progress and little memory. */
enum { BATCH_BYTES = 8 << 20, BATCH_INPUTS = 500 };

static struct pdb_error *add_input(struct pdb_arena *arena, struct pdb_origin origin, const struct pdb_found *found,
                                   pdb_files *uploads)
{
    struct pdb_input input;
    PDB_TRY(pdb_input_open(arena, origin, found, &input));
    if (!input.is_folder) {
        input.file.name = found->path;
        return PDB_VEC_PUSH(arena, uploads, input.file);
    }
    for (size_t i = 0; i < input.members.len; i++) {
        struct pdb_file member = input.members.items[i];
        PDB_TRY(pdb_str_join_path(arena, found->path, member.name, &member.name));
        PDB_TRY(PDB_VEC_PUSH(arena, uploads, member));
    }
    return NULL;
}

struct pdb_error *pdb_upload_too_large(void)
{
    return pdb_error_new(PDB_TOO_LARGE, "one request to a daemon takes at most %zu GiB", PDB_MAX_UPLOAD >> 30);
}

struct pdb_error *pdb_upload_path(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                  pdb_files *uploads)
{
    pdb_found_list found = {0};
    PDB_TRY(pdb_input_find(arena, origin, path, &found));
    for (size_t i = 0; i < found.len; i++) {
        /* The arena holds the files of earlier paths too. */
        if (arena->size + pdb_found_size(&found.items[i]) > PDB_MAX_UPLOAD)
            return pdb_upload_too_large();
        PDB_TRY(add_input(arena, origin, &found.items[i], uploads));
    }
    return NULL;
}

/* An input of the open batch. */
struct item {
    struct pdb_str argument; /* The PATH under which it was found. */
    struct pdb_str path;
    pdb_files files;
};

struct sender {
    struct pdb_context *context;
    const struct pdb_batch_handler *handler;
    size_t done, total; /* Inputs. */

    struct pdb_arena arena; /* Of the open batch. */
    PDB_VEC(struct item) items;
    size_t bytes;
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

static struct pdb_error *ask(struct sender *sender, const struct item *items, size_t count, struct pdb_str *answer)
{
    struct pdb_context *context = sender->context;
    struct pdb_arena *arena = &sender->arena;
    struct pdb_request request = {
        .arena = arena, .command = context->request->command, .now = context->request->now, .format = "json"};
    pdb_strs arguments = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !pdb_str_equal(items[i].argument, items[i - 1].argument))
            PDB_TRY(PDB_VEC_PUSH(arena, &arguments, items[i].argument));
        for (size_t j = 0; j < items[i].files.len; j++)
            PDB_TRY(PDB_VEC_PUSH(arena, &request.uploads, items[i].files.items[j]));
    }
    PDB_TRY(copy_options(context->request, &request));
    PDB_TRY(pdb_request_add_words(&request, &arguments));

    struct pdb_out out = {.arena = arena};
    PDB_TRY(context->host->ask_daemon(context, &request, &out));
    return pdb_out_take(&out, answer);
}

/* What is too large for the daemon goes in halves, so that only an input that is too large by itself fails. */
static struct pdb_error *send_items(struct sender *sender, const struct item *items, size_t count)
{
    struct pdb_str answer = {0};
    struct pdb_error *err = ask(sender, items, count, &answer);
    if (pdb_error_code(err) != PDB_TOO_LARGE)
        return err ? err : sender->handler->answered(sender->handler->state, answer);
    PDB_SCOPED(pdb_error_release) struct pdb_error *why = pdb_error_wrap(err, "%s", items->path.data);
    if (count == 1)
        return sender->handler->unreadable(sender->handler->state, items->path, why);
    PDB_TRY(send_items(sender, items, count / 2));
    return send_items(sender, items + count / 2, count - count / 2);
}

static struct pdb_error *send_batch(struct sender *sender)
{
    if (sender->items.len > 0)
        PDB_TRY(send_items(sender, sender->items.items, sender->items.len));
    pdb_arena_release(&sender->arena);
    memset(&sender->items, 0, sizeof sender->items);
    sender->bytes = 0;
    if (sender->context->host->progress)
        sender->context->host->progress(sender->context, sender->done, sender->total);
    return NULL;
}

static struct pdb_error *send_input(struct sender *sender, struct pdb_str argument, const struct pdb_found *found)
{
    PDB_TRY(pdb_check_cancelled(sender->context));
    struct item item = {.argument = argument, .path = found->path};
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *why = add_input(&sender->arena, pdb_context_origin(sender->context), found, &item.files);
    sender->done++;
    if (why) {
        /* What came before it is answered first, so that errors keep their order. */
        PDB_TRY(send_batch(sender));
        return sender->handler->unreadable(sender->handler->state, found->path, why);
    }
    PDB_TRY(PDB_VEC_PUSH(&sender->arena, &sender->items, item));
    for (size_t i = 0; i < item.files.len; i++)
        sender->bytes += item.files.items[i].bytes.len;
    return sender->bytes >= BATCH_BYTES || sender->items.len >= BATCH_INPUTS ? send_batch(sender) : NULL;
}

static struct pdb_error *send_argument(struct sender *sender, struct pdb_str argument, const pdb_found_list *found)
{
    /* A folder shares no batch, nor does a path with its repeat: the daemon would find one's files under the other. */
    bool is_folder = found->len > 0 && (found->items[0].is_folder || found->items[0].below.len > 0);
    bool is_repeat = false;
    for (size_t i = 0; i < sender->items.len; i++)
        is_repeat |= pdb_str_equal(sender->items.items[i].argument, argument);
    if (is_folder || is_repeat)
        PDB_TRY(send_batch(sender));
    for (size_t i = 0; i < found->len; i++)
        PDB_TRY(send_input(sender, argument, &found->items[i]));
    return is_folder ? send_batch(sender) : NULL;
}

struct pdb_error *pdb_upload_in_batches(struct pdb_context *context, const struct pdb_batch_handler *handler)
{
    PDB_SCOPED(release_sender) struct sender sender = {.context = context, .handler = handler};
    const pdb_strs *arguments = &context->request->arguments[0];
    pdb_found_list *found;
    PDB_TRY(PDB_NEW(context->arena, arguments->len, &found));
    for (size_t i = 0; i < arguments->len; i++) {
        PDB_SCOPED(pdb_error_release)
        struct pdb_error *why =
            pdb_input_find(context->arena, pdb_context_origin(context), arguments->items[i], &found[i]);
        if (why)
            PDB_TRY(handler->unreadable(handler->state, arguments->items[i], why));
        sender.total += found[i].len;
    }
    for (size_t i = 0; i < arguments->len; i++)
        PDB_TRY(send_argument(&sender, arguments->items[i], &found[i]));
    return send_batch(&sender);
}
