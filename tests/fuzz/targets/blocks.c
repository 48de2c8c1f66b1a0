/* The content of stored blocks, as if its checksum had passed.
 *
 * An input is a change to a sound block that the packers make, so seeds outlast a change of the layout. It is a byte
 * for the kind of block, two for an offset, one for how many bytes to remove there, and then the bytes to insert. */
#include "store/codec/chunks.h"
#include "store/codec/header.h"
#include "store/codec/samples.h"
#include "store/graphs/volume.h"
#include "store/ingest/format.h"
#include "store/rollup/rollup.h"
#include "tests/fuzz/targets/targets.h"

struct trial {
    struct pdb_arena *arena;
    struct pdb_profile *example;
    uint64_t offset, removed;
    struct pdb_str inserted;
};

static struct pdb_str change(const struct trial *trial, struct pdb_str block)
{
    const struct pdb_str pieces[] = {pdb_str_slice(block, 0, trial->offset), trial->inserted,
                                     pdb_str_slice(block, trial->offset + trial->removed, block.len)};
    REQUIRE_OK(pdb_str_join(trial->arena, pieces, PDB_COUNT_OF(pieces), PDB_STR(""), &block));
    REQUIRE_OK(PDB_COPY(trial->arena, block.data, block.len, &block.data)); /* Without the NUL after it. */
    return block;
}

static struct pdb_error *try_header(const struct trial *trial)
{
    struct pdb_str block;
    struct pdb_header header;
    REQUIRE_OK(pdb_header_pack(trial->arena, &trial->example->header, &block));
    return pdb_header_unpack(trial->arena, change(trial, block), &header);
}

static struct pdb_error *try_samples(const struct trial *trial)
{
    struct pdb_profile *example = trial->example;
    struct pdb_block_columns all = {.stored = example->samples.width, .count = example->samples.width};
    struct pdb_samples samples;
    struct pdb_str block;
    REQUIRE_OK(pdb_samples_normalize(trial->arena, &example->samples, example->samples.keys.items, &samples));
    REQUIRE_OK(pdb_samples_pack(trial->arena, &samples, &block));
    PDB_TRY(pdb_samples_unpack(trial->arena, change(trial, block), &example->catalog, all, &samples));
    for (size_t i = 0; i < samples.keys.len; i++)
        REQUIRE(samples.keys.items[i].scope < example->catalog.scopes.len &&
                samples.keys.items[i].label_set < example->catalog.label_sets.len);
    return NULL;
}

static struct pdb_error *try_totals(const struct trial *trial)
{
    struct pdb_str block;
    pdb_sum *totals;
    REQUIRE_OK(pdb_totals_pack(trial->arena, &trial->example->samples, &block));
    return pdb_totals_unpack(trial->arena, change(trial, block), trial->example->samples.width, &totals);
}

static struct pdb_error *try_summaries(const struct trial *trial)
{
    static const pdb_id scopes[] = {0, 1};
    struct pdb_summary_value values[] = {{0, 1.5}, {1, 2}};
    struct pdb_summary summary = {.name = PDB_STR("max"), .combine = PDB_STR("$1"), .values = {values, 2, 2}};
    pdb_summaries summaries = {&summary, 1, 1};
    struct pdb_str block;
    REQUIRE_OK(pdb_summaries_pack(trial->arena, &summaries, scopes, &block));
    return pdb_summaries_unpack(trial->arena, change(trial, block), PDB_COUNT_OF(scopes), &summaries);
}

static struct pdb_error *try_facts(const struct trial *trial)
{
    struct pdb_part rollup = {.profiles = 20, .omitted_labels = trial->example->header.label_keys};
    struct pdb_str block;
    REQUIRE_OK(pdb_rollup_pack_facts(trial->arena, &rollup, &block));
    return pdb_rollup_unpack_facts(trial->arena, change(trial, block), &(struct pdb_part){0});
}

static struct pdb_error *try_chunk(const struct trial *trial, const struct pdb_chunk_format *format, size_t length)
{
    struct pdb_catalog *catalog = &trial->example->catalog;
    struct pdb_out out = {.arena = trial->arena};
    struct pdb_str block;
    format->pack(&out, catalog, 1, length - 1);
    REQUIRE_OK(pdb_out_take(&out, &block));
    struct pdb_unpacker in = pdb_unpacker_of(change(trial, block));
    PDB_TRY(format->unpack(&in, catalog, 1, length - 1));
    PDB_TRY(pdb_unpack_finish(in));
    pdb_catalog_forget_indexes(catalog);
    pdb_fuzz_check_profile(trial->example);
    return NULL;
}

static struct pdb_error *try_locations(const struct trial *trial)
{
    return try_chunk(trial, &pdb_location_chunks, trial->example->catalog.locations.len);
}

static struct pdb_error *try_scopes(const struct trial *trial)
{
    return try_chunk(trial, &pdb_scope_chunks, trial->example->catalog.scopes.len);
}

static struct pdb_error *try_label_sets(const struct trial *trial)
{
    return try_chunk(trial, &pdb_label_set_chunks, trial->example->catalog.label_sets.len);
}

/* A term of each kind that reports walk, from a string up to a phase. */
static void pack_terms(struct pdb_out *out)
{
#define PARTS(...) .parts = (const pdb_id[]){__VA_ARGS__}, .part_count = PDB_COUNT_OF(((pdb_id[]){__VA_ARGS__}))
#define NUMBERS(...) .numbers = (const int64_t[]){__VA_ARGS__}, .number_count = PDB_COUNT_OF(((int64_t[]){__VA_ARGS__}))
    const struct pdb_term terms[] = {
        [1] = {PDB_TERM_STRING, .text = PDB_STR("{p#a} {i#a} %s")},
        [2] = {PDB_TERM_STRING, .text = PDB_STR("a")},
        [3] = {PDB_TERM_CLASS, NUMBERS(1), PARTS(2), .text = PDB_STR("p.A")},
        [4] = {PDB_TERM_ENUM, NUMBERS(0), PARTS(3, 2)},
        [5] = {PDB_TERM_SIGNATURE, PARTS(2, 2)},
        [6] = {PDB_TERM_METHOD, NUMBERS(1), PARTS(3, 2, 5)},
        [7] = {PDB_TERM_POSITION, NUMBERS(4), PARTS(6, 0)},
        [8] = {PDB_TERM_PORT, NUMBERS(1, 1), PARTS(2, 4)},
        [9] = {PDB_TERM_NODE_CLASS, PARTS(3, 1, 8)},
        [10] = {PDB_TERM_PROPERTIES, PARTS(2, 7, 1, 4)},
        [11] = {PDB_TERM_NODE, NUMBERS(5, 0, 1, 5), PARTS(9, 10)},
        [12] = {PDB_TERM_BLOCK, NUMBERS(0, 1, 5, 0)},
        [13] = {PDB_TERM_NODES, PARTS(11)},
        [14] = {PDB_TERM_BLOCKS, PARTS(12)},
        [15] = {PDB_TERM_GRAPH, PARTS(10, 13, 14)},
        [16] = {PDB_TERM_ARGUMENTS, PARTS(6)},
        [17] = {PDB_TERM_PHASE, NUMBERS(0), PARTS(1, 16, 15)},
    };
    for (size_t id = 1; id < PDB_COUNT_OF(terms); id++)
        pdb_volume_pack_term(out, &terms[id]);
}

static struct pdb_error *try_terms(const struct trial *trial)
{
    PDB_SCOPED(pdb_volume_release) struct pdb_volume volume = {0};
    struct pdb_out out = {.arena = trial->arena};
    struct pdb_str block;
    pack_terms(&out);
    REQUIRE_OK(pdb_out_take(&out, &block));
    REQUIRE_OK(pdb_terms_init(&volume.terms, trial->arena));
    PDB_TRY(pdb_volume_unpack(&volume, change(trial, block)));
    pdb_fuzz_use_terms(&volume.terms, 0);
    return NULL;
}

static struct pdb_profile *make_example(struct pdb_arena *arena)
{
    struct pdb_reading reading = {.arena = arena};
    reading.input.file.bytes = PDB_STR("a 1 1.0: 6 cycles:\n\t10 f (/a)\n\t20 main (/a)\n\n"
                                       "b 2 2.0: 400 cycles:\n\t30 g (/b)\n\t20 main (/a)\n");
    REQUIRE_OK(pdb_read(&reading));
    return reading.profile;
}

struct pdb_error *pdb_fuzz_block(struct pdb_arena *arena, struct pdb_str input)
{
    static struct pdb_error *(*const kinds[])(const struct trial *) = {
        try_header,    try_samples, try_totals,     try_summaries, try_facts,
        try_locations, try_scopes,  try_label_sets, try_terms,
    };
    struct pdb_cursor cursor = {.bytes = input};
    struct trial trial = {.arena = arena, .example = make_example(arena)};
    uint64_t kind;
    PDB_TRY(pdb_cursor_big_endian(&cursor, 1, &kind));
    PDB_TRY(pdb_cursor_big_endian(&cursor, 2, &trial.offset));
    PDB_TRY(pdb_cursor_big_endian(&cursor, 1, &trial.removed));
    trial.inserted = pdb_str_slice(input, cursor.offset, input.len);
    return kinds[kind % PDB_COUNT_OF(kinds)](&trial);
}
