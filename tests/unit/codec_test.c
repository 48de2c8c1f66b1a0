/* Stored bytes: the documented layout, and what becomes of damaged ones. */
#include <endian.h>

#include "store/codec/block.h"
#include "store/codec/chunks.h"
#include "store/codec/header.h"
#include "store/codec/samples.h"
#include "tests/unit/store_support.h"

/* The example of docs/schema.md. */
static const char example[] = "\x03"
                              "\x00\x02\x02\x03"
                              "\x01\x01\x82\x01"
                              "\x01\x03\x02\x06\x04"
                              "\x0a\x00";

static struct pdb_catalog catalog_of_size(struct pdb_arena *arena, size_t size)
{
    struct pdb_catalog catalog;
    assert_ok(pdb_catalog_init(&catalog, arena));
    assert_ok(PDB_VEC_RESIZE(arena, &catalog.scopes, size));
    assert_ok(PDB_VEC_RESIZE(arena, &catalog.label_sets, 2));
    return catalog;
}

static void test_samples_are_packed_as_documented(void **state)
{
    struct pdb_sample keys[] = {{130, 1}, {5, 0}, {9, 0}, {2, 0}, {5, 0}, {9, 0}};
    pdb_sum values[] = {2, 20, 1, 10, 4, 40, 1, 10, 2, 20, -4, -40};
    struct pdb_samples samples = {{keys, 6, 6}, {values, 12, 12}, 2};
    struct pdb_samples normalized;
    struct pdb_str packed;
    assert_ok(pdb_samples_normalize(*state, &samples, keys, &normalized));
    assert_ok(pdb_samples_pack(*state, &normalized, &packed));
    assert_int_equal(packed.len, sizeof example - 1);
    assert_memory_equal(packed.data, example, packed.len);

    struct pdb_catalog catalog = catalog_of_size(*state, 131);
    struct pdb_samples cpu = {0};
    assert_ok(pdb_samples_unpack(*state, packed, &catalog, (struct pdb_block_columns){2, (size_t[]){1}, 1}, &cpu));
    assert_memory_equal(cpu.keys.items, ((struct pdb_sample[]){{2, 0}, {5, 0}, {130, 1}}), 3 * sizeof *keys);
    assert_memory_equal(cpu.values.items, ((pdb_sum[]){10, 30, 20}), 3 * sizeof *values);
    catalog.scopes.len = 130;
    assert_fails(pdb_samples_unpack(*state, packed, &catalog, (struct pdb_block_columns){2, NULL, 2}, &cpu),
                 PDB_CORRUPT, "malformed");
}

static void test_values_of_every_size_survive(void **state)
{
    struct pdb_catalog catalog = catalog_of_size(*state, 3);
    for (int bits = 0; bits < 127; bits++) {
        pdb_sum size = (pdb_sum)1 << bits;
        struct pdb_sample keys[] = {{1, 0}, {2, 0}};
        pdb_sum values[] = {size, size - 1, -size, 0, -size, 1 - size, -size - 1, 0};
        struct pdb_samples back = {0};
        struct pdb_str packed;
        assert_ok(pdb_samples_pack(*state, &(struct pdb_samples){{keys, 2, 2}, {values, 8, 8}, 4}, &packed));
        assert_ok(pdb_samples_unpack(*state, packed, &catalog, (struct pdb_block_columns){4, NULL, 4}, &back));
        assert_memory_equal(back.values.items, values, sizeof values);
    }
}

static void test_a_changed_cut_or_misplaced_block_is_refused(void **state)
{
    PDB_SCOPED(pdb_codec_release) struct pdb_codec codec = {0};
    struct pdb_block_place place = {3, 7};
    struct pdb_str block;
    struct pdb_str content;
    assert_ok(pdb_block_seal(&codec, place, PDB_STR("some content"), &block));
    assert_ok(pdb_str_copy(*state, block, &block));
    for (size_t bit = 0; bit < 8 * block.len; bit++) {
        ((uint8_t *)block.data)[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_fails(pdb_block_open(&codec, place, block, &content), PDB_CORRUPT, "checksum");
        ((uint8_t *)block.data)[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_fails(pdb_block_open(&codec, place, pdb_str_slice(block, 0, bit / 8), &content), PDB_CORRUPT,
                     "checksum");
    }
    assert_fails(pdb_block_open(&codec, (struct pdb_block_place){3, 8}, block, &content), PDB_CORRUPT, "checksum");
    assert_fails(pdb_block_open(&codec, (struct pdb_block_place){4, 7}, block, &content), PDB_CORRUPT, "checksum");
    assert_ok(pdb_block_open(&codec, place, block, &content));
    assert_str(content, "some content");
}

/* The first `size` bytes of a block, under a checksum that fits them. */
static struct pdb_str forge(struct pdb_block_place place, struct pdb_str block, size_t size)
{
    uint64_t checksum = htole64(pdb_checksum(place, pdb_str_slice(block, sizeof checksum, size)));
    memcpy((char *)block.data, &checksum, sizeof checksum);
    return pdb_str_slice(block, 0, size);
}

static void test_a_block_with_a_sound_checksum_is_still_checked(void **state)
{
    PDB_SCOPED(pdb_codec_release) struct pdb_codec codec = {0};
    struct pdb_block_place place = {3, 7};
    struct pdb_str block, content;
    assert_ok(pdb_block_seal(&codec, place, PDB_STR("some content"), &block));
    assert_ok(pdb_str_copy(*state, block, &block));
    assert_fails(pdb_block_open(&codec, place, forge(place, block, block.len - 1), &content), PDB_CORRUPT,
                 "does not decompress");
    assert_fails(pdb_block_open(&codec, place, forge(place, block, 10), &content), PDB_CORRUPT, "its size is wrong");
    assert_fails(pdb_block_seal(&codec, place, (struct pdb_str){"", 1 << 30}, &block), PDB_TOO_LARGE, "900 MiB");
}

/* Unpacks content, and asserts that whatever it accepts is safe to use. */
typedef struct pdb_error *unpacker(struct pdb_arena *arena, struct pdb_str content);

/* Damage under a checksum that fits: every cut is refused, and every changed byte is refused or harmless. */
static void sweep(unpacker *unpack, struct pdb_str content)
{
    static const uint8_t replacements[] = {0, 1, 2, 0x7f, 0x80, 0xff};
    for (size_t at = 0; at <= content.len; at++) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {.limit = 1 << 20};
        char *copy;
        assert_ok(PDB_COPY(&arena, content.data, at, &copy));
        assert_fails(unpack(&arena, (struct pdb_str){copy, at}), at < content.len ? PDB_CORRUPT : PDB_OK, "");
        assert_ok(PDB_COPY(&arena, content.data, content.len, &copy));
        for (size_t i = 0; at < content.len && i < sizeof replacements; i++) {
            copy[at] = (char)replacements[i];
            struct pdb_error *err = unpack(&arena, (struct pdb_str){copy, content.len});
            assert_fails(err, err ? PDB_CORRUPT : PDB_OK, "");
        }
    }
}

static struct pdb_error *unpack_samples(struct pdb_arena *arena, struct pdb_str content)
{
    struct pdb_catalog catalog = catalog_of_size(arena, 131);
    struct pdb_samples samples = {0};
    PDB_TRY(pdb_samples_unpack(arena, content, &catalog, (struct pdb_block_columns){2, NULL, 2}, &samples));
    for (size_t i = 0; i < samples.keys.len; i++)
        assert_true(samples.keys.items[i].scope < 131 && samples.keys.items[i].label_set < 2);
    return NULL;
}

static struct pdb_error *unpack_header(struct pdb_arena *arena, struct pdb_str content)
{
    struct pdb_header header;
    PDB_TRY(pdb_header_unpack(arena, content, &header));
    for (size_t i = 0; i < header.metrics.len; i++)
        assert_in_range(-header.metrics.items[i].exponent, 0, PDB_MAX_EXPONENT);
    return NULL;
}

/* Three locations, three scopes and a label set, one after the other. */
static struct pdb_error *unpack_chunks(struct pdb_arena *arena, struct pdb_str content)
{
    struct pdb_catalog catalog = catalog_of_size(arena, 1);
    struct pdb_unpacker in = pdb_unpacker_of(content);
    assert_ok(PDB_VEC_RESIZE(arena, &catalog.functions, 4));
    PDB_TRY(pdb_location_chunks.unpack(&in, &catalog, 1, 3));
    PDB_TRY(pdb_scope_chunks.unpack(&in, &catalog, 1, 3));
    PDB_TRY(pdb_label_set_chunks.unpack(&in, &catalog, 1, 1));
    PDB_TRY(pdb_unpack_finish(in));
    for (size_t id = 1; id <= 3; id++) {
        const struct pdb_location *location = &catalog.locations.items[id];
        assert_true(catalog.scopes.items[id].parent < id && catalog.scopes.items[id].location <= 3);
        assert_true(location->mapping == 0 && location->kind <= PDB_ENTRY);
        for (size_t i = 0; i < location->line_count; i++)
            assert_in_range(location->lines[i].function, 0, 3);
    }
    return NULL;
}

static void test_malformed_content_is_refused_or_harmless(void **state)
{
    struct pdb_profile *profile = pdb_test_profile(*state, 0);
    struct pdb_label label = {.key = PDB_STR("size"), .number = 300};
    pdb_test_add_sample(profile, 1, (struct pdb_labels){&label, 1}, 1);
    pdb_test_add_sample(profile, 2, (struct pdb_labels){0}, 1);
    assert_ok(PDB_VEC_PUSH(*state, &profile->header.roster, (struct pdb_labels){&label, 1}));
    assert_ok(pdb_profile_finish(profile));

    struct pdb_out out = {.arena = *state};
    struct pdb_str content;
    pdb_location_chunks.pack(&out, &profile->catalog, 1, 3);
    pdb_scope_chunks.pack(&out, &profile->catalog, 1, 3);
    pdb_label_set_chunks.pack(&out, &profile->catalog, 1, 1);
    assert_ok(pdb_out_take(&out, &content));
    sweep(unpack_chunks, content);
    assert_ok(pdb_header_pack(*state, &profile->header, &content));
    sweep(unpack_header, content);
    sweep(unpack_samples, (struct pdb_str){example, sizeof example - 1});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_a_block_with_a_sound_checksum_is_still_checked),
        arena_test(test_samples_are_packed_as_documented),
        arena_test(test_values_of_every_size_survive),
        arena_test(test_a_changed_cut_or_misplaced_block_is_refused),
        arena_test(test_malformed_content_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
