#include "store/artifacts/sources.h"

#include <inttypes.h>

#include "store/artifacts/content_rows.h"
#include "store/artifacts/hooks.h"

static struct pdb_error *list_files(struct pdb_arena *arena, const struct pdb_new_source_set *set, struct pdb_str *out)
{
    struct pdb_out list = {.arena = arena};
    for (size_t i = 0; i < set->files.len; i++) {
        const struct pdb_new_source *file = &set->files.items[i];
        pdb_out_varint(&list, file->path.len);
        pdb_out_str(&list, file->path);
        pdb_out_str(&list, (struct pdb_str){file->content.digest, sizeof file->content.digest});
    }
    return pdb_out_take(&list, out);
}

static struct pdb_error *add_set(struct pdb_db *db, void *argument)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_new_source_set *set = argument;
    struct pdb_str list;
    PDB_TRY(list_files(&scratch, set, &list));
    char buffer[PDB_CONTENT_DIGEST_SIZE];
    struct pdb_str digest = pdb_content_digest(list, buffer);
    PDB_TRY(pdb_db_int(db, PDB_SQL_FIND_SOURCE_SET, PDB_PARAMS(PDB_TEXT(set->selector), PDB_BLOB(digest)), &set->id));
    set->is_duplicate = set->id != 0;
    if (set->is_duplicate)
        return NULL;

    PDB_TRY(pdb_db_int(db, PDB_SQL_ADD_SOURCE_SET,
                       PDB_PARAMS(PDB_TEXT(set->selector), PDB_BLOB(digest), PDB_INT(set->time)), &set->id));
    for (size_t i = 0; i < set->files.len; i++) {
        const struct pdb_new_source *file = &set->files.items[i];
        struct pdb_str name = pdb_str_base_name(file->path);
        int64_t content;
        PDB_TRY(pdb_content_put(db, &file->content, &content));
        PDB_TRY(pdb_db_run(db, PDB_SQL_ADD_SOURCE_FILE,
                           PDB_PARAMS(PDB_INT(set->id), PDB_TEXT(file->path), PDB_TEXT(name), PDB_INT(content))));
    }
    return NULL;
}

struct pdb_error *pdb_sources_add(struct pdb_writer *writer, struct pdb_new_source_set *set)
{
    return pdb_writer_transact(writer, add_set, set);
}

struct removal {
    const int64_t *ids;
    size_t count;
};

static struct pdb_error *remove_sets(struct pdb_db *db, void *argument)
{
    const struct removal *removal = argument;
    for (size_t i = 0; i < removal->count; i++) {
        int64_t id;
        size_t files;
        PDB_TRY(pdb_db_int(db, PDB_SQL_REMOVE_SOURCE_SET, PDB_PARAMS(PDB_INT(removal->ids[i])), &id));
        if (!id)
            return pdb_error_new(PDB_NOT_FOUND, "there is no source set %" PRId64, removal->ids[i]);
        PDB_TRY(pdb_content_remove_users(db, PDB_SQL_REMOVE_SOURCE_FILES, id, &files));
    }
    return NULL;
}

struct pdb_error *pdb_sources_remove(struct pdb_writer *writer, const int64_t *ids, size_t count)
{
    return pdb_writer_transact(writer, remove_sets, &(struct removal){ids, count});
}

struct pdb_error *pdb_sources_list(struct pdb_store *store, struct pdb_arena *arena, pdb_source_sets *out)
{
    *out = (pdb_source_sets){0};
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(pdb_store_db(store), PDB_SQL_SOURCE_SETS, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_source_set set = {.id = pdb_rows_int(&rows, 0), .added = pdb_rows_int(&rows, 2)};
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 1), &set.selector));
        PDB_TRY(PDB_VEC_PUSH(arena, out, set));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_sources_measure(struct pdb_store *store, int64_t set, int64_t *files, int64_t *bytes)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(pdb_store_db(store), PDB_SQL_SOURCE_SET_SIZE, PDB_PARAMS(PDB_INT(set)), &rows));
    bool found = pdb_rows_next(&rows);
    *files = found ? pdb_rows_int(&rows, 0) : 0;
    *bytes = found ? pdb_rows_int(&rows, 1) : 0;
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_sources_named(struct pdb_store *store, struct pdb_arena *arena, int64_t set, struct pdb_str name,
                                    pdb_stored_sources *files)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(
        pdb_db_query(pdb_store_db(store), PDB_SQL_SOURCE_FILES_NAMED, PDB_PARAMS(PDB_INT(set), PDB_TEXT(name)), &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_stored_source file = {.content = pdb_rows_int(&rows, 1)};
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 0), &file.path));
        PDB_TRY(PDB_VEC_PUSH(arena, files, file));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_sources_of_profile(struct pdb_store *store, int64_t profile, struct pdb_str path,
                                         int64_t *content)
{
    return pdb_db_int(pdb_store_db(store), PDB_SQL_FIND_PROFILE_SOURCE, PDB_PARAMS(PDB_INT(profile), PDB_TEXT(path)),
                      content);
}

struct pdb_error *pdb_sources_in_series(struct pdb_store *store, int64_t series, bool *out)
{
    int64_t found;
    PDB_TRY(pdb_db_int(pdb_store_db(store), PDB_SQL_SERIES_HAS_SOURCES, PDB_PARAMS(PDB_INT(series)), &found));
    *out = found != 0;
    return NULL;
}

/* Of two files with one path the first counts, as it does for a profile that is not stored. */
static struct pdb_error *put_profile_source(struct pdb_db *db, int64_t profile, const struct pdb_source_file *file)
{
    int64_t id;
    PDB_TRY(pdb_db_int(db, PDB_SQL_FIND_PROFILE_SOURCE, PDB_PARAMS(PDB_INT(profile), PDB_TEXT(file->path)), &id));
    if (id)
        return NULL;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_content content;
    PDB_TRY(pdb_content_pack(&scratch, file->text, &content));
    PDB_TRY(pdb_content_put(db, &content, &id));
    return pdb_db_run(db, PDB_SQL_ADD_PROFILE_SOURCE, PDB_PARAMS(PDB_INT(profile), PDB_TEXT(file->path), PDB_INT(id)));
}

struct pdb_error *pdb_artifacts_put_profile(struct pdb_db *db, int64_t id, const struct pdb_profile *profile)
{
    for (size_t i = 0; i < profile->sources.len; i++)
        PDB_TRY(put_profile_source(db, id, &profile->sources.items[i]));
    return NULL;
}

struct pdb_error *pdb_artifacts_remove_profile(struct pdb_db *db, int64_t id)
{
    size_t files;
    return pdb_content_remove_users(db, PDB_SQL_REMOVE_PROFILE_SOURCES, id, &files);
}
