/* usage: generate grown|year FOLDER COUNT RECORDED...
 * Writes COUNT gzipped pprof files whose samples are drawn from recorded CPU profiles of one build. The same arguments
 * give the same files.
 *
 * grown  FOLDER/host-H/N.pb.gz: one build on ten hosts, ten seconds apart, by the rules of grow-fleet.
 * year   FOLDER/SERVICE/VERSION/POD/N.pb.gz: half of them from "shop" and the rest from 19 other services, spread over
 *        a year. Every few days a build moves all addresses and lines, renames a few functions and replaces the pods,
 *        which also restart by themselves. New stacks arrive as fast as in the recorded profiles. */
#include <errno.h>
#include <libdeflate.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/interner.h"
#include "base/out.h"
#include "base/time.h"
#include "schema/import.h"
#include "store/ingest/format.h"

#define START ((int64_t)1790000000 * PDB_SECOND)
#define DAY (86400 * PDB_SECOND)
#define DURATION (10 * PDB_SECOND)

enum {
    MAX_DEPTH = 512,
    MAX_PODS = 10,
    OTHER_SERVICES = 19,
    INSTRUCTIONS = 32, /* The places near a recorded one at which a sample may stop instead. */
    RENAME_PERCENT = 1,
};

/** Location ids, leaf first. */
struct stack {
    const pdb_id *items;
    size_t len;
};
typedef PDB_VEC(struct stack) stacks;

struct tick {
    struct stack stack;
    pdb_id label_set;
};

/** Every recorded tick. */
struct population {
    struct pdb_catalog catalog;
    PDB_VEC(struct tick) ticks;
    stacks *callees; /* By location: what ran below it, in each tick that has it. */
    size_t ticks_per_profile;
    int64_t period;
};

struct build {
    unsigned number;   /* 0 is the recorded one. */
    unsigned *renames; /* By function: how often it has been renamed. */
};

struct generator {
    struct population population;
    uint64_t random;
    unsigned splice_percent; /* Of ticks, which take their callees from another. */
    unsigned move_percent;   /* Of ticks, which stop at another instruction. */
    struct build build;
    struct libdeflate_compressor *compressor;
};

/** Numbers things in order of first use, from 1. */
struct numbering {
    pdb_id *numbers;
    pdb_ids used;
};

/** One file in the making. */
struct draft {
    struct generator *generator;
    struct pdb_arena *arena;
    struct numbering places, functions; /* A place is location * INSTRUCTIONS + instruction. */
    struct pdb_str_interner strings, sample_keys;
    PDB_VEC(uint64_t) counts; /* By sample. */
    struct pdb_out file, message, inner;
};

/* A generator has no use for half a set of files. */
static void must(struct pdb_error *err)
{
    if (err) {
        fprintf(stderr, "generate: %s\n", pdb_error_message(err));
        exit(1);
    }
}

/* SplitMix64. */
static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static size_t random_below(struct generator *generator, size_t limit)
{
    return (size_t)((unsigned __int128)scramble(generator->random += 0x9e3779b97f4a7c15U) * limit >> 64);
}

static void add_recorded(struct pdb_arena *arena, const char *path, struct population *population)
{
    struct pdb_reading reading = {.arena = arena};
    struct pdb_import import;
    must(pdb_file_read(arena, path, PDB_MAX_INPUT_SIZE, &reading.input.file));
    must(pdb_read(&reading));
    must(pdb_import_init(&import, arena, &reading.profile->catalog, &population->catalog));
    population->period = reading.profile->header.period;

    const struct pdb_samples *samples = &reading.profile->samples;
    for (size_t i = 0; i < samples->keys.len; i++) {
        struct pdb_sample key = samples->keys.items[i];
        pdb_ids stack = {0};
        must(pdb_import_sample(&import, &key));
        for (pdb_id at = key.scope; at && stack.len < MAX_DEPTH; at = population->catalog.scopes.items[at].parent)
            must(PDB_VEC_PUSH(arena, &stack, population->catalog.scopes.items[at].location));
        for (pdb_sum count = pdb_samples_row(samples, i)[0]; count > 0 && stack.len; count--)
            must(PDB_VEC_PUSH(arena, &population->ticks, (struct tick){{stack.items, stack.len}, key.label_set}));
    }
}

static void read_population(struct pdb_arena *arena, char **paths, size_t count, struct population *out)
{
    must(pdb_catalog_init(&out->catalog, arena));
    for (size_t i = 0; i < count; i++)
        add_recorded(arena, paths[i], out);
    out->ticks_per_profile = out->ticks.len / count;
    must(PDB_NEW(arena, out->catalog.locations.len, &out->callees));
    for (const struct tick *tick = out->ticks.items; tick < out->ticks.items + out->ticks.len; tick++)
        for (size_t depth = 0; depth < tick->stack.len; depth++)
            must(
                PDB_VEC_PUSH(arena, &out->callees[tick->stack.items[depth]], (struct stack){tick->stack.items, depth}));
}

static pdb_id number_of(struct draft *draft, struct numbering *numbering, pdb_id thing)
{
    if (!numbering->numbers[thing]) {
        must(PDB_VEC_PUSH(draft->arena, &numbering->used, thing));
        numbering->numbers[thing] = (pdb_id)numbering->used.len;
    }
    return numbering->numbers[thing];
}

static pdb_id string_of(struct draft *draft, struct pdb_str text)
{
    pdb_id id;
    must(pdb_intern_str(draft->arena, &draft->strings, text, &id));
    return id;
}

static void put_number(struct pdb_out *out, size_t field, uint64_t value)
{
    if (value) {
        pdb_out_varint(out, field << 3);
        pdb_out_varint(out, value);
    }
}

/* As the fields 1, 2, 3... */
#define PUT_NUMBERS(out, ...) \
    put_numbers((out), (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
static void put_numbers(struct pdb_out *out, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_number(out, i + 1, values[i]);
}

static void put_bytes(struct pdb_out *out, size_t field, struct pdb_str bytes)
{
    pdb_out_varint(out, field << 3 | 2);
    pdb_out_varint(out, bytes.len);
    pdb_out_str(out, bytes);
}

/* Leaves `content` empty. */
static void put_nested(struct pdb_out *out, size_t field, struct pdb_out *content)
{
    struct pdb_str bytes;
    must(pdb_out_borrow(content, &bytes));
    put_bytes(out, field, bytes);
}

static void put_drawn_stack(struct draft *draft, struct stack stack)
{
    struct generator *generator = draft->generator;
    struct stack callees = {0};
    if (random_below(generator, 100) < generator->splice_percent) {
        size_t joint = random_below(generator, stack.len);
        const stacks *choices = &generator->population.callees[stack.items[joint]];
        callees = choices->items[random_below(generator, choices->len)];
        stack = (struct stack){stack.items + joint, stack.len - joint};
    }
    bool moves = random_below(generator, 100) < generator->move_percent;
    pdb_id instruction = moves ? (pdb_id)random_below(generator, INSTRUCTIONS) : 0;
    for (size_t i = 0; i < callees.len + stack.len; i++, instruction = 0) {
        pdb_id location = i < callees.len ? callees.items[i] : stack.items[i - callees.len];
        pdb_out_varint(&draft->inner, number_of(draft, &draft->places, location * INSTRUCTIONS + instruction));
    }
    put_nested(&draft->message, 1, &draft->inner);
}

static void draw_tick(struct draft *draft)
{
    const struct population *population = &draft->generator->population;
    struct tick tick = population->ticks.items[random_below(draft->generator, population->ticks.len)];
    struct pdb_labels labels = population->catalog.label_sets.items[tick.label_set];
    put_drawn_stack(draft, tick.stack);
    for (size_t i = 0; i < labels.len; i++) {
        pdb_id key = string_of(draft, labels.items[i].key);
        PUT_NUMBERS(&draft->inner, key, string_of(draft, labels.items[i].text));
        put_nested(&draft->message, 3, &draft->inner);
    }

    struct pdb_str fields;
    pdb_id sample;
    must(pdb_out_borrow(&draft->message, &fields));
    must(pdb_str_copy(draft->arena, fields, &fields));
    must(pdb_intern_str(draft->arena, &draft->sample_keys, fields, &sample));
    must(PDB_VEC_RESIZE(draft->arena, &draft->counts, draft->sample_keys.keys.len));
    draft->counts.items[sample]++;
}

static void put_samples(struct draft *draft)
{
    const struct population *population = &draft->generator->population;
    for (size_t i = 0; i < population->ticks_per_profile; i++)
        draw_tick(draft);
    for (size_t i = 0; i < draft->counts.len; i++) {
        pdb_out_str(&draft->message, draft->sample_keys.keys.items[i]);
        pdb_out_varint(&draft->inner, draft->counts.items[i]);
        pdb_out_varint(&draft->inner, draft->counts.items[i] * (uint64_t)population->period);
        put_nested(&draft->message, 2, &draft->inner);
        put_nested(&draft->file, 2, &draft->message);
    }
}

static bool is_own_code(const struct pdb_function *function)
{
    return pdb_str_starts_with(function->name, PDB_STR("main."));
}

/* A service's own source changes with each build; that of its libraries does not. */
static uint64_t moved_line(const struct draft *draft, pdb_id function, int64_t line)
{
    const struct generator *generator = draft->generator;
    return (uint64_t)line +
           (is_own_code(&generator->population.catalog.functions.items[function]) ? generator->build.number : 0);
}

static void put_locations(struct draft *draft)
{
    const struct pdb_catalog *catalog = &draft->generator->population.catalog;
    uint64_t shift = 32 * (uint64_t)draft->generator->build.number;
    for (size_t i = 0; i < draft->places.used.len; i++) {
        pdb_id place = draft->places.used.items[i];
        const struct pdb_location *location = &catalog->locations.items[place / INSTRUCTIONS];
        PUT_NUMBERS(&draft->message, i + 1, 1, pdb_location_address(catalog, location) + shift + place % INSTRUCTIONS);
        for (const struct pdb_line *line = location->lines; line < location->lines + location->line_count; line++) {
            PUT_NUMBERS(&draft->inner, number_of(draft, &draft->functions, line->function),
                        moved_line(draft, line->function, line->line));
            put_nested(&draft->message, 4, &draft->inner);
        }
        put_nested(&draft->file, 4, &draft->message);
    }
}

static void put_functions(struct draft *draft)
{
    for (size_t i = 0; i < draft->functions.used.len; i++) {
        pdb_id id = draft->functions.used.items[i];
        struct pdb_function function = draft->generator->population.catalog.functions.items[id];
        unsigned renames = draft->generator->build.renames[id];
        if (renames)
            must(pdb_str_format(draft->arena, &function.name, "%.*sV%u", (int)function.name.len, function.name.data,
                                renames + 1));
        pdb_id name = string_of(draft, function.name);
        PUT_NUMBERS(&draft->message, i + 1, name, name, string_of(draft, function.file),
                    moved_line(draft, id, function.start_line));
        put_nested(&draft->file, 5, &draft->message);
    }
}

static void put_value_type(struct draft *draft, size_t field, const char *type, const char *unit)
{
    pdb_id first = string_of(draft, pdb_str_of(type));
    PUT_NUMBERS(&draft->message, first, string_of(draft, pdb_str_of(unit)));
    put_nested(&draft->file, field, &draft->message);
}

static void put_header(struct draft *draft, int64_t time)
{
    const struct generator *generator = draft->generator;
    put_value_type(draft, 1, "samples", "count");
    put_value_type(draft, 1, "cpu", "nanoseconds");
    put_value_type(draft, 11, "cpu", "nanoseconds");
    put_number(&draft->file, 9, (uint64_t)time);
    put_number(&draft->file, 10, DURATION);
    put_number(&draft->file, 12, (uint64_t)generator->population.period);

    struct pdb_mapping mapping = generator->population.catalog.mappings.items[1];
    if (generator->build.number)
        must(pdb_str_format(draft->arena, &mapping.build_id, "%016llx",
                            (unsigned long long)scramble(generator->build.number)));
    pdb_id file = string_of(draft, mapping.file);
    PUT_NUMBERS(&draft->message, 1, mapping.start, mapping.limit, mapping.file_offset, file,
                string_of(draft, mapping.build_id), true);
    put_nested(&draft->file, 3, &draft->message);
}

/* Makes the folders on the way to it. */
static FILE *create_file(char *path)
{
    FILE *file = fopen(path, "wb");
    if (file || errno != ENOENT)
        return file;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return fopen(path, "wb");
}

static void save(struct draft *draft, char *path)
{
    struct pdb_str plain;
    char *packed;
    must(pdb_out_take(&draft->file, &plain));
    size_t size = libdeflate_gzip_compress_bound(draft->generator->compressor, plain.len);
    must(pdb_arena_alloc_raw(draft->arena, size, 1, &packed));
    size = libdeflate_gzip_compress(draft->generator->compressor, plain.data, plain.len, packed, size);
    FILE *file = create_file(path);
    if (!file || fwrite(packed, 1, size, file) != size || fclose(file) != 0)
        must(pdb_error_new(PDB_IO, "%s: %s", path, strerror(errno)));
}

static void write_profile(struct generator *generator, int64_t time, char *path)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    const struct pdb_catalog *catalog = &generator->population.catalog;
    struct pdb_out out = {.arena = &arena};
    struct draft draft = {.generator = generator, .arena = &arena, .file = out, .message = out, .inner = out};
    must(PDB_NEW(&arena, catalog->locations.len * INSTRUCTIONS, &draft.places.numbers));
    must(PDB_NEW(&arena, catalog->functions.len, &draft.functions.numbers));
    string_of(&draft, PDB_STR(""));
    put_header(&draft, time);
    put_samples(&draft);
    put_locations(&draft);
    put_functions(&draft);
    for (size_t i = 0; i < draft.strings.keys.len; i++)
        put_bytes(&draft.file, 6, draft.strings.keys.items[i]);
    save(&draft, path);
}

static void write_grown(struct generator *generator, const char *folder, size_t count)
{
    char path[4096];
    generator->splice_percent = 10;
    for (size_t i = 0; i < count; i++) {
        snprintf(path, sizeof path, "%s/host-%03zu/%06zu.pb.gz", folder, i % MAX_PODS, i / MAX_PODS);
        write_profile(generator, START + (int64_t)(i / MAX_PODS) * DURATION, path);
    }
}

static void next_build(struct generator *generator)
{
    const struct pdb_catalog *catalog = &generator->population.catalog;
    generator->build.number++;
    for (size_t id = 1; id < catalog->functions.len; id++)
        if (is_own_code(&catalog->functions.items[id]) && random_below(generator, 100) < RENAME_PERCENT)
            generator->build.renames[id]++;
}

/* Its pods are profiled in turn. A build lasts two to four days, and a pod restarts once in five days. */
static void write_service(struct generator *generator, const char *folder, const char *name, size_t count,
                          size_t replicas)
{
    char path[4096];
    size_t pods[MAX_PODS] = {0}, pod_count = 0;
    int64_t next_release = START, interval = 365 * DAY / (int64_t)PDB_MAX(count, 1);
    generator->build.number = 0;
    memset(generator->build.renames, 0, generator->population.catalog.functions.len * sizeof(unsigned));
    for (size_t i = 0; i < count; i++) {
        int64_t time = START + (int64_t)i * interval;
        size_t *pod = &pods[i % replicas];
        if (time >= next_release) {
            next_build(generator);
            next_release = time + 2 * DAY + (int64_t)random_below(generator, 2 * DAY);
            memset(pods, 0, sizeof pods);
        }
        if (!*pod || random_below(generator, 5 * DAY) < replicas * (size_t)interval)
            *pod = ++pod_count;
        snprintf(path, sizeof path, "%s/%s/v%03u/pod-%04zu/%06zu.pb.gz", folder, name, generator->build.number, *pod,
                 i);
        write_profile(generator, time, path);
    }
}

static void write_year(struct generator *generator, const char *folder, size_t count)
{
    generator->splice_percent = 40;
    generator->move_percent = 40;
    size_t left = count - count / 2;
    write_service(generator, folder, "shop", count / 2, 4);
    for (size_t i = 0; i < OTHER_SERVICES; i++) {
        char name[32];
        size_t share = left / (OTHER_SERVICES - i);
        snprintf(name, sizeof name, "service-%02zu", i + 1);
        write_service(generator, folder, name, share, 2);
        left -= share;
    }
}

int main(int argc, char **argv)
{
    enum { FIRST_RECORDED = 4, GZIP_LEVEL = 1 };
    if (argc <= FIRST_RECORDED || (strcmp(argv[1], "grown") != 0 && strcmp(argv[1], "year") != 0)) {
        fputs("usage: generate grown|year FOLDER COUNT RECORDED...\n", stderr);
        return 2;
    }
    mallopt(M_TOP_PAD, 16 << 20); /* Each file reuses the memory of the one before. */
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct generator generator = {.random = 1, .compressor = libdeflate_alloc_compressor(GZIP_LEVEL)};
    must(generator.compressor ? NULL : pdb_error_no_memory());
    read_population(&arena, argv + FIRST_RECORDED, (size_t)argc - FIRST_RECORDED, &generator.population);
    must(PDB_NEW(&arena, generator.population.catalog.functions.len, &generator.build.renames));
    (strcmp(argv[1], "year") == 0 ? write_year : write_grown)(&generator, argv[2], strtoul(argv[3], NULL, 10));
    libdeflate_free_compressor(generator.compressor);
    return 0;
}
