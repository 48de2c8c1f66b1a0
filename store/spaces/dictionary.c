/* Mappings and functions are rows, which any SQLite tool can search. Locations, scopes and label sets are too many for
 * that, and go in chunks of a fixed number of entries. The last chunk is written again as it fills, so small commits
 * leave no small chunks behind. */
#include "store/spaces/dictionary.h"

#include "store/codec/chunks.h"

/* One load or save. */
struct transfer {
    struct pdb_db *db;
    struct pdb_codec *codec;
    int64_t space;
    struct pdb_catalog *catalog;
    struct pdb_arena *scratch;
};

struct chunk_table {
    const struct pdb_chunk_format *format;
    enum pdb_sql load, save;
};

static const struct chunk_table locations = {&pdb_location_chunks, PDB_SQL_LOAD_LOCATIONS, PDB_SQL_SAVE_LOCATIONS};
static const struct chunk_table scopes = {&pdb_scope_chunks, PDB_SQL_LOAD_SCOPES, PDB_SQL_SAVE_SCOPES};
static const struct chunk_table label_sets = {&pdb_label_set_chunks, PDB_SQL_LOAD_LABEL_SETS, PDB_SQL_SAVE_LABEL_SETS};

struct pdb_catalog_extent pdb_catalog_extent(const struct pdb_catalog *catalog)
{
    return (struct pdb_catalog_extent){catalog->mappings.len, catalog->functions.len, catalog->locations.len,
                                       catalog->scopes.len, catalog->label_sets.len};
}

void pdb_catalog_truncate(struct pdb_catalog *catalog, struct pdb_catalog_extent extent)
{
    catalog->mappings.len = extent.mappings;
    catalog->functions.len = extent.functions;
    catalog->locations.len = extent.locations;
    catalog->scopes.len = extent.scopes;
    catalog->label_sets.len = extent.label_sets;
    pdb_catalog_forget_indexes(catalog);
}

static bool same_extent(struct pdb_catalog_extent a, struct pdb_catalog_extent b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static struct pdb_error *damaged(const char *cause)
{
    return pdb_error_new(PDB_CORRUPT, "stored data is damaged: %s", cause);
}

/* Rows have a short checksum, of their place and each of their columns in turn. */
static int32_t row_checksum(int64_t space, size_t id, struct pdb_params columns)
{
    uint64_t sum = id;
    for (const struct pdb_value *column = columns.items; column < columns.items + columns.len; column++)
        if (column->type == PDB_VALUE_INT)
            sum = pdb_checksum((struct pdb_block_place){space, (int64_t)(sum ^ (uint64_t)column->number)}, PDB_STR(""));
        else
            sum = pdb_checksum((struct pdb_block_place){space, (int64_t)sum}, column->bytes);
    return (int32_t)sum;
}

#define MAPPING_COLUMNS(mapping)                                                                                \
    PDB_TEXT((mapping).file), PDB_TEXT((mapping).build_id), PDB_INT((mapping).start), PDB_INT((mapping).limit), \
        PDB_INT((mapping).file_offset), PDB_INT((mapping).flags)
#define FUNCTION_COLUMNS(function)                                                          \
    PDB_TEXT((function).name), PDB_TEXT((function).system_name), PDB_TEXT((function).file), \
        PDB_INT((function).start_line)

static struct pdb_error *load_mappings(const struct transfer *transfer)
{
    struct pdb_catalog *catalog = transfer->catalog;
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(transfer->db, PDB_SQL_LOAD_MAPPINGS,
                         PDB_PARAMS(PDB_INT(transfer->space), PDB_INT(catalog->mappings.len)), &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_mapping mapping = {
            .start = (uint64_t)pdb_rows_int(&rows, 2),
            .limit = (uint64_t)pdb_rows_int(&rows, 3),
            .file_offset = (uint64_t)pdb_rows_int(&rows, 4),
            .flags = (unsigned)pdb_rows_int(&rows, 5),
        };
        PDB_TRY(pdb_str_copy(catalog->arena, pdb_rows_bytes(&rows, 0), &mapping.file));
        PDB_TRY(pdb_str_copy(catalog->arena, pdb_rows_bytes(&rows, 1), &mapping.build_id));
        if (row_checksum(transfer->space, catalog->mappings.len, PDB_PARAMS(MAPPING_COLUMNS(mapping))) !=
            pdb_rows_int(&rows, 6))
            return damaged("the checksum of a mapping is wrong");
        PDB_TRY(PDB_VEC_PUSH(catalog->arena, &catalog->mappings, mapping));
    }
    return pdb_rows_finish(&rows);
}

static struct pdb_error *save_mappings(const struct transfer *transfer, size_t stored)
{
    for (size_t id = stored; id < transfer->catalog->mappings.len; id++) {
        struct pdb_mapping mapping = transfer->catalog->mappings.items[id];
        int32_t checksum = row_checksum(transfer->space, id, PDB_PARAMS(MAPPING_COLUMNS(mapping)));
        PDB_TRY(
            pdb_db_run(transfer->db, PDB_SQL_ADD_MAPPING,
                       PDB_PARAMS(PDB_INT(transfer->space), PDB_INT(id), MAPPING_COLUMNS(mapping), PDB_INT(checksum))));
    }
    return NULL;
}

static struct pdb_error *copy_unless_equal(struct pdb_arena *arena, struct pdb_str str, struct pdb_str likely,
                                           struct pdb_str *out)
{
    *out = likely;
    return pdb_str_equal(str, likely) ? NULL : pdb_str_copy(arena, str, out);
}

static struct pdb_error *load_functions(const struct transfer *transfer)
{
    struct pdb_catalog *catalog = transfer->catalog;
    struct pdb_function function = {.file = PDB_STR("")};
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(transfer->db, PDB_SQL_LOAD_FUNCTIONS,
                         PDB_PARAMS(PDB_INT(transfer->space), PDB_INT(catalog->functions.len)), &rows));
    while (pdb_rows_next(&rows)) {
        PDB_TRY(pdb_str_copy(catalog->arena, pdb_rows_bytes(&rows, 0), &function.name));
        PDB_TRY(copy_unless_equal(catalog->arena, pdb_rows_bytes(&rows, 1), function.name, &function.system_name));
        PDB_TRY(copy_unless_equal(catalog->arena, pdb_rows_bytes(&rows, 2), function.file, &function.file));
        function.start_line = pdb_rows_int(&rows, 3);
        if (row_checksum(transfer->space, catalog->functions.len, PDB_PARAMS(FUNCTION_COLUMNS(function))) !=
            pdb_rows_int(&rows, 4))
            return damaged("the checksum of a function is wrong");
        PDB_TRY(PDB_VEC_PUSH(catalog->arena, &catalog->functions, function));
    }
    return pdb_rows_finish(&rows);
}

static struct pdb_error *save_functions(const struct transfer *transfer, size_t stored)
{
    for (size_t id = stored; id < transfer->catalog->functions.len; id++) {
        struct pdb_function function = transfer->catalog->functions.items[id];
        int32_t checksum = row_checksum(transfer->space, id, PDB_PARAMS(FUNCTION_COLUMNS(function)));
        PDB_TRY(pdb_db_run(
            transfer->db, PDB_SQL_ADD_FUNCTION,
            PDB_PARAMS(PDB_INT(transfer->space), PDB_INT(id), FUNCTION_COLUMNS(function), PDB_INT(checksum))));
    }
    return NULL;
}

/* The first id of the chunk that holds this one. Id 0 is not stored. */
static size_t chunk_start(const struct chunk_table *table, size_t id)
{
    return id - (id - 1) % table->format->size;
}

static struct pdb_error *load_chunks(const struct transfer *transfer, const struct chunk_table *table, size_t loaded,
                                     size_t stored)
{
    if (loaded >= stored)
        return NULL;
    size_t first = chunk_start(table, loaded);
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(transfer->db, table->load, PDB_PARAMS(PDB_INT(transfer->space), PDB_INT(first)), &rows));
    for (; first < stored && pdb_rows_next(&rows); first += table->format->size) {
        struct pdb_block_place place = {transfer->space, (int64_t)first};
        struct pdb_str content;
        PDB_TRY(pdb_block_open(transfer->codec, place, pdb_rows_bytes(&rows, 0), &content));
        struct pdb_unpacker in = pdb_unpacker_of(content);
        PDB_TRY(table->format->unpack(&in, transfer->catalog, first, PDB_MIN(stored - first, table->format->size)));
        PDB_TRY(pdb_unpack_finish(in));
    }
    return pdb_rows_finish(&rows);
}

static struct pdb_error *save_chunks(const struct transfer *transfer, const struct chunk_table *table, size_t stored,
                                     size_t length)
{
    if (stored == length)
        return NULL;
    struct pdb_out out = {.arena = transfer->scratch};
    for (size_t first = chunk_start(table, stored); first < length; first += table->format->size) {
        struct pdb_str content;
        struct pdb_str block;
        table->format->pack(&out, transfer->catalog, first, PDB_MIN(length - first, table->format->size));
        PDB_TRY(pdb_out_borrow(&out, &content));
        PDB_TRY(pdb_block_seal(transfer->codec, (struct pdb_block_place){transfer->space, (int64_t)first}, content,
                               &block));
        PDB_TRY(pdb_db_run(transfer->db, table->save,
                           PDB_PARAMS(PDB_INT(transfer->space), PDB_INT(first), PDB_BLOB(block))));
    }
    return NULL;
}

static struct pdb_error *read_extent(struct pdb_db *db, int64_t space, struct pdb_catalog_extent *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(db, PDB_SQL_GET_SPACE_COUNTS, PDB_PARAMS(PDB_INT(space)), &rows));
    *out = (struct pdb_catalog_extent){(size_t)pdb_rows_int(&rows, 0), (size_t)pdb_rows_int(&rows, 1),
                                       (size_t)pdb_rows_int(&rows, 2), (size_t)pdb_rows_int(&rows, 3),
                                       (size_t)pdb_rows_int(&rows, 4)};
    return NULL;
}

static void expect_entries(const struct transfer *transfer, enum pdb_sql load, size_t first)
{
    pdb_db_expect(transfer->db, load, PDB_PARAMS(PDB_INT(transfer->space), PDB_INT(first)));
}

static void expect_chunks(const struct transfer *transfer, const struct chunk_table *table, size_t loaded,
                          size_t stored)
{
    if (loaded < stored)
        expect_entries(transfer, table->load, chunk_start(table, loaded));
}

struct pdb_error *pdb_dictionary_load(struct pdb_dictionary *dictionary, struct pdb_db *db, struct pdb_codec *codec)
{
    struct transfer transfer = {db, codec, dictionary->space, &dictionary->catalog, NULL};
    struct pdb_catalog_extent loaded = pdb_catalog_extent(&dictionary->catalog);
    struct pdb_catalog_extent *stored = &dictionary->stored;
    PDB_TRY(read_extent(db, dictionary->space, stored));
    if (same_extent(loaded, *stored))
        return NULL;
    expect_entries(&transfer, PDB_SQL_LOAD_MAPPINGS, loaded.mappings);
    expect_entries(&transfer, PDB_SQL_LOAD_FUNCTIONS, loaded.functions);
    expect_chunks(&transfer, &locations, loaded.locations, stored->locations);
    expect_chunks(&transfer, &scopes, loaded.scopes, stored->scopes);
    expect_chunks(&transfer, &label_sets, loaded.label_sets, stored->label_sets);
    PDB_TRY(load_mappings(&transfer));
    PDB_TRY(load_functions(&transfer));
    PDB_TRY(load_chunks(&transfer, &locations, loaded.locations, stored->locations));
    PDB_TRY(load_chunks(&transfer, &scopes, loaded.scopes, stored->scopes));
    PDB_TRY(load_chunks(&transfer, &label_sets, loaded.label_sets, stored->label_sets));
    return same_extent(pdb_catalog_extent(&dictionary->catalog), *stored) ? NULL : damaged("entries are missing");
}

struct pdb_error *pdb_dictionary_save(struct pdb_dictionary *dictionary, struct pdb_db *db, struct pdb_codec *codec)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct transfer transfer = {db, codec, dictionary->space, &dictionary->catalog, &scratch};
    struct pdb_catalog_extent stored = dictionary->stored;
    struct pdb_catalog_extent all = pdb_catalog_extent(&dictionary->catalog);
    if (same_extent(stored, all))
        return NULL;
    PDB_TRY(save_mappings(&transfer, stored.mappings));
    PDB_TRY(save_functions(&transfer, stored.functions));
    PDB_TRY(save_chunks(&transfer, &locations, stored.locations, all.locations));
    PDB_TRY(save_chunks(&transfer, &scopes, stored.scopes, all.scopes));
    PDB_TRY(save_chunks(&transfer, &label_sets, stored.label_sets, all.label_sets));
    dictionary->stored = all;
    return pdb_db_run(db, PDB_SQL_SET_SPACE_COUNTS,
                      PDB_PARAMS(PDB_INT(dictionary->space), PDB_INT(all.mappings), PDB_INT(all.functions),
                                 PDB_INT(all.locations), PDB_INT(all.scopes), PDB_INT(all.label_sets)));
}
