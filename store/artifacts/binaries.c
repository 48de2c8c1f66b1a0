#include "store/artifacts/binaries.h"

#include <inttypes.h>

#include "store/artifacts/content_rows.h"

struct addition {
    const struct pdb_content *content;
    struct pdb_binary *binary;
    bool is_duplicate;
};

static struct pdb_error *add_binary(struct pdb_db *db, void *argument)
{
    struct addition *addition = argument;
    struct pdb_binary *binary = addition->binary;
    binary->size = (int64_t)addition->content->size;
    PDB_TRY(pdb_content_put(db, addition->content, &binary->content));
    PDB_TRY(
        pdb_db_int(db, PDB_SQL_FIND_BINARY, PDB_PARAMS(PDB_INT(binary->content), PDB_TEXT(binary->name)), &binary->id));
    addition->is_duplicate = binary->id != 0;
    if (addition->is_duplicate)
        return NULL;
    return pdb_db_int(db, PDB_SQL_ADD_BINARY,
                      PDB_PARAMS(PDB_TEXT(binary->build_id), PDB_TEXT(binary->name), PDB_INT(binary->parts),
                                 PDB_INT(binary->content), PDB_INT(binary->added)),
                      &binary->id);
}

struct pdb_error *pdb_binaries_add(struct pdb_writer *writer, const struct pdb_content *content,
                                   struct pdb_binary *binary, bool *is_duplicate)
{
    struct addition addition = {.content = content, .binary = binary};
    PDB_TRY(pdb_writer_transact(writer, add_binary, &addition));
    *is_duplicate = addition.is_duplicate;
    return NULL;
}

static struct pdb_error *remove_binaries(struct pdb_db *db, void *argument)
{
    const pdb_binaries *binaries = argument;
    for (size_t i = 0; i < binaries->len; i++) {
        size_t removed;
        PDB_TRY(pdb_content_remove_users(db, PDB_SQL_REMOVE_BINARY, binaries->items[i].id, &removed));
        if (!removed)
            return pdb_error_new(PDB_NOT_FOUND, "there is no binary %" PRId64, binaries->items[i].id);
    }
    return NULL;
}

struct pdb_error *pdb_binaries_remove(struct pdb_writer *writer, const pdb_binaries *binaries)
{
    return pdb_writer_transact(writer, remove_binaries, (void *)binaries);
}

static struct pdb_error *select_binaries(struct pdb_store *store, struct pdb_arena *arena, enum pdb_sql sql,
                                         struct pdb_params params, pdb_binaries *binaries)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(pdb_store_db(store), sql, params, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_binary binary = {
            .id = pdb_rows_int(&rows, 0),
            .parts = (unsigned)pdb_rows_int(&rows, 3),
            .content = pdb_rows_int(&rows, 4),
            .size = pdb_rows_int(&rows, 5),
            .added = pdb_rows_int(&rows, 6),
        };
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 1), &binary.build_id));
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 2), &binary.name));
        PDB_TRY(PDB_VEC_PUSH(arena, binaries, binary));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_binaries_list(struct pdb_store *store, struct pdb_arena *arena, pdb_binaries *binaries)
{
    return select_binaries(store, arena, PDB_SQL_BINARIES, PDB_NO_PARAMS, binaries);
}

struct pdb_error *pdb_binaries_of_build(struct pdb_store *store, struct pdb_arena *arena, struct pdb_str build_id,
                                        pdb_binaries *binaries)
{
    return select_binaries(store, arena, PDB_SQL_BINARIES_OF_BUILD, PDB_PARAMS(PDB_TEXT(build_id)), binaries);
}

static bool extends(struct pdb_str name, struct pdb_str start)
{
    return pdb_str_skip(&name, start) && (name.len == 0 || name.data[0] == '.');
}

struct pdb_error *pdb_binaries_named(struct pdb_store *store, struct pdb_arena *arena, struct pdb_str name,
                                     pdb_binaries *binaries)
{
    struct pdb_str stem = pdb_str_slice(name, 0, pdb_str_find(name, PDB_STR(".")));
    pdb_binaries similar = {0};
    PDB_TRY(select_binaries(store, arena, PDB_SQL_BINARIES_STARTING_WITH, PDB_PARAMS(PDB_TEXT(stem)), &similar));
    for (size_t i = 0; i < similar.len; i++)
        if (extends(similar.items[i].name, name) || extends(name, similar.items[i].name))
            PDB_TRY(PDB_VEC_PUSH(arena, binaries, similar.items[i]));
    return NULL;
}
