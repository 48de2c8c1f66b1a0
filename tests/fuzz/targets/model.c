/* What must hold for anything that a parser accepts. */
#include "schema/graph.h"
#include "schema/import.h"
#include "schema/term_text.h"
#include "store/codec/header.h"
#include "store/codec/samples.h"
#include "tests/fuzz/targets/targets.h"

static void check_ids(const struct pdb_profile *profile)
{
    const struct pdb_catalog *catalog = &profile->catalog;
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        REQUIRE(profile->samples.keys.items[i].scope < catalog->scopes.len);
        REQUIRE(profile->samples.keys.items[i].label_set < catalog->label_sets.len);
    }
    for (size_t i = 1; i < catalog->scopes.len; i++) {
        const struct pdb_scope *scope = &catalog->scopes.items[i];
        REQUIRE(scope->parent < i && scope->location < catalog->locations.len);
    }
    for (size_t i = 1; i < catalog->locations.len; i++) {
        const struct pdb_location *location = &catalog->locations.items[i];
        REQUIRE(location->mapping < catalog->mappings.len);
        for (size_t j = 0; j < location->line_count; j++)
            REQUIRE(location->lines[j].function < catalog->functions.len);
    }
}

static void check_stored_header(struct pdb_arena *arena, const struct pdb_header *header)
{
    struct pdb_str packed, again;
    struct pdb_header unpacked;
    REQUIRE_OK(pdb_header_pack(arena, header, &packed));
    REQUIRE_OK(pdb_header_unpack(arena, packed, &unpacked));
    REQUIRE_OK(pdb_header_pack(arena, &unpacked, &again));
    REQUIRE(pdb_str_equal(packed, again));
}

static void check_stored_samples(struct pdb_arena *arena, const struct pdb_profile *profile)
{
    struct pdb_catalog space;
    struct pdb_import import;
    struct pdb_sample *keys;
    REQUIRE_OK(pdb_catalog_init(&space, arena));
    REQUIRE_OK(pdb_import_init(&import, arena, &profile->catalog, &space));
    REQUIRE_OK(PDB_COPY(arena, profile->samples.keys.items, profile->samples.keys.len, &keys));
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        REQUIRE_OK(pdb_import_sample(&import, &keys[i]));

    struct pdb_samples stored, unpacked = {0};
    struct pdb_str packed;
    struct pdb_block_columns all = {.stored = profile->samples.width, .count = profile->samples.width};
    REQUIRE_OK(pdb_samples_normalize(arena, &profile->samples, keys, &stored));
    REQUIRE_OK(pdb_samples_pack(arena, &stored, &packed));
    REQUIRE_OK(pdb_samples_unpack(arena, packed, &space, all, &unpacked));
    REQUIRE(unpacked.values.len == stored.values.len);
    for (size_t i = 0; i < stored.values.len; i++)
        REQUIRE(unpacked.values.items[i] == stored.values.items[i]);
    REQUIRE_OK(pdb_totals_pack(arena, &stored, &packed));
}

void pdb_fuzz_check_profile(const struct pdb_profile *profile)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    REQUIRE(profile->header.metrics.len > 0 && profile->samples.width == profile->header.metrics.len);
    check_ids(profile);
    check_stored_header(&arena, &profile->header);
    check_stored_samples(&arena, profile);
}

void pdb_fuzz_use_terms(const struct pdb_terms *terms, size_t first)
{
    for (size_t id = first; id < terms->all.len; id++) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
        const struct pdb_term *term = pdb_term_at(terms, (pdb_id)id);
        struct pdb_out out = {.arena = &arena};
        struct pdb_ir_graph graph;
        if (term->kind == PDB_TERM_NODE)
            pdb_term_write_label(&out, terms, term);
        else if (term->kind == PDB_TERM_PHASE)
            pdb_term_write_title(&out, terms, term);
        else if (term->kind == PDB_TERM_GRAPH)
            pdb_error_free(pdb_ir_graph_open(&arena, terms, (pdb_id)id, &graph));
        for (size_t i = 0; term->kind == PDB_TERM_PROPERTIES && i < term->part_count; i++)
            pdb_term_write(&out, terms, pdb_term_part(terms, term, i), PDB_DETAIL_LONG);
        REQUIRE_OK(pdb_out_flush(&out));
    }
}
