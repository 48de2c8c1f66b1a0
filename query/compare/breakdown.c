/* Rows are found by a name that spells their values. Profiles are counted under the same kind of name, in which a key
 * that their samples carry is open: it stands for any value. */
#include "query/compare/breakdown.h"

#include "base/interner.h"

typedef uint64_t key_mask;
enum { MAX_KEYS = 64 };

struct coverage {
    int64_t profiles;
    pdb_sum duration;
};

struct builder {
    struct pdb_arena *arena;
    struct pdb_breakdown *breakdown;
    struct pdb_out text;
    struct pdb_str *values; /* Of the labels at hand. */
    struct pdb_str_interner row_names, coverage_names;
    PDB_VEC(struct coverage) coverages;
    struct pdb_int_interner open_masks;
};

static struct pdb_error *read_values(struct builder *builder, struct pdb_labels labels)
{
    const pdb_strs *keys = &builder->breakdown->keys;
    for (size_t k = 0; k < keys->len; k++) {
        const char *separator = "";
        for (size_t i = 0; i < labels.len; i++) {
            if (!pdb_str_equal(labels.items[i].key, keys->items[k]))
                continue;
            struct pdb_short_text buffer;
            pdb_out_text(&builder->text, separator);
            pdb_out_str(&builder->text, pdb_label_value(&labels.items[i], &buffer));
            separator = ",";
        }
        PDB_TRY(pdb_out_borrow(&builder->text, &builder->values[k]));
        PDB_TRY(pdb_str_copy(builder->arena, builder->values[k], &builder->values[k]));
    }
    return NULL;
}

static struct pdb_error *spell(struct builder *builder, const struct pdb_str *values, key_mask open,
                               struct pdb_str *name)
{
    for (size_t k = 0; k < builder->breakdown->keys.len; k++) {
        bool is_open = open >> k & 1;
        pdb_out_varint(&builder->text, is_open ? 0 : values[k].len + 1);
        pdb_out_str(&builder->text, is_open ? PDB_STR("") : values[k]);
    }
    return pdb_out_borrow(&builder->text, name);
}

static struct pdb_error *count_piece(void *argument, const struct pdb_piece *piece, pdb_id *group)
{
    struct builder *builder = argument;
    const pdb_strs *keys = &builder->breakdown->keys;
    *group = 0;
    if (piece->is_base)
        return NULL;
    key_mask open = 0;
    for (size_t k = 0; k < keys->len; k++)
        if (!pdb_labels_find(piece->labels, keys->items[k]) &&
            pdb_strs_find(&piece->part.header->label_keys, keys->items[k]) != PDB_NOWHERE)
            open |= (key_mask)1 << k;

    struct pdb_str name;
    pdb_id id;
    PDB_TRY(pdb_intern_int(builder->arena, &builder->open_masks, open, &id));
    PDB_TRY(read_values(builder, piece->labels));
    PDB_TRY(spell(builder, builder->values, open, &name));
    PDB_TRY(pdb_intern_str(builder->arena, &builder->coverage_names, name, &id));
    PDB_TRY(PDB_VEC_RESIZE(builder->arena, &builder->coverages, builder->coverage_names.keys.len));
    builder->coverages.items[id].profiles += piece->part.profiles;
    builder->coverages.items[id].duration += piece->part.duration;
    return NULL;
}

static struct pdb_error *find_row(struct builder *builder, struct pdb_labels labels, pdb_id *out)
{
    struct pdb_breakdown *breakdown = builder->breakdown;
    struct pdb_str name;
    PDB_TRY(read_values(builder, labels));
    PDB_TRY(spell(builder, builder->values, 0, &name));
    PDB_TRY(pdb_intern_str(builder->arena, &builder->row_names, name, out));
    if (*out < breakdown->rows.len)
        return NULL;

    struct pdb_breakdown_row row = {0};
    PDB_TRY(PDB_COPY(builder->arena, builder->values, breakdown->keys.len, &row.values));
    for (size_t i = 0; i < builder->open_masks.keys.len; i++) {
        PDB_TRY(spell(builder, row.values, builder->open_masks.keys.items[i], &name));
        pdb_id id = pdb_find_str(&builder->coverage_names, name);
        row.profiles += id == PDB_NO_ID ? 0 : builder->coverages.items[id].profiles;
        row.duration += id == PDB_NO_ID ? 0 : builder->coverages.items[id].duration;
    }
    return PDB_VEC_PUSH(builder->arena, &breakdown->rows, row);
}

static bool has_all_keys(const pdb_strs *keys, struct pdb_labels labels)
{
    for (size_t k = 0; k < keys->len; k++)
        if (!pdb_labels_find(labels, keys->items[k]))
            return false;
    return true;
}

static struct pdb_error *add_up(struct builder *builder)
{
    struct pdb_breakdown *breakdown = builder->breakdown;
    const struct pdb_profile *profile = breakdown->report.loaded.profile;
    pdb_id *rows, row; /* By label set, plus one. */
    PDB_TRY(PDB_NEW(builder->arena, profile->catalog.label_sets.len, &rows));
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        pdb_id label_set = profile->samples.keys.items[i].label_set;
        if (!rows[label_set]) {
            PDB_TRY(find_row(builder, profile->catalog.label_sets.items[label_set], &row));
            rows[label_set] = row + 1;
        }
        breakdown->rows.items[rows[label_set] - 1].value +=
            pdb_samples_row(&profile->samples, i)[breakdown->report.loaded.metric];
    }
    for (size_t i = 0; i < profile->header.roster.len; i++)
        if (has_all_keys(&breakdown->keys, profile->header.roster.items[i]))
            PDB_TRY(find_row(builder, profile->header.roster.items[i], &row));
    return NULL;
}

static int compare_rows(const void *left, const void *right, void *keys)
{
    const struct pdb_breakdown_row *a = left, *b = right;
    int order = PDB_COMPARE(pdb_sum_abs(b->value), pdb_sum_abs(a->value));
    for (size_t k = 0; k < ((const pdb_strs *)keys)->len && !order; k++)
        order = pdb_str_compare(a->values[k], b->values[k]);
    return order;
}

struct pdb_error *pdb_breakdown_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_breakdown *out)
{
    if (out->keys.len == 0 || out->keys.len > MAX_KEYS)
        return pdb_error_new(PDB_USAGE, "name 1 to %d labels, with commas between them", MAX_KEYS);
    struct builder builder = {.arena = context->arena, .breakdown = out, .text.arena = context->arena};
    PDB_TRY(PDB_NEW(context->arena, out->keys.len, &builder.values));
    struct pdb_needs needs = {.labels = out->keys, .only_nodes = true, .classify = count_piece, .argument = &builder};
    PDB_TRY(pdb_report_load(context, sources, &needs, &out->report));
    PDB_TRY(add_up(&builder));
    PDB_SORT(out->rows.items, out->rows.len, compare_rows, &out->keys);
    return NULL;
}
