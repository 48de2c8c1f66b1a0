/* Gives a viewer's request a context, and converts its repeated fields. */
#include "daemon/viewers/viewers.h"

static struct pdb_error *host_store(struct pdb_context *context, struct pdb_store **out)
{
    const struct pdb_viewer *view = context->host_data;
    return pdb_worker_store(view->worker, out);
}

/* The protocols have no place for notes. */
static void host_note(PDB_UNUSED struct pdb_context *context, PDB_UNUSED struct pdb_str message)
{
}

static bool host_is_cancelled(const struct pdb_context *context)
{
    const struct pdb_viewer *view = context->host_data;
    return pdb_exchange_is_cancelled(view->exchange);
}

static const struct pdb_host host = {.store = host_store, .note = host_note, .is_cancelled = host_is_cancelled};

struct pdb_error *pdb_viewer_run(struct pdb_exchange *exchange, struct pdb_worker *worker,
                                 struct pdb_error *(*answer)(struct pdb_viewer *view))
{
    PDB_SCOPED(pdb_arena_release)
    struct pdb_arena arena = {.limit = (size_t)exchange->daemon->config->limits->max_query_memory};
    const struct pdb_request request = {.arena = &arena, .now = pdb_time_now()};
    struct pdb_viewer view = {.context = {.arena = &arena, .request = &request, .host = &host, .host_data = &view},
                              .exchange = exchange,
                              .worker = worker};
    return answer(&view);
}

struct pdb_error *pdb_viewer_read_texts(struct pdb_viewer *view, const ProtobufCBinaryData *texts, size_t count,
                                        pdb_strs *out)
{
    for (size_t i = 0; i < count; i++)
        PDB_TRY(PDB_VEC_PUSH(view->context.arena, out, pdb_str_of_bytes(texts[i])));
    return NULL;
}

struct pdb_error *pdb_viewer_write_texts(struct pdb_viewer *view, const pdb_strs *texts, size_t *count,
                                         ProtobufCBinaryData **out)
{
    *count = texts->len;
    PDB_TRY(PDB_NEW(view->context.arena, texts->len, out));
    for (size_t i = 0; i < texts->len; i++)
        PDB_TRY(pdb_protobuf_text(view->context.arena, texts->items[i], &(*out)[i]));
    return NULL;
}

struct pdb_error *pdb_viewer_write_labels(struct pdb_viewer *view, struct pdb_labels labels, size_t *count,
                                          Querier__LabelPair ***out)
{
    struct pdb_arena *arena = view->context.arena;
    *count = labels.len;
    PDB_TRY(pdb_protobuf_new_array(arena, &querier__label_pair__descriptor, labels.len, out));
    for (size_t i = 0; i < labels.len; i++) {
        PDB_TRY(pdb_protobuf_text(arena, labels.items[i].key, &(*out)[i]->name));
        PDB_TRY(pdb_protobuf_text(arena, labels.items[i].text, &(*out)[i]->value));
    }
    return NULL;
}
