/* Labels, of series and of samples. A series has text labels only, one for each key. */
#pragma once

#include "base/json.h"

#define PDB_SERVICE_LABEL "service_name"
#define PDB_SPAN_LABEL "span_id"
#define PDB_TRACE_LABEL "trace_id"

struct pdb_label {
    struct pdb_str key;
    struct pdb_str text; /* Empty in a numeric label, and only there. */
    int64_t number;
    struct pdb_str unit; /* Of the number; may be empty. */
};
typedef PDB_VEC(struct pdb_label) pdb_label_list;

/** In the order of pdb_labels_sort. A sample may repeat a key. */
struct pdb_labels {
    const struct pdb_label *items;
    size_t len;
};

static inline bool pdb_label_is_number(const struct pdb_label *label)
{
    return label->text.len == 0;
}

/** Gives a key of a series its one value, or removes it if the text is empty. Borrows the strings. */
struct pdb_error *pdb_label_list_set(struct pdb_arena *arena, pdb_label_list *labels, struct pdb_str key,
                                     struct pdb_str text);
/** Sorts by key, text before numbers, and keeps the order of one key's values. Returns the sorted array. */
struct pdb_labels pdb_labels_sort(struct pdb_label *labels, size_t count);
/** The first label with this key, or NULL. */
const struct pdb_label *pdb_labels_find(struct pdb_labels labels, struct pdb_str key);
/** The key's first text value; empty if it has none. */
struct pdb_str pdb_labels_text(struct pdb_labels labels, struct pdb_str key);
int pdb_labels_compare(struct pdb_labels a, struct pdb_labels b);
uint64_t pdb_labels_hash(struct pdb_labels labels);
/** Copies the strings too. */
struct pdb_error *pdb_labels_copy(struct pdb_arena *arena, struct pdb_labels labels, struct pdb_labels *out);

/** A label's value as text: a number is written in decimal into *buffer. */
struct pdb_str pdb_label_value(const struct pdb_label *label, struct pdb_short_text *buffer);
/** The labels of a series as an object. */
void pdb_labels_write_json(struct pdb_json *json, const char *key, struct pdb_labels labels);
