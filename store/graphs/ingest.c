#include "store/graphs/ingest.h"

#include <inttypes.h>
#include <time.h>

#include "base/time.h"
#include "store/graphs/recorder.h"
#include "store/ingest/bgv/reader.h"

enum { FLUSH_SIZE = 2 << 20, MAX_SERVICE_NAME = 200 };

struct ingest {
    struct pdb_arena arena;
    struct pdb_bgv_reader *reader;
    struct pdb_recorder recorder;
    const struct pdb_dump_feed *feed; /* NULL for a file. */
    bool is_described;
};

static void release_ingest(struct ingest *ingest)
{
    pdb_recorder_release(&ingest->recorder);
    pdb_arena_release(&ingest->arena);
}

/** Reads a date as Java prints it: "Sun Aug 08 16:21:05 PDT 2021". A zone whose name is ambiguous gives false. */
static bool parse_date(struct pdb_str text, int64_t *out)
{
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"UTC", 0}, {"GMT", 0},  {"BST", 1},  {"CET", 1},  {"CEST", 2}, {"EET", 2},  {"EEST", 3},
                 {"JST", 9}, {"EDT", -4}, {"EST", -5}, {"MDT", -6}, {"MST", -7}, {"PDT", -7}, {"PST", -8}};
    char date[40] = "";
    struct tm fields = {0};
    if (text.len == 0 || text.len >= sizeof date)
        return false;
    memcpy(date, text.data, text.len);
    struct pdb_str rest = pdb_str_trim(pdb_str_of(strptime(date, "%a %b %d %H:%M:%S", &fields))), zone;
    int64_t year;
    if (!pdb_str_split(&rest, ' ', &zone) || !pdb_str_to_int(rest, &year) || year < 1970 || year > 2200)
        return false;
    fields.tm_year = (int)year - 1900;
    for (size_t i = 0; i < PDB_COUNT_OF(zones); i++) {
        if (pdb_str_is(zone, zones[i].name)) {
            *out = timegm(&fields) * PDB_SECOND - zones[i].hours * PDB_HOUR;
            return true;
        }
    }
    return false;
}

/** `command` is the JVM's command line, from its main class or its jar on. */
static struct pdb_error *name_service(struct pdb_arena *arena, struct pdb_str command, struct pdb_labels *labels)
{
    struct pdb_label service = {.key = PDB_STR(PDB_SERVICE_LABEL)}, *all;
    if (pdb_labels_find(*labels, service.key))
        return NULL;
    struct pdb_str program = pdb_str_base_name(pdb_str_slice(command, 0, pdb_str_find(command, PDB_STR(" "))));
    program = pdb_str_without_suffix(program, PDB_STR(".jar"));
    PDB_TRY(
        pdb_str_copy(arena, program.len && program.len <= MAX_SERVICE_NAME ? program : PDB_STR("jvm"), &service.text));
    PDB_TRY(PDB_NEW(arena, labels->len + 1, &all));
    for (size_t i = 0; i < labels->len; i++)
        all[i] = labels->items[i];
    all[labels->len] = service;
    *labels = pdb_labels_sort(all, labels->len + 1);
    return NULL;
}

/** Fills in what the entry leaves open from the properties of the first group; 0 if there is none. */
static struct pdb_error *describe(struct ingest *ingest, pdb_id properties)
{
    const struct pdb_terms *terms = pdb_bgv_reader_terms(ingest->reader);
    struct pdb_dump_entry *entry = &ingest->recorder.entry;
    if (ingest->is_described)
        return NULL;
    ingest->is_described = true;
    if (!entry->is_time_stated && !ingest->feed)
        parse_date(pdb_term_at(terms, pdb_term_property(terms, properties, PDB_STR("date")))->text, &entry->time);
    pdb_id command = pdb_term_property(terms, properties, PDB_STR("sun.java.command"));
    return name_service(&ingest->arena, pdb_term_at(terms, command)->text, &entry->labels);
}

static struct pdb_error *flush(struct ingest *ingest)
{
    PDB_TRY(describe(ingest, 0));
    return pdb_recorder_flush(&ingest->recorder);
}

static struct pdb_error *record_all(struct ingest *ingest)
{
    for (;;) {
        const struct pdb_record *record;
        PDB_TRY(pdb_bgv_reader_next(ingest->reader, &record));
        if (!record)
            return NULL;
        const struct pdb_terms *terms = pdb_bgv_reader_terms(ingest->reader);
        if (record->kind == PDB_RECORD_GROUP)
            PDB_TRY(describe(ingest, pdb_term_at(terms, record->term)->parts[PDB_GROUP_PROPERTIES]));
        PDB_TRY(pdb_recorder_add(&ingest->recorder, terms, record, pdb_bgv_reader_digest(ingest->reader)));
    }
}

static struct pdb_error *warn(struct pdb_arena *arena, struct pdb_dump_receipt *receipt, struct pdb_str warning)
{
    PDB_TRY(pdb_str_copy(arena, warning, &warning));
    return PDB_VEC_PUSH(arena, &receipt->warnings, warning);
}

static struct pdb_error *finish(struct ingest *ingest, struct pdb_arena *arena, struct pdb_dump_receipt *receipt)
{
    struct pdb_dump_end end = {.digest = pdb_bgv_reader_digest(ingest->reader),
                               .is_whole = pdb_bgv_reader_is_whole(ingest->reader)};
    PDB_TRY(describe(ingest, 0));
    PDB_TRY(pdb_recorder_finish(&ingest->recorder, &end));
    receipt->id = end.original ? end.original : ingest->recorder.dump;
    receipt->is_duplicate = end.original != 0;
    receipt->time = ingest->recorder.entry.time;
    receipt->graphs = ingest->recorder.graphs;
    if (receipt->graphs == 0)
        PDB_TRY(warn(arena, receipt, PDB_STR("the dump holds no graphs")));
    if (!end.replaced)
        return NULL;
    struct pdb_str warning;
    PDB_TRY(pdb_str_format(&ingest->arena, &warning, "this dump replaces @%" PRId64 ", which was the start of it",
                           end.replaced));
    return warn(arena, receipt, warning);
}

static struct pdb_error *run(struct ingest *ingest, struct pdb_bgv_source source, struct pdb_arena *arena,
                             struct pdb_dump_receipt *receipt)
{
    PDB_TRY(pdb_bgv_reader_new(&ingest->arena, source, &ingest->reader));
    struct pdb_error *err = record_all(ingest);
    bool is_worth_keeping = ingest->recorder.graphs || ingest->recorder.dump || (!err && !ingest->feed);
    if (ingest->recorder.has_failed || (err && !is_worth_keeping))
        return err;

    PDB_SCOPED(pdb_error_release) struct pdb_error *damage = err;
    if (pdb_bgv_reader_warning(ingest->reader).len)
        PDB_TRY(warn(arena, receipt, pdb_bgv_reader_warning(ingest->reader)));
    if (is_worth_keeping)
        PDB_TRY(finish(ingest, arena, receipt));
    if (!damage)
        return NULL;
    return pdb_error_new(pdb_error_code(damage), "%s; complete graphs before that%s: %" PRId64,
                         pdb_error_message(damage), receipt->id ? ", which are stored" : "", receipt->graphs);
}

struct pdb_error *pdb_dump_ingest(struct pdb_arena *arena, struct pdb_writer *writer, const struct pdb_file *file,
                                  const struct pdb_dump_entry *entry, struct pdb_dump_receipt *out)
{
    PDB_SCOPED(release_ingest) struct ingest ingest = {.recorder = {.writer = writer, .entry = *entry}};
    struct pdb_bgv_source source;
    *out = (struct pdb_dump_receipt){0};
    struct pdb_error *err = pdb_bgv_source_of(&ingest.arena, file, &source);
    return pdb_error_wrap(err ? err : run(&ingest, source, arena, out), "%.*s", PDB_STR_ARG(file->name));
}

/** While the feed keeps up, graphs share a commit. */
static struct pdb_error *read_feed(void *self, char *buffer, size_t size, size_t *length)
{
    struct ingest *ingest = self;
    const struct pdb_dump_feed *feed = ingest->feed;
    const struct pdb_unflushed *unflushed = &ingest->recorder.unflushed;
    if (unflushed->has_graph && (unflushed->arena.size >= FLUSH_SIZE || !feed->is_ready(feed->self)))
        PDB_TRY(flush(ingest));
    size_t memory = pdb_bgv_reader_memory(ingest->reader) + unflushed->arena.size;
    return feed->read(feed->self, pdb_bgv_reader_is_inside_record(ingest->reader), memory, buffer, size, length);
}

struct pdb_error *pdb_dump_receive(struct pdb_arena *arena, struct pdb_writer *writer, const struct pdb_dump_feed *feed,
                                   const struct pdb_dump_entry *entry, struct pdb_dump_receipt *out)
{
    PDB_SCOPED(release_ingest) struct ingest ingest = {.recorder = {.writer = writer, .entry = *entry}, .feed = feed};
    *out = (struct pdb_dump_receipt){0};
    return run(&ingest, (struct pdb_bgv_source){.read = read_feed, .self = &ingest}, arena, out);
}
