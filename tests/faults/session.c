#include "tests/faults/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "client/command_line.h"
#include "store/db.h"
#include "tests/unit/support.h"

static struct pdb_answer answer;

static struct pdb_error *open_writer(struct pdb_test_session *session)
{
    if (session->writer)
        return NULL;
    PDB_TRY(pdb_writer_open(session->path, &session->writer));
    struct pdb_writer_limits limits = pdb_writer_default_limits;
    if (session->seals)
        limits.space_age = 0;
    pdb_writer_set_limits(session->writer, &limits);
    return NULL;
}

static struct pdb_error *open_store(struct pdb_test_session *session)
{
    return session->store ? NULL : pdb_store_open(session->path, &session->store);
}

struct pdb_error *pdb_test_session_open(struct pdb_test_session *session)
{
    PDB_TRY(open_writer(session));
    return open_store(session);
}

void pdb_test_session_close(struct pdb_test_session *session)
{
    pdb_store_close(session->store);
    pdb_writer_close(session->writer);
    session->store = NULL;
    session->writer = NULL;
}

static struct pdb_error *host_writer(struct pdb_context *context, struct pdb_writer **out)
{
    struct pdb_test_session *session = context->host_data;
    PDB_TRY(open_writer(session));
    *out = session->writer;
    return NULL;
}

static struct pdb_error *host_store(struct pdb_context *context, struct pdb_store **out)
{
    struct pdb_test_session *session = context->host_data;
    PDB_TRY(open_store(session));
    if (!session->is_reading)
        PDB_TRY(pdb_store_begin(session->store));
    session->is_reading = true;
    *out = session->store;
    return NULL;
}

static void complain(struct pdb_str message)
{
    snprintf(answer.complaint, sizeof answer.complaint, "%.*s", PDB_STR_ARG(message));
}

static void host_note(PDB_UNUSED struct pdb_context *context, struct pdb_str message)
{
    complain(message);
}

static bool host_is_cancelled(PDB_UNUSED const struct pdb_context *context)
{
    return false;
}

static const struct pdb_host host = {
    .store = host_store, .writer = host_writer, .note = host_note, .is_cancelled = host_is_cancelled};

static struct pdb_error *collect(PDB_UNUSED void *target, struct pdb_str bytes)
{
    assert_true(bytes.len <= sizeof answer.output - answer.length);
    if (bytes.len)
        memcpy(answer.output + answer.length, bytes.data, bytes.len);
    answer.length += bytes.len;
    return NULL;
}

const struct pdb_request *pdb_test_request(struct pdb_arena *arena, const char *line)
{
    struct pdb_command_line *parsed;
    struct pdb_str rest = pdb_str_of(line), word;
    pdb_strs words = {0};
    char separator = ' ';
    while (pdb_str_split(&rest, separator, &word)) {
        assert_ok(pdb_str_copy(arena, word, &word));
        assert_ok(PDB_VEC_PUSH(arena, &words, word));
        if (pdb_str_is(word, "--"))
            separator = '\0';
    }
    assert_ok(PDB_NEW(arena, 1, &parsed));
    assert_ok(pdb_command_line_parse(arena, words, parsed));
    return &parsed->request;
}

const struct pdb_answer *pdb_test_session_run(struct pdb_test_session *session, const struct pdb_request *request)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out out = {.arena = &arena, .sink = collect};
    struct pdb_context context = {
        .arena = &arena, .request = request, .out = &out, .host = &host, .host_data = session, .may_read_disk = true};
    answer.length = 0;
    answer.complaint[0] = '\0';
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = request->command->run(&context);
    err = pdb_error_first(err, pdb_out_flush(&out));
    if (session->is_reading)
        pdb_store_end(session->store);
    session->is_reading = false;

    answer.code = pdb_error_code(err);
    answer.has_failed = err || context.exit != PDB_EXIT_DONE;
    if (err || !answer.complaint[0])
        complain(err ? pdb_str_of(pdb_error_message(err)) : (struct pdb_str){answer.output, answer.length});
    return &answer;
}

struct pdb_error *pdb_test_session_ask(struct pdb_test_session *session, struct pdb_arena *arena, const char *line,
                                       struct pdb_str *out)
{
    if (pdb_test_session_run(session, pdb_test_request(arena, line))->has_failed)
        return pdb_error_new(PDB_IO, "`%s` fails: %s", line, answer.complaint);
    return pdb_str_copy(arena, (struct pdb_str){answer.output, answer.length}, out);
}

/* `verify` has compared these digests with the content. Ids are left out, as a failure may use one up. */
static const char list_items[] =
    "SELECT id FROM profiles "
    "UNION ALL SELECT 'graph ' || (SELECT group_concat(value) FROM dump_labels WHERE dump = g.dump) || name || "
    "hex(digest) "
    "  FROM graphs g "
    "UNION ALL SELECT 'sources ' || selector || (SELECT group_concat(path || hex(c.digest)) FROM source_files "
    "  JOIN contents c ON c.id = content WHERE source_set = s.id) FROM source_sets s "
    "UNION ALL SELECT 'binary ' || name || hex(digest) FROM binaries JOIN contents c ON c.id = content";

/* Its labels and time, and a hash of all its samples. */
static struct pdb_error *describe_profile(struct pdb_test_session *session, struct pdb_arena *arena, int64_t id,
                                          struct pdb_str *out)
{
    struct pdb_str line, listing, samples;
    PDB_TRY(pdb_str_format(arena, &line, "ls @%" PRId64 " --json", id));
    PDB_TRY(pdb_test_session_ask(session, arena, line.data, &listing));
    listing = pdb_str_slice(listing, pdb_str_find(listing, PDB_STR("\"time\"")), listing.len);
    PDB_TRY(pdb_str_format(arena, &line, "traces @%" PRId64, id));
    PDB_TRY(pdb_test_session_ask(session, arena, line.data, &samples));
    return pdb_str_format(arena, out, "profile %.*s %" PRIx64, PDB_STR_ARG(pdb_str_trim(listing)),
                          pdb_hash_str(0, samples));
}

static struct pdb_error *add_items(struct pdb_test_session *session, struct pdb_arena *arena, pdb_strs *items)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    struct pdb_db *db = pdb_store_db(session->store);
    enum pdb_sql sql;
    pdb_strs found = {0};
    PDB_TRY(pdb_db_define(db, pdb_str_of(list_items), &sql));
    PDB_TRY(pdb_db_query(db, sql, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_str row;
        PDB_TRY(pdb_str_copy(&scratch, pdb_rows_bytes(&rows, 0), &row));
        PDB_TRY(PDB_VEC_PUSH(&scratch, &found, row));
    }
    PDB_TRY(pdb_rows_finish(&rows));
    for (size_t i = 0; i < found.len; i++) {
        struct pdb_str item = found.items[i];
        int64_t id;
        if (pdb_str_to_int(item, &id))
            PDB_TRY(describe_profile(session, &scratch, id, &item));
        PDB_TRY(pdb_str_copy(arena, item, &item));
        PDB_TRY(PDB_VEC_PUSH(arena, items, item));
    }
    return NULL;
}

struct pdb_error *pdb_test_inventory(const char *path, struct pdb_arena *arena, pdb_strs *out)
{
    PDB_SCOPED(pdb_test_session_close) struct pdb_test_session session = {.path = path};
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_str verdict;
    *out = (pdb_strs){0};
    if (access(path, F_OK) != 0)
        return NULL;
    PDB_TRY(pdb_test_session_ask(&session, &scratch, "verify", &verdict));
    PDB_TRY(add_items(&session, arena, out));
    size_t count = out->len;
    pdb_strs_sort_unique(out);
    return out->len == count ? NULL : pdb_error_new(PDB_CORRUPT, "something is stored twice");
}
