#include "store/graphs/recorder.h"

#include "store/codec/header.h"
#include "store/db.h"
#include "store/graphs/volume.h"

enum { BLOCK_SIZE = 512 << 10, MAX_UNFLUSHED = 512 << 20 };

struct pdb_unflushed_block {
    struct pdb_block_place place; /* The volume and the first term. */
    struct pdb_str bytes;
};

struct pdb_unflushed_record {
    struct pdb_record record;
    XXH128_hash_t digest;
};

static struct pdb_error *seal_block(struct pdb_recorder *recorder)
{
    struct pdb_unflushed *unflushed = &recorder->unflushed;
    struct pdb_unflushed_block block = {.place = {recorder->volume, (int64_t)unflushed->open_block_first}};
    struct pdb_str content;
    if (!unflushed->open_block_first)
        return NULL;
    unflushed->open_block_first = 0;
    PDB_TRY(pdb_out_borrow(&unflushed->open_block, &content));
    PDB_TRY(pdb_block_seal(&recorder->codec, block.place, content, &block.bytes));
    PDB_TRY(pdb_str_copy(&unflushed->arena, block.bytes, &block.bytes));
    return PDB_VEC_PUSH(&unflushed->arena, &unflushed->blocks, block);
}

static struct pdb_error *pack_new_terms(struct pdb_recorder *recorder, const struct pdb_terms *terms, int64_t volume)
{
    struct pdb_unflushed *unflushed = &recorder->unflushed;
    if (volume != recorder->volume || !recorder->packed) {
        PDB_TRY(seal_block(recorder));
        recorder->volume = volume;
        recorder->packed = 1; /* The null term is not stored. */
    }
    for (; recorder->packed < terms->all.len; recorder->packed++) {
        if (!unflushed->open_block_first)
            unflushed->open_block_first = recorder->packed;
        pdb_volume_pack_term(&unflushed->open_block, &terms->all.items[recorder->packed]);
        if (unflushed->open_block.buffer.len >= BLOCK_SIZE || pdb_out_failed(&unflushed->open_block))
            PDB_TRY(seal_block(recorder));
    }
    return NULL;
}

static struct pdb_error *add(struct pdb_recorder *recorder, const struct pdb_terms *terms,
                             struct pdb_unflushed_record copy)
{
    struct pdb_arena *arena = &recorder->unflushed.arena;
    arena->limit = MAX_UNFLUSHED;
    recorder->unflushed.open_block.arena = arena;
    PDB_TRY(pack_new_terms(recorder, terms, copy.record.volume));
    PDB_TRY(pdb_str_copy(arena, copy.record.name, &copy.record.name));
    PDB_TRY(pdb_str_copy(arena, copy.record.method, &copy.record.method));
    return PDB_VEC_PUSH(arena, &recorder->unflushed.records, copy);
}

struct pdb_error *pdb_recorder_add(struct pdb_recorder *recorder, const struct pdb_terms *terms,
                                   const struct pdb_record *record, XXH128_hash_t digest)
{
    if (record->kind == PDB_RECORD_GRAPH) {
        recorder->graphs++;
        recorder->last_graph = digest;
        recorder->unflushed.has_graph = true;
    }
    struct pdb_error *err =
        recorder->writer ? add(recorder, terms, (struct pdb_unflushed_record){*record, digest}) : NULL;
    recorder->has_failed |= err != NULL;
    return err;
}

/** One transaction. */
struct writing {
    struct pdb_recorder *recorder;
    struct pdb_dump_end *end; /* NULL unless it is the last. */
    int64_t dump;
    XXH128_hash_t origin; /* Of the labels and the stated time. */
};

/** Equal bytes are the same thing only under the same labels and stated time. */
static struct pdb_value identity(const struct writing *writing, XXH128_hash_t digest, XXH128_canonical_t *buffer)
{
    XXH128_canonicalFromHash(buffer, (XXH128_hash_t){.low64 = digest.low64 ^ writing->origin.low64,
                                                     .high64 = digest.high64 ^ writing->origin.high64});
    return PDB_BLOB(((struct pdb_str){(const char *)buffer->digest, sizeof buffer->digest}));
}

static struct pdb_error *write_record(struct pdb_db *db, const struct writing *writing,
                                      const struct pdb_unflushed_record *unflushed)
{
    const struct pdb_record *record = &unflushed->record;
    struct pdb_value dump = PDB_INT(writing->dump), index = PDB_INT(record->index), volume = PDB_INT(record->volume),
                     term = PDB_INT(record->term), parent = PDB_INT(record->group), name = PDB_TEXT(record->name);
    XXH128_canonical_t buffer;
    if (record->kind == PDB_RECORD_PROPERTIES)
        return pdb_db_run(db, PDB_SQL_ADD_DUMP_PROPERTY_LIST, PDB_PARAMS(dump, index, volume, term));
    if (record->kind == PDB_RECORD_GROUP)
        return pdb_db_run(db, PDB_SQL_ADD_GRAPH_GROUP,
                          PDB_PARAMS(dump, index, volume, term, parent, name, PDB_TEXT(record->method)));
    return pdb_db_run(db, PDB_SQL_ADD_GRAPH,
                      PDB_PARAMS(dump, index, volume, term, parent, name, PDB_INT(record->number),
                                 PDB_INT(record->previous), PDB_INT(record->nodes), PDB_INT(record->edges),
                                 PDB_INT(record->blocks), PDB_INT(record->is_duplicate),
                                 identity(writing, unflushed->digest, &buffer)));
}

static struct pdb_error *start_dump(struct pdb_db *db, struct writing *writing)
{
    const struct pdb_dump_entry *entry = &writing->recorder->entry;
    PDB_TRY(pdb_db_int(db, PDB_SQL_ADD_DUMP, PDB_PARAMS(PDB_INT(entry->time)), &writing->dump));
    for (size_t i = 0; i < entry->labels.len; i++) {
        const struct pdb_label *label = &entry->labels.items[i];
        PDB_TRY(pdb_db_run(db, PDB_SQL_ADD_DUMP_LABEL,
                           PDB_PARAMS(PDB_INT(writing->dump), PDB_TEXT(label->key), PDB_TEXT(label->text))));
    }
    return NULL;
}

static struct pdb_error *write_unflushed(struct pdb_db *db, void *argument)
{
    struct writing *writing = argument;
    const struct pdb_unflushed *unflushed = &writing->recorder->unflushed;
    int64_t found;
    if (!writing->dump)
        PDB_TRY(start_dump(db, writing));
    PDB_TRY(pdb_db_int(db, PDB_SQL_DUMP_BY_ID, PDB_PARAMS(PDB_INT(writing->dump)), &found));
    if (!found)
        return pdb_error_new(PDB_NOT_FOUND, "the dump was removed while it was being received");
    for (size_t i = 0; i < unflushed->blocks.len; i++) {
        const struct pdb_unflushed_block *block = &unflushed->blocks.items[i];
        PDB_TRY(pdb_db_run(db, PDB_SQL_ADD_DUMP_TERMS,
                           PDB_PARAMS(PDB_INT(writing->dump), PDB_INT(block->place.space), PDB_INT(block->place.key),
                                      PDB_BLOB(block->bytes))));
    }
    for (size_t i = 0; i < unflushed->records.len; i++)
        PDB_TRY(write_record(db, writing, &unflushed->records.items[i]));
    return NULL;
}

static struct pdb_error *write_end(struct pdb_db *db, void *argument)
{
    struct writing *writing = argument;
    struct pdb_dump_end *end = writing->end;
    XXH128_canonical_t buffers[2];
    struct pdb_value digest = identity(writing, end->digest, &buffers[0]);
    bool is_cut = !end->is_whole && writing->recorder->graphs;
    struct pdb_value cut_after = is_cut ? identity(writing, writing->recorder->last_graph, &buffers[1]) : PDB_NULL;

    PDB_TRY(pdb_db_int(db, PDB_SQL_FIND_DUMP_BY_DIGEST, PDB_PARAMS(digest), &end->original));
    if (!end->original && is_cut)
        PDB_TRY(
            pdb_db_int(db, PDB_SQL_FIND_DUMP_BY_GRAPH, PDB_PARAMS(cut_after, PDB_INT(writing->dump)), &end->original));
    if (end->original)
        return pdb_db_run(db, PDB_SQL_REMOVE_DUMP, PDB_PARAMS(PDB_INT(writing->dump)));
    PDB_TRY(write_unflushed(db, writing));
    PDB_TRY(pdb_db_int(db, PDB_SQL_REMOVE_SHORTER_DUMPS, PDB_PARAMS(PDB_INT(writing->dump)), &end->replaced));
    return pdb_db_run(db, PDB_SQL_END_DUMP, PDB_PARAMS(PDB_INT(writing->dump), digest, cut_after));
}

static struct pdb_error *digest_origin(const struct pdb_dump_entry *entry, XXH128_hash_t *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_out packed = {.arena = &scratch};
    struct pdb_str bytes;
    pdb_labels_pack(&packed, entry->labels);
    if (entry->is_time_stated)
        pdb_pack_int(&packed, entry->time);
    PDB_TRY(pdb_out_take(&packed, &bytes));
    *out = XXH3_128bits(bytes.data, bytes.len);
    return NULL;
}

static void drop_unflushed(struct pdb_recorder *recorder)
{
    pdb_arena_release(&recorder->unflushed.arena);
    recorder->unflushed = (struct pdb_unflushed){0};
}

static struct pdb_error *transact(struct pdb_recorder *recorder, struct pdb_dump_end *end)
{
    struct writing writing = {.recorder = recorder, .end = end, .dump = recorder->dump};
    if (!recorder->writer)
        return NULL;
    recorder->has_failed = true;
    PDB_TRY(seal_block(recorder));
    PDB_TRY(digest_origin(&recorder->entry, &writing.origin));
    PDB_TRY(pdb_writer_transact(recorder->writer, end ? write_end : write_unflushed, &writing));
    recorder->has_failed = false;
    recorder->dump = writing.dump;
    drop_unflushed(recorder);
    pdb_codec_release(&recorder->codec); /* A connection may now be idle for hours. */
    recorder->codec = (struct pdb_codec){0};
    return NULL;
}

struct pdb_error *pdb_recorder_flush(struct pdb_recorder *recorder)
{
    return transact(recorder, NULL);
}

struct pdb_error *pdb_recorder_finish(struct pdb_recorder *recorder, struct pdb_dump_end *end)
{
    return transact(recorder, end);
}

void pdb_recorder_release(struct pdb_recorder *recorder)
{
    drop_unflushed(recorder);
    pdb_codec_release(&recorder->codec);
}
