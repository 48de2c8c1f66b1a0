#include "query/scopes/places.h"

#include <inttypes.h>

#include "query/compare/generated.h"

const char *const pdb_place_kinds[] = {"module", "file", "procedure", "call", "loop", "line", "block", "entry", NULL};

struct place_set {
    PDB_VEC(struct pdb_place) list;
    struct pdb_index index;
};

struct builder {
    struct pdb_arena *arena, *scratch;
    const struct pdb_catalog *catalog;
    const struct pdb_node_options *options;
    struct pdb_places *places;
    bool has_base;
    struct place_set found;
    PDB_VEC(uint8_t) runs;        /* By place. */
    struct pdb_place *procedures; /* By function, without a module. Its kind is 0 until it is first needed. */
};

static int compare_places(const struct pdb_place *a, const struct pdb_place *b)
{
    int order = pdb_str_compare(a->name, b->name);
    order = order ? order : pdb_str_compare(a->file, b->file);
    order = order ? order : PDB_COMPARE(a->line, b->line);
    order = order ? order : pdb_str_compare(a->module, b->module);
    order = order ? order : PDB_COMPARE(a->last_line, b->last_line);
    order = order ? order : PDB_COMPARE(a->kind, b->kind);
    return order ? order : PDB_COMPARE(a->is_anonymous, b->is_anonymous);
}

static struct pdb_error *intern_place(struct pdb_arena *arena, struct place_set *set, const struct pdb_place *place,
                                      pdb_id *out)
{
    uint64_t hash = pdb_hash_str(pdb_hash_str(pdb_hash_str(0, place->name), place->file), place->module);
    hash = pdb_hash_int(pdb_hash_int(hash, (uint64_t)place->line), (uint64_t)place->last_line);
    struct pdb_probe probe;
    PDB_TRY(pdb_index_probe(arena, &set->index, hash, &probe));
    while (pdb_probe_next(&probe, out))
        if (compare_places(&set->list.items[*out], place) == 0)
            return NULL;
    *out = (pdb_id)set->list.len;
    PDB_TRY(PDB_VEC_PUSH(arena, &set->list, *place));
    pdb_probe_insert(&probe, *out);
    return NULL;
}

static struct pdb_error *add_step(struct builder *builder, struct pdb_place place, struct pdb_place_step step,
                                  uint8_t runs)
{
    PDB_TRY(intern_place(builder->scratch, &builder->found, &place, &step.place));
    PDB_TRY(PDB_VEC_RESIZE(builder->scratch, &builder->runs, builder->found.list.len));
    builder->runs.items[step.place] |= runs;
    return PDB_VEC_PUSH(builder->arena, &builder->places->steps, step);
}

bool pdb_places_are_coarse(const struct pdb_node_options *options)
{
    enum pdb_granularity by = options->granularity;
    return by == PDB_BY_CLASSES || by == PDB_BY_PACKAGES || by == PDB_BY_FILES;
}

static struct pdb_error *name_procedure(struct builder *builder, const struct pdb_function *function,
                                        struct pdb_place *place)
{
    const struct pdb_node_options *options = builder->options;
    *place = (struct pdb_place){.kind = PDB_PLACE_PROCEDURE};
    if (options->granularity == PDB_BY_FILES)
        return pdb_node_trim_path(builder->arena, options, function->file, &place->name);
    PDB_TRY(pdb_node_name(builder->arena, options->granularity, function, &place->name));
    if (builder->has_base)
        PDB_TRY(pdb_name_without_generated_tail(builder->arena, place->name, &place->name));
    if (pdb_places_are_coarse(options))
        return NULL;
    place->line = PDB_MAX(function->start_line, 0);
    return pdb_node_trim_path(builder->arena, options, function->file, &place->file);
}

static struct pdb_error *find_procedure(struct builder *builder, const struct pdb_location *location, pdb_id function,
                                        struct pdb_place *out)
{
    struct pdb_place *known = &builder->procedures[function];
    if (known->kind != PDB_PLACE_PROCEDURE)
        PDB_TRY(name_procedure(builder, &builder->catalog->functions.items[function], known));
    *out = *known;
    out->module = builder->catalog->mappings.items[location->mapping].file;
    if (out->name.len)
        return NULL;
    if (pdb_places_are_coarse(builder->options)) {
        out->name = PDB_STR("<unknown>");
        return NULL;
    }
    struct pdb_str module = pdb_str_base_name(out->module);
    uint64_t offset = location->offset + builder->catalog->mappings.items[location->mapping].file_offset;
    return pdb_str_format(builder->arena, &out->name, "%.*s%s0x%" PRIx64, PDB_STR_ARG(module), module.len ? "+" : "",
                          offset);
}

/** Each frame, from the outermost, is followed by its line if that is known. */
static struct pdb_error *add_frames(struct builder *builder, const struct pdb_location *location, uint8_t runs)
{
    size_t count = PDB_MAX(location->line_count, 1);
    for (size_t i = count; i-- > 0;) {
        struct pdb_line line = location->line_count ? location->lines[i] : (struct pdb_line){0};
        struct pdb_place procedure;
        PDB_TRY(find_procedure(builder, location, line.function, &procedure));
        PDB_TRY(add_step(builder, procedure,
                         (struct pdb_place_step){.is_inlined = i + 1 < count || location->is_inlined}, runs));
        struct pdb_place place = {PDB_PLACE_LINE, .file = procedure.file, .line = line.line};
        if (line.line > 0 && !pdb_places_are_coarse(builder->options))
            PDB_TRY(add_step(builder, place, (struct pdb_place_step){0}, runs));
    }
    return NULL;
}

static struct pdb_error *add_location(struct builder *builder, const struct pdb_location *location, uint8_t runs)
{
    if (location->kind == PDB_FRAME)
        return add_frames(builder, location, runs);
    struct pdb_line line = location->line_count ? location->lines[0] : (struct pdb_line){0};
    struct pdb_str name = builder->catalog->functions.items[line.function].name;
    if (location->kind == PDB_ENTRY)
        return add_step(builder, (struct pdb_place){PDB_PLACE_ENTRY, .name = name}, (struct pdb_place_step){0}, runs);
    if (pdb_places_are_coarse(builder->options))
        return NULL;

    struct pdb_place procedure;
    PDB_TRY(find_procedure(builder, location, line.function, &procedure));
    struct pdb_place place = {location->kind == PDB_LOOP ? PDB_PLACE_LOOP : PDB_PLACE_LINE, .file = procedure.file,
                              .line = line.line, .last_line = location->last_line};
    if (location->kind == PDB_BLOCK) {
        place.kind = PDB_PLACE_BLOCK;
        place.name = name;
        place.is_anonymous = location->is_inlined;
    }
    return add_step(builder, place, (struct pdb_place_step){.copy = (uint32_t)location->offset}, runs);
}

/** Two builds of a program may lie in different folders, and an edit moves the procedures below it. */
static struct pdb_place loosen(struct pdb_place place, bool ignores_start)
{
    place.module = pdb_str_base_name(place.module);
    place.file = pdb_str_base_name(place.file);
    if (ignores_start && place.kind == PDB_PLACE_PROCEDURE)
        place.line = place.last_line = 0;
    return place;
}

/** Points each place of the base alone at the one place of the new run alone that looks like it. */
static struct pdb_error *match_runs(struct builder *builder, bool ignores_start, pdb_id *targets)
{
    struct pair {
        pdb_id base, counterpart;
        size_t bases, counterparts;
    } * pairs;
    struct place_set likenesses = {0};
    uint8_t *runs = builder->runs.items;
    PDB_TRY(PDB_NEW(builder->scratch, builder->found.list.len, &pairs));
    for (pdb_id i = 0; i < builder->found.list.len; i++) {
        if (runs[i] != PDB_NEW_RUN && runs[i] != PDB_BASE_RUN)
            continue;
        struct pdb_place likeness = loosen(builder->found.list.items[i], ignores_start);
        pdb_id id;
        PDB_TRY(intern_place(builder->scratch, &likenesses, &likeness, &id));
        *(runs[i] == PDB_BASE_RUN ? &pairs[id].base : &pairs[id].counterpart) = i;
        ++*(runs[i] == PDB_BASE_RUN ? &pairs[id].bases : &pairs[id].counterparts);
    }
    for (const struct pair *pair = pairs; pair < pairs + likenesses.list.len; pair++) {
        if (pair->bases == 1 && pair->counterparts == 1) {
            targets[pair->base] = pair->counterpart;
            runs[pair->base] = runs[pair->counterpart] = PDB_NEW_RUN | PDB_BASE_RUN;
        }
    }
    return NULL;
}

static int compare_ids(const void *a, const void *b, void *places)
{
    const struct pdb_place *list = places;
    return compare_places(&list[*(const pdb_id *)a], &list[*(const pdb_id *)b]);
}

/** Gives the places their final ids, which do not depend on the order in which the profile was read. */
static struct pdb_error *renumber(struct builder *builder)
{
    struct pdb_places *places = builder->places;
    size_t count = builder->found.list.len;
    pdb_id *targets, *order, *ranks;
    PDB_TRY(PDB_NEW(builder->scratch, count, &targets));
    PDB_TRY(PDB_NEW(builder->scratch, count, &order));
    PDB_TRY(PDB_NEW(builder->scratch, count, &ranks));
    for (pdb_id i = 0; i < count; i++)
        targets[i] = order[i] = i;
    if (builder->has_base) {
        PDB_TRY(match_runs(builder, false, targets));
        PDB_TRY(match_runs(builder, true, targets));
    }
    PDB_SORT(order, count, compare_ids, builder->found.list.items);

    PDB_TRY(PDB_VEC_RESIZE(builder->arena, &places->list, PDB_FIRST_PLACE + count));
    places->list.items[PDB_OUTSIDE_PLACE] = (struct pdb_place){PDB_PLACE_ENTRY, .name = PDB_STR("<outside any frame>")};
    for (pdb_id i = 0; i < count; i++) {
        ranks[order[i]] = PDB_FIRST_PLACE + i;
        places->list.items[PDB_FIRST_PLACE + i] = builder->found.list.items[order[i]];
    }
    for (size_t i = 0; i < places->steps.len; i++)
        places->steps.items[i].place = ranks[targets[places->steps.items[i].place]];
    return NULL;
}

struct pdb_error *pdb_places_build(struct pdb_arena *arena, const struct pdb_catalog *catalog, const uint8_t *runs,
                                   const struct pdb_node_options *options, struct pdb_places *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    struct builder builder = {
        .arena = arena, .scratch = &scratch, .catalog = catalog, .options = options, .places = out};
    for (size_t i = 0; i < catalog->locations.len; i++)
        builder.has_base |= (runs[i] & PDB_BASE_RUN) != 0;
    *out = (struct pdb_places){0};
    PDB_TRY(PDB_NEW(&scratch, catalog->functions.len, &builder.procedures));
    PDB_TRY(PDB_NEW(arena, catalog->locations.len + 1, &out->first_steps));
    for (size_t i = 0; i < catalog->locations.len; i++) {
        if (runs[i])
            PDB_TRY(add_location(&builder, &catalog->locations.items[i], runs[i]));
        out->first_steps[i + 1] = out->steps.len;
    }
    return renumber(&builder);
}

void pdb_place_write_source(struct pdb_out *out, const struct pdb_place *place)
{
    pdb_out_str(out, place->file.len ? pdb_str_base_name(place->file) : PDB_STR("<unknown file>"));
    pdb_out_printf(out, ": %" PRId64, place->line);
    if (place->last_line)
        pdb_out_printf(out, "-%" PRId64, place->last_line);
}

void pdb_place_write_label(struct pdb_out *out, const struct pdb_place *place, bool is_inlined)
{
    if (is_inlined || place->kind == PDB_PLACE_BLOCK)
        pdb_out_text(out, "[I] ");
    if (place->name.len && !place->is_anonymous) {
        pdb_out_str(out, place->name);
        return;
    }
    if (place->kind != PDB_PLACE_LINE)
        pdb_out_text(out, place->kind == PDB_PLACE_LOOP ? "loop at " : "inlined from ");
    pdb_place_write_source(out, place);
}
