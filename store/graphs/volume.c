#include "store/graphs/volume.h"

#include <inttypes.h>

#include "store/codec/pack.h"
#include "store/db.h"

/* Each part and number is packed as its difference from the one before: ids that belong together lie close. */
void pdb_volume_pack_term(struct pdb_out *out, const struct pdb_term *term)
{
    pdb_pack_uint(out, term->kind);
    pdb_pack_uint(out, term->part_count);
    for (size_t i = 0; i < term->part_count; i++)
        pdb_pack_int(out, (int64_t)term->parts[i] - (i ? term->parts[i - 1] : 0));
    pdb_pack_uint(out, term->number_count);
    for (size_t i = 0; i < term->number_count; i++)
        pdb_pack_int(out, (int64_t)((uint64_t)term->numbers[i] - (uint64_t)(i ? term->numbers[i - 1] : 0)));
    pdb_pack_str(out, term->text);
}

static struct pdb_error *unpack_term(struct pdb_unpacker *in, struct pdb_volume *volume)
{
    struct pdb_term term = {.kind = (enum pdb_term_kind)pdb_unpack_below(in, PDB_TERM_KIND_COUNT)};
    term.part_count = (uint32_t)pdb_unpack_count(in);
    PDB_TRY(PDB_VEC_RESERVE(&volume->arena, &volume->parts, term.part_count));
    for (pdb_id i = 0, part = 0; i < term.part_count; i++)
        volume->parts.items[i] = part += (pdb_id)pdb_unpack_int(in);
    term.number_count = (uint32_t)pdb_unpack_count(in);
    PDB_TRY(PDB_VEC_RESERVE(&volume->arena, &volume->numbers, term.number_count));
    for (uint64_t i = 0, number = 0; i < term.number_count; i++)
        volume->numbers.items[i] = (int64_t)(number += (uint64_t)pdb_unpack_int(in));
    term.text = pdb_unpack_str(in);
    term.parts = volume->parts.items;
    term.numbers = volume->numbers.items;
    return pdb_terms_append(&volume->terms, &term);
}

struct pdb_error *pdb_volume_unpack(struct pdb_volume *volume, struct pdb_str content)
{
    struct pdb_unpacker in = pdb_unpacker_of(content);
    do
        PDB_TRY(unpack_term(&in, volume));
    while (pdb_cursor_left(&in.cursor));
    return pdb_unpack_finish(in);
}

static struct pdb_error *load_next_block(struct pdb_store *store, struct pdb_volume *volume)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    struct pdb_block_place place = {volume->number, (int64_t)volume->terms.all.len};
    struct pdb_str content;
    PDB_TRY(pdb_db_query_row(pdb_store_db(store), PDB_SQL_DUMP_TERMS,
                             PDB_PARAMS(PDB_INT(volume->dump), PDB_INT(place.space), PDB_INT(place.key)), &rows));
    PDB_TRY(pdb_block_open(&volume->codec, place, pdb_rows_bytes(&rows, 0), &content));
    return pdb_volume_unpack(volume, content);
}

static struct pdb_error *load(struct pdb_store *store, struct pdb_term_address address, struct pdb_volume *volume)
{
    if (volume->dump != address.dump || volume->number != address.volume) {
        pdb_arena_release(&volume->arena);
        *volume = (struct pdb_volume){.codec = volume->codec, .dump = address.dump, .number = address.volume};
        PDB_TRY(pdb_terms_init(&volume->terms, &volume->arena));
    }
    while (volume->terms.all.len <= address.term)
        PDB_TRY(load_next_block(store, volume));
    if (pdb_term_at(&volume->terms, address.term)->kind != address.kind)
        return pdb_error_new(PDB_MALFORMED, "term %" PRIu32 " is no %s", address.term,
                             pdb_term_kind_name(address.kind));
    return NULL;
}

struct pdb_error *pdb_volume_load(struct pdb_store *store, struct pdb_term_address address, struct pdb_volume *volume)
{
    struct pdb_error *err = load(store, address, volume);
    if (!err)
        return NULL;
    volume->dump = 0; /* It may hold half a block. */
    if (pdb_error_code(err) == PDB_MALFORMED) {
        PDB_SCOPED(pdb_error_release) struct pdb_error *cause = err;
        err = pdb_error_new(PDB_CORRUPT, "stored data is damaged: %s", pdb_error_message(cause));
    }
    return pdb_error_wrap(err, "dump %" PRId64, address.dump);
}

void pdb_volume_release(struct pdb_volume *volume)
{
    pdb_codec_release(&volume->codec);
    pdb_arena_release(&volume->arena);
}
