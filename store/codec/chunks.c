#include "store/codec/chunks.h"

#include "store/codec/header.h"

/* A location's first number holds its kind above these flags. */
enum { IS_FOLDED = 1, IS_INLINED = 2, KIND_SHIFT = 2 };

static void pack_locations(struct pdb_out *out, const struct pdb_catalog *catalog, size_t first, size_t count)
{
    uint64_t offset = 0;
    for (size_t id = first; id < first + count; id++) {
        const struct pdb_location *location = &catalog->locations.items[id];
        pdb_pack_uint(out, (unsigned)location->kind << KIND_SHIFT | (location->is_folded ? IS_FOLDED : 0U) |
                               (location->is_inlined ? IS_INLINED : 0U));
        pdb_pack_uint(out, location->mapping);
        pdb_pack_int(out, location->last_line);
        pdb_pack_uint(out, location->line_count);
        pdb_pack_int(out, (int64_t)(location->offset - offset));
        offset = location->offset;
        for (size_t i = 0; i < location->line_count; i++) {
            pdb_pack_uint(out, location->lines[i].function);
            pdb_pack_int(out, location->lines[i].line);
            pdb_pack_int(out, location->lines[i].column);
        }
    }
}

static struct pdb_error *unpack_locations(struct pdb_unpacker *in, struct pdb_catalog *catalog, size_t first,
                                          size_t count)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    size_t known = catalog->locations.len; /* A chunk is read again as it fills, and must not take room each time. */
    uint64_t offset = 0;
    PDB_TRY(PDB_VEC_RESIZE(catalog->arena, &catalog->locations, first + count));
    for (size_t id = first; id < first + count; id++) {
        struct pdb_location skipped, *location = id < known ? &skipped : &catalog->locations.items[id];
        uint64_t flags = pdb_unpack_below(in, (PDB_ENTRY + 1) << KIND_SHIFT);
        location->kind = (enum pdb_location_kind)(flags >> KIND_SHIFT);
        location->is_folded = flags & IS_FOLDED;
        location->is_inlined = flags & IS_INLINED;
        location->mapping = (pdb_id)pdb_unpack_below(in, catalog->mappings.len);
        location->last_line = pdb_unpack_int(in);
        location->line_count = (uint32_t)pdb_unpack_count(in);
        offset += (uint64_t)pdb_unpack_int(in);
        location->offset = offset;

        struct pdb_line *lines;
        PDB_TRY(
            pdb_arena_alloc_raw(id < known ? &scratch : catalog->arena, location->line_count, sizeof *lines, &lines));
        for (size_t i = 0; i < location->line_count; i++) {
            lines[i].function = (pdb_id)pdb_unpack_below(in, catalog->functions.len);
            lines[i].line = pdb_unpack_int(in);
            lines[i].column = pdb_unpack_int(in);
        }
        location->lines = lines;
    }
    return NULL;
}

/* A new stack adds a chain of scopes, so most parents lie directly before their child, and the locations repeat runs
 * that were seen before. Both compress best on their own. */
static void pack_scopes(struct pdb_out *out, const struct pdb_catalog *catalog, size_t first, size_t count)
{
    for (size_t id = first; id < first + count; id++)
        pdb_pack_uint(out, id - 1 - catalog->scopes.items[id].parent);
    for (size_t id = first; id < first + count; id++)
        pdb_pack_uint(out, catalog->scopes.items[id].location);
}

static struct pdb_error *unpack_scopes(struct pdb_unpacker *source, struct pdb_catalog *catalog, size_t first,
                                       size_t count)
{
    catalog->scopes.len = first;
    PDB_TRY(PDB_VEC_RESERVE(catalog->arena, &catalog->scopes, count));
    catalog->scopes.len += count;

    struct pdb_unpacker in = *source; /* A copy stays in registers. */
    struct pdb_scope *scopes = catalog->scopes.items;
    for (size_t id = first; id < first + count; id++)
        scopes[id].parent = (pdb_id)(id - 1 - pdb_unpack_below(&in, id));
    for (size_t id = first; id < first + count; id++)
        scopes[id].location = (pdb_id)pdb_unpack_below(&in, catalog->locations.len);
    *source = in;
    return NULL;
}

static void pack_label_sets(struct pdb_out *out, const struct pdb_catalog *catalog, size_t first, size_t count)
{
    for (size_t id = first; id < first + count; id++)
        pdb_labels_pack(out, catalog->label_sets.items[id]);
}

static struct pdb_error *unpack_label_sets(struct pdb_unpacker *in, struct pdb_catalog *catalog, size_t first,
                                           size_t count)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    size_t id = first;
    for (struct pdb_labels known; id < PDB_MIN(catalog->label_sets.len, first + count); id++)
        PDB_TRY(pdb_labels_unpack(in, &scratch, &known));
    /* The new labels will point into these bytes. */
    struct pdb_str rest = pdb_str_slice(in->cursor.bytes, in->cursor.offset, in->cursor.bytes.len);
    in->cursor = (struct pdb_cursor){0};
    PDB_TRY(pdb_str_copy(catalog->arena, rest, &in->cursor.bytes));
    PDB_TRY(PDB_VEC_RESIZE(catalog->arena, &catalog->label_sets, first + count));
    for (; id < first + count; id++)
        PDB_TRY(pdb_labels_unpack(in, catalog->arena, &catalog->label_sets.items[id]));
    return NULL;
}

const struct pdb_chunk_format pdb_location_chunks = {2048, pack_locations, unpack_locations};
const struct pdb_chunk_format pdb_scope_chunks = {8192, pack_scopes, unpack_scopes};
const struct pdb_chunk_format pdb_label_set_chunks = {1024, pack_label_sets, unpack_label_sets};
