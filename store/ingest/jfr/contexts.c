#include "store/ingest/jfr/contexts.h"

#include "schema/push.pb-c.h"
#include "store/ingest/decode/protobuf.h"

enum { MAX_LABELS = 1000 }; /* Of one context. */

struct strings {
    struct pdb_int_interner ids;
    pdb_strs texts;
};

static struct pdb_str text_of(const struct strings *strings, int64_t id)
{
    pdb_id index = pdb_find_int(&strings->ids, (uint64_t)id);
    return index < strings->texts.len ? strings->texts.items[index] : PDB_STR("");
}

/* Labels are compared with each other, and then hashed. */
static struct pdb_error *spend_on(struct pdb_jfr_contexts *contexts, const pdb_label_list *labels)
{
    size_t size = labels->len * labels->len;
    for (size_t i = 0; i < labels->len; i++)
        size += labels->items[i].key.len + labels->items[i].text.len;
    return pdb_allowance_spend(contexts->allowance, size);
}

static struct pdb_error *read_context(struct pdb_arena *arena, const struct strings *strings,
                                      const Push__Context *context, pdb_label_list *labels)
{
    if (context && context->n_labels > MAX_LABELS)
        return pdb_error_new(PDB_TOO_LARGE, "a context is past the limit of %d labels", MAX_LABELS);
    for (size_t i = 0; context && i < context->n_labels; i++) {
        struct pdb_str key = text_of(strings, context->labels[i]->key);
        struct pdb_str text = text_of(strings, context->labels[i]->value);
        if (key.len && text.len)
            PDB_TRY(pdb_label_list_set(arena, labels, key, text));
    }
    return NULL;
}

struct pdb_error *pdb_jfr_contexts_read(struct pdb_arena *arena, struct pdb_str bytes,
                                        struct pdb_jfr_contexts *contexts)
{
    const Push__LabelsSnapshot *snapshot;
    struct strings strings = {0};
    pdb_id index;
    PDB_TRY(pdb_protobuf_unpack(arena, &push__labels_snapshot__descriptor, bytes, &snapshot));
    PDB_TRY(PDB_VEC_RESIZE(arena, &strings.texts, snapshot->n_strings));
    for (size_t i = 0; i < snapshot->n_strings; i++) {
        PDB_TRY(pdb_intern_int(arena, &strings.ids, (uint64_t)snapshot->strings[i]->id, &index));
        strings.texts.items[index] = pdb_str_of_bytes(snapshot->strings[i]->text);
    }
    PDB_TRY(PDB_VEC_RESIZE(arena, &contexts->labels, snapshot->n_contexts));
    for (size_t i = 0; i < snapshot->n_contexts; i++) {
        PDB_TRY(pdb_intern_int(arena, &contexts->ids, (uint64_t)snapshot->contexts[i]->id, &index));
        contexts->labels.items[index].len = 0;
        PDB_TRY(read_context(arena, &strings, snapshot->contexts[i]->context, &contexts->labels.items[index]));
        PDB_TRY(spend_on(contexts, &contexts->labels.items[index]));
    }
    return NULL;
}

struct pdb_error *pdb_jfr_contexts_apply(struct pdb_jfr_contexts *contexts, struct pdb_catalog *catalog, int64_t id,
                                         pdb_id *label_set)
{
    pdb_id context = id ? pdb_find_int(&contexts->ids, (uint64_t)id) : PDB_NO_ID, pair;
    if (context == PDB_NO_ID)
        return NULL;
    PDB_TRY(pdb_intern_int(catalog->arena, &contexts->pairs, pdb_id_pair(*label_set, context), &pair));
    if (pair < contexts->label_sets.len) {
        *label_set = contexts->label_sets.items[pair];
        return NULL;
    }
    pdb_label_list labels = contexts->labels.items[context];
    struct pdb_labels own = catalog->label_sets.items[*label_set];
    PDB_TRY(PDB_VEC_CLONE(catalog->arena, &labels));
    for (size_t i = 0; i < own.len; i++)
        if (!pdb_labels_find(pdb_labels_sort(labels.items, labels.len), own.items[i].key))
            PDB_TRY(PDB_VEC_PUSH(catalog->arena, &labels, own.items[i]));
    PDB_TRY(spend_on(contexts, &labels));
    PDB_TRY(pdb_catalog_label_set(catalog, pdb_labels_sort(labels.items, labels.len), label_set));
    return PDB_VEC_PUSH(catalog->arena, &contexts->label_sets, *label_set);
}
