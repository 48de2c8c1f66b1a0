#include "query/retention/removed.h"

#include <inttypes.h>

#include "base/units.h"

static const struct {
    const char *key, *one, *many;
} names[PDB_ITEM_KINDS] = {
    [PDB_ITEM_PROFILE] = {"profiles", "profile", "profiles"},
    [PDB_ITEM_DUMP] = {"dumps", "compiler dump", "compiler dumps"},
    [PDB_ITEM_SOURCE_SET] = {"source_sets", "source set", "source sets"},
    [PDB_ITEM_BINARY] = {"binaries", "binary", "binaries"},
    [PDB_ITEM_FINDING] = {"findings", "finding", "findings"},
};

const char *pdb_item_kind_key(enum pdb_item_kind kind)
{
    return names[kind].key;
}

static size_t count_kinds(const struct pdb_removed *removed, size_t from)
{
    size_t count = 0;
    for (size_t kind = from; kind < PDB_ITEM_KINDS; kind++)
        count += removed->counts[kind] > 0;
    return count;
}

bool pdb_removed_is_empty(const struct pdb_removed *removed)
{
    return count_kinds(removed, 0) == 0;
}

void pdb_removed_write_text(struct pdb_out *out, const struct pdb_removed *removed)
{
    for (size_t kind = 0; kind < PDB_ITEM_KINDS; kind++) {
        int64_t count = removed->counts[kind];
        size_t rest = count_kinds(removed, kind + 1);
        if (count > 0 || (kind == PDB_ITEM_PROFILE && rest == 0))
            pdb_out_printf(out, "%" PRId64 " %s%s", count, count == 1 ? names[kind].one : names[kind].many,
                           rest > 1 ? ", "
                           : rest   ? " and "
                                    : "");
    }
}

struct pdb_error *pdb_removed_text(struct pdb_arena *arena, const struct pdb_removed *removed, struct pdb_str *out)
{
    struct pdb_out text = {.arena = arena};
    pdb_removed_write_text(&text, removed);
    return pdb_out_take(&text, out);
}

void pdb_removed_write_json(struct pdb_json *json, const struct pdb_removed *removed)
{
    for (size_t kind = 0; kind < PDB_ITEM_KINDS; kind++)
        pdb_json_int(json, names[kind].key, removed->counts[kind]);
}

struct pdb_short_text pdb_size_text(int64_t bytes)
{
    return pdb_unit_text((double)bytes, PDB_STR("bytes"), PDB_STR("auto"));
}

struct pdb_error *pdb_error_after_removing(struct pdb_error *err, const struct pdb_removed *removed)
{
    if (!err || pdb_removed_is_empty(removed))
        return err;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str text;
    PDB_SCOPED(pdb_error_release) struct pdb_error *has_no_text = pdb_removed_text(&arena, removed, &text);
    return has_no_text ? err : pdb_error_prefix(err, "after removing %s", text.data);
}
