#include "schema/labels.h"

#include "base/hash.h"

static int compare_keys(const struct pdb_label *a, const struct pdb_label *b)
{
    int order = pdb_str_compare(a->key, b->key);
    return order ? order : pdb_label_is_number(a) - pdb_label_is_number(b);
}

struct pdb_error *pdb_label_list_set(struct pdb_arena *arena, pdb_label_list *labels, struct pdb_str key,
                                     struct pdb_str text)
{
    size_t kept = 0;
    for (size_t i = 0; i < labels->len; i++)
        if (!pdb_str_equal(labels->items[i].key, key))
            labels->items[kept++] = labels->items[i];
    labels->len = kept;
    return text.len ? PDB_VEC_PUSH(arena, labels, (struct pdb_label){.key = key, .text = text}) : NULL;
}

struct pdb_labels pdb_labels_sort(struct pdb_label *labels, size_t count)
{
    /* Insertion is stable, and label sets are short. */
    for (size_t i = 1; i < count; i++) {
        struct pdb_label label = labels[i];
        size_t at = i;
        for (; at > 0 && compare_keys(&labels[at - 1], &label) > 0; at--)
            labels[at] = labels[at - 1];
        labels[at] = label;
    }
    return (struct pdb_labels){labels, count};
}

const struct pdb_label *pdb_labels_find(struct pdb_labels labels, struct pdb_str key)
{
    for (size_t i = 0; i < labels.len; i++)
        if (pdb_str_equal(labels.items[i].key, key))
            return &labels.items[i];
    return NULL;
}

struct pdb_str pdb_labels_text(struct pdb_labels labels, struct pdb_str key)
{
    const struct pdb_label *label = pdb_labels_find(labels, key);
    return label && label->text.len ? label->text : PDB_STR("");
}

static int compare_label(const struct pdb_label *a, const struct pdb_label *b)
{
    int order = compare_keys(a, b);
    if (!order)
        order = pdb_str_compare(a->text, b->text);
    if (!order)
        order = PDB_COMPARE(a->number, b->number);
    return order ? order : pdb_str_compare(a->unit, b->unit);
}

int pdb_labels_compare(struct pdb_labels a, struct pdb_labels b)
{
    for (size_t i = 0; i < a.len && i < b.len; i++) {
        int order = compare_label(&a.items[i], &b.items[i]);
        if (order)
            return order;
    }
    return PDB_COMPARE(a.len, b.len);
}

uint64_t pdb_labels_hash(struct pdb_labels labels)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < labels.len; i++) {
        const struct pdb_label *label = &labels.items[i];
        hash = pdb_hash_str(pdb_hash_str(hash, label->key), pdb_label_is_number(label) ? label->unit : label->text);
        hash = pdb_hash_int(hash, (uint64_t)label->number);
    }
    return hash;
}

struct pdb_error *pdb_labels_copy(struct pdb_arena *arena, struct pdb_labels labels, struct pdb_labels *out)
{
    struct pdb_label *copies;
    PDB_TRY(PDB_COPY(arena, labels.items, labels.len, &copies));
    for (struct pdb_label *label = copies; label < copies + labels.len; label++) {
        PDB_TRY(pdb_str_copy(arena, label->key, &label->key));
        PDB_TRY(pdb_str_copy(arena, label->text, &label->text));
        PDB_TRY(pdb_str_copy(arena, label->unit, &label->unit));
    }
    *out = (struct pdb_labels){copies, labels.len};
    return NULL;
}

struct pdb_str pdb_label_value(const struct pdb_label *label, struct pdb_short_text *buffer)
{
    if (!pdb_label_is_number(label))
        return label->text;
    *buffer = pdb_sum_text(label->number, 0);
    return pdb_str_of(buffer->text);
}

void pdb_labels_write_json(struct pdb_json *json, const char *key, struct pdb_labels labels)
{
    pdb_json_object(json, key);
    for (size_t i = 0; i < labels.len; i++) {
        pdb_json_key(json, labels.items[i].key);
        pdb_json_str(json, NULL, labels.items[i].text);
    }
    pdb_json_end_object(json);
}
