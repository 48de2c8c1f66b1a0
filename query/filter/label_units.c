#include "query/filter/label_units.h"

static struct pdb_error *learn_units(struct pdb_label_units *units, struct pdb_labels labels)
{
    for (size_t i = 0; i < labels.len; i++) {
        if (!labels.items[i].unit.len)
            continue;
        pdb_id id;
        PDB_TRY(pdb_intern_str(units->profile->arena, &units->keys, labels.items[i].key, &id));
        if (id == units->units.len)
            PDB_TRY(PDB_VEC_PUSH(units->profile->arena, &units->units, labels.items[i].unit));
        units->are_mixed |= !pdb_str_equal(units->units.items[id], labels.items[i].unit);
    }
    return NULL;
}

struct pdb_error *pdb_label_units_find(struct pdb_label_units *units, struct pdb_str key, struct pdb_str *out)
{
    const struct pdb_catalog *catalog = &units->profile->catalog;
    for (; units->sets_read < catalog->label_sets.len; units->sets_read++)
        PDB_TRY(learn_units(units, catalog->label_sets.items[units->sets_read]));
    pdb_id id = pdb_find_str(&units->keys, key);
    bool is_size = pdb_str_is(key, "request") || pdb_str_is(key, "alignment");
    *out = id != PDB_NO_ID ? units->units.items[id] : is_size ? PDB_STR("bytes") : key;
    return NULL;
}
