/* With a daemon, the CLI sends a command twice. The first time it adds the upload QUESTION, and the daemon answers with
 * the files that its store lacks. The second time it adds the upload ANSWER, with what it found for each. Both lists
 * are rows of fields, each after its length as a varint. */
#include "query/listing/finder.h"

#include "base/cursor.h"
#include "query/listing/disk.h"
#include "query/listing/kept.h"
#include "query/listing/mute.h"

#define QUESTION ".profdb-which-sources"
#define ANSWER ".profdb-local-sources"

struct pdb_finder {
    struct pdb_context *context;
    struct pdb_kept_sources kept;
    struct pdb_source_disk *disk; /* Opened on first use. */
    struct pdb_out *wanted;       /* Set while answering the CLI's question. */
    struct pdb_str_interner sent_names;
    PDB_VEC(struct pdb_found_source) sent;
    struct pdb_str_interner names; /* Of the files that were sought outside the store, and their texts. */
    PDB_VEC(const struct pdb_source_text *) texts;
    struct pdb_int_interner kept_keys; /* The addresses of kept bytes, and their texts. */
    PDB_VEC(const struct pdb_source_text *) kept_texts;
    struct pdb_str_interner remarks;
};

static void write_field(struct pdb_out *out, struct pdb_str field)
{
    pdb_out_varint(out, field.len);
    pdb_out_str(out, field);
}

static struct pdb_error *read_field(struct pdb_cursor *cursor, struct pdb_str *out)
{
    uint64_t len;
    PDB_TRY(pdb_cursor_varint(cursor, &len));
    return pdb_cursor_take(cursor, len, out);
}

static struct pdb_error *open_disk(struct pdb_context *context, struct pdb_source_disk **out)
{
    const struct pdb_node_options *options = pdb_request_options(context->request, &pdb_node_group);
    if (!options)
        options = pdb_request_options(context->request, &pdb_source_path_group);
    if (!context->may_read_disk)
        return pdb_source_disk_confined(context->arena, &context->source_roots, out);
    return pdb_source_disk_local(context->arena, options, out);
}

static struct pdb_error *note_once(struct pdb_finder *finder, struct pdb_str remark)
{
    size_t known = finder->remarks.keys.len;
    pdb_id id;
    PDB_TRY(pdb_intern_str(finder->context->arena, &finder->remarks, remark, &id));
    if (id == known && remark.len)
        pdb_note(finder->context, "%.*s", PDB_STR_ARG(remark));
    return NULL;
}

static struct pdb_error *find_kept(struct pdb_finder *finder, const struct pdb_source_owner *owner,
                                   struct pdb_wanted_source wanted, const struct pdb_source_text **out,
                                   struct pdb_str *remark)
{
    struct pdb_arena *arena = finder->context->arena;
    struct pdb_found_source source;
    bool found;
    PDB_TRY(pdb_kept_sources_find(&finder->kept, owner, wanted, &source, &found));
    *remark = source.remark;
    *out = NULL;
    if (!found)
        return NULL;
    pdb_id id;
    PDB_TRY(pdb_intern_int(arena, &finder->kept_keys, source.bytes.len ? (uintptr_t)source.bytes.data : 0, &id));
    if (id == finder->kept_texts.len) {
        struct pdb_source_text *text;
        PDB_TRY(pdb_source_text_new(arena, source.bytes, &text));
        PDB_TRY(PDB_VEC_PUSH(arena, &finder->kept_texts, text));
    }
    *out = finder->kept_texts.items[id];
    return NULL;
}

struct pdb_error *pdb_finder_find_kept(struct pdb_finder *finder, const struct pdb_source_owner *owner,
                                       struct pdb_wanted_source wanted, const struct pdb_source_text **out)
{
    struct pdb_str remark;
    return find_kept(finder, owner, wanted, out, &remark);
}

struct pdb_error *pdb_finder_hash_sets(struct pdb_finder *finder, struct pdb_labels labels, uint64_t *out)
{
    return pdb_kept_sources_hash(&finder->kept, labels, out);
}

/* What the CLI found comes first; if neither it nor the daemon has the file, its reason is the one to give. */
static struct pdb_error *find_elsewhere(struct pdb_finder *finder, struct pdb_wanted_source wanted,
                                        struct pdb_found_source *out)
{
    if (finder->wanted) {
        write_field(finder->wanted, wanted.name);
        pdb_out_varint(finder->wanted, (uint64_t)wanted.last_line);
        *out = (struct pdb_found_source){.problem = PDB_STR("not sent yet")};
        return NULL;
    }
    pdb_id sent = pdb_find_str(&finder->sent_names, wanted.name);
    if (sent == PDB_NO_ID || finder->sent.items[sent].problem.len) {
        if (!finder->disk)
            PDB_TRY(open_disk(finder->context, &finder->disk));
        PDB_TRY(pdb_source_disk_find(finder->disk, wanted, out));
        if (sent == PDB_NO_ID || !out->problem.len)
            return NULL;
    }
    *out = finder->sent.items[sent];
    return NULL;
}

static struct pdb_error *add_text(struct pdb_finder *finder, struct pdb_wanted_source wanted)
{
    struct pdb_found_source source;
    struct pdb_source_text *text;
    PDB_TRY(find_elsewhere(finder, wanted, &source));
    PDB_TRY(pdb_source_text_new(finder->context->arena, source.bytes, &text));
    text->problem = source.problem;
    PDB_TRY(note_once(finder, source.remark));
    if (source.problem.len)
        PDB_TRY(note_once(finder, PDB_STR("some source is missing: name its folder with --source-path DIR, or store "
                                          "it with `profdb sources add DIR SELECTOR`")));
    return PDB_VEC_PUSH(finder->context->arena, &finder->texts, text);
}

struct pdb_error *pdb_finder_find(struct pdb_finder *finder, const struct pdb_source_owner *owner,
                                  struct pdb_wanted_source wanted, const struct pdb_source_text **out)
{
    struct pdb_str remark;
    PDB_TRY(find_kept(finder, owner, wanted, out, &remark));
    if (*out)
        return note_once(finder, remark);
    pdb_id id;
    PDB_TRY(pdb_intern_str(finder->context->arena, &finder->names, wanted.name, &id));
    if (id == finder->texts.len)
        PDB_TRY(add_text(finder, wanted));
    *out = finder->texts.items[id];
    return (*out)->problem.len ? note_once(finder, remark) : NULL;
}

static const struct pdb_file *find_upload(const struct pdb_request *request, const char *name)
{
    for (size_t i = 0; i < request->uploads.len; i++)
        if (pdb_str_is(request->uploads.items[i].name, name))
            return &request->uploads.items[i];
    return NULL;
}

static struct pdb_error *read_answer(struct pdb_finder *finder, struct pdb_str bytes)
{
    struct pdb_arena *arena = finder->context->arena;
    for (struct pdb_cursor cursor = {bytes, 0}; pdb_cursor_left(&cursor);) {
        struct pdb_str name = {0};
        struct pdb_found_source source = {0};
        pdb_id id;
        PDB_TRY(read_field(&cursor, &name));
        PDB_TRY(read_field(&cursor, &source.bytes));
        PDB_TRY(read_field(&cursor, &source.problem));
        PDB_TRY(read_field(&cursor, &source.remark));
        PDB_TRY(pdb_intern_str(arena, &finder->sent_names, name, &id));
        if (id == finder->sent.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &finder->sent, source));
    }
    return NULL;
}

static struct pdb_error *discard(PDB_UNUSED void *target, PDB_UNUSED struct pdb_str bytes)
{
    return NULL;
}

/* Runs the report only to learn which files it asks for. */
static struct pdb_error *rehearse(struct pdb_finder *finder, pdb_source_report *report, const void *argument)
{
    struct pdb_context *context = finder->context;
    PDB_SCOPED(pdb_mute_end) struct pdb_mute mute = {0};
    pdb_mute_begin(&mute, context);
    struct pdb_out nowhere = {.arena = context->arena, .sink = discard};
    finder->wanted = context->out;
    context->out = &nowhere;
    struct pdb_error *err = report(context, finder, argument);
    context->out = finder->wanted;
    pdb_error_free(pdb_out_flush(&nowhere));
    /* The real run fails in the same way, and with the notes that say why, as when there are no symbols. */
    return pdb_error_ignore(err, PDB_NOT_FOUND);
}

struct pdb_error *pdb_finder_run(struct pdb_context *context, pdb_source_report *report, const void *argument)
{
    struct pdb_finder finder = {.context = context, .kept.context = context};
    if (find_upload(context->request, QUESTION))
        return rehearse(&finder, report, argument);
    const struct pdb_file *answer = find_upload(context->request, ANSWER);
    if (answer)
        PDB_TRY(pdb_error_wrap(read_answer(&finder, answer->bytes), "the source files that were sent"));
    return report(context, &finder, argument);
}

static struct pdb_error *ask_with(struct pdb_context *context, struct pdb_file upload, struct pdb_out *out)
{
    struct pdb_request request = *context->request;
    PDB_TRY(PDB_VEC_CLONE(context->arena, &request.uploads));
    PDB_TRY(PDB_VEC_PUSH(context->arena, &request.uploads, upload));
    return context->host->ask_daemon(context, &request, out);
}

static struct pdb_error *write_answer(struct pdb_context *context, struct pdb_str wanted_files, struct pdb_out *answer)
{
    struct pdb_source_disk *disk;
    PDB_TRY(open_disk(context, &disk));
    for (struct pdb_cursor cursor = {wanted_files, 0}; pdb_cursor_left(&cursor);) {
        struct pdb_str name = {0};
        uint64_t last_line;
        struct pdb_found_source source;
        PDB_TRY(read_field(&cursor, &name));
        PDB_TRY(pdb_cursor_varint(&cursor, &last_line));
        PDB_TRY(pdb_source_disk_find(disk, (struct pdb_wanted_source){name, (int64_t)last_line}, &source));
        write_field(answer, name);
        write_field(answer, source.bytes);
        write_field(answer, source.problem);
        write_field(answer, source.remark);
    }
    return NULL;
}

struct pdb_error *pdb_finder_run_remotely(struct pdb_context *context)
{
    struct pdb_out buffer = {.arena = context->arena};
    struct pdb_str wanted_files, answer;
    PDB_TRY(ask_with(context, (struct pdb_file){.name = PDB_STR(QUESTION)}, &buffer));
    PDB_TRY(pdb_out_take(&buffer, &wanted_files));
    PDB_TRY(write_answer(context, wanted_files, &buffer));
    PDB_TRY(pdb_out_take(&buffer, &answer));
    return ask_with(context, (struct pdb_file){.name = PDB_STR(ANSWER), .bytes = answer}, context->out);
}
