/* Only self times are read. The totals that a snapshot stores are rounded and corrected on their own, and need not
 * equal the sum of the self times below them. */
#include "store/ingest/nps/body.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/interner.h"
#include "base/time.h"

enum {
    TIME_WIDTH = 5,
    SMALLEST_METHOD = 6,
    THREAD_TRAILER = 77,
    SMALLEST_THREAD = 11 + THREAD_TRAILER,
    LARGEST_NARROW_TREE = 0xffffff,
};

struct thread {
    uint64_t id;
    pdb_id name;
    struct pdb_str tree;
};

/** A node whose children are being visited. */
struct open_node {
    struct pdb_cursor offsets;
    pdb_id scope;
};

struct body {
    struct pdb_cursor cursor;
    struct pdb_profile *profile;
    struct pdb_arena *scratch;
    size_t clocks;
    pdb_ids locations; /* By method id; 0 for the placeholder that stands for the thread. */
    PDB_VEC(struct thread) threads;
    struct pdb_str_interner thread_names;
    PDB_VEC(size_t) name_uses;
    PDB_VEC(struct open_node) path;
};

/** The value of the three bytes that start the text if they encode a surrogate whose second byte starts as given. */
static bool read_surrogate(struct pdb_str text, uint8_t high_bits, uint32_t *out)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (text.len < 3 || bytes[0] != 0xed || (bytes[1] & 0xf0) != high_bits)
        return false;
    *out = (bytes[1] & 0x0fU) << 6 | (bytes[2] & 0x3fU);
    return true;
}

struct pdb_error *pdb_nps_read_text(struct pdb_cursor *cursor, struct pdb_out *out)
{
    uint64_t size;
    struct pdb_str text;
    PDB_TRY(pdb_cursor_big_endian(cursor, 2, &size));
    PDB_TRY(pdb_cursor_take(cursor, size, &text));
    while (text.len) {
        uint32_t high, low;
        size_t taken = 1;
        if (text.data[0] == '\xc0' && pdb_str_starts_with(text, PDB_STR("\xc0\x80"))) {
            pdb_out_char(out, '\0');
            taken = 2;
        } else if (read_surrogate(text, 0xa0, &high) && read_surrogate(pdb_str_slice(text, 3, 6), 0xb0, &low)) {
            pdb_utf8_encode(out, 0x10000 + (high << 10 | low));
            taken = 6;
        } else {
            while (taken < text.len && (uint8_t)text.data[taken] < 0x80)
                taken++;
            pdb_out_str(out, (struct pdb_str){text.data, taken});
        }
        text = pdb_str_slice(text, taken, text.len);
    }
    return pdb_out_flush(out);
}

struct pdb_error *pdb_nps_read_block(struct pdb_cursor *cursor, struct pdb_str *out)
{
    uint64_t size;
    PDB_TRY(pdb_cursor_big_endian(cursor, 4, &size));
    return pdb_cursor_take(cursor, size, out);
}

/** The system name is "Class.method(descriptor)", and the name ends where the descriptor starts. */
static struct pdb_error *read_method(struct body *body, struct pdb_out *text, pdb_id *location)
{
    struct pdb_str whole;
    PDB_TRY(pdb_nps_read_text(&body->cursor, text));
    if (text->buffer.len)
        pdb_out_char(text, '.');
    PDB_TRY(pdb_nps_read_text(&body->cursor, text));
    size_t name_length = text->buffer.len;
    PDB_TRY(pdb_nps_read_text(&body->cursor, text));
    PDB_TRY(pdb_out_borrow(text, &whole));

    struct pdb_function function = {.name = pdb_str_slice(whole, 0, name_length)};
    if (name_length < whole.len)
        function.system_name = whole;
    struct pdb_line line = {0};
    PDB_TRY(pdb_catalog_function(&body->profile->catalog, &function, &line.function));
    return pdb_catalog_location(&body->profile->catalog, &(struct pdb_location){.lines = &line, .line_count = 1},
                                location);
}

static struct pdb_error *read_methods(struct body *body)
{
    uint64_t count;
    PDB_TRY(pdb_cursor_big_endian(&body->cursor, 4, &count));
    PDB_TRY(pdb_cursor_expect(&body->cursor, count, SMALLEST_METHOD));
    PDB_TRY(PDB_VEC_RESIZE(body->scratch, &body->locations, count));
    struct pdb_out text = {.arena = body->scratch};
    for (size_t id = 0; id < count; id++)
        PDB_TRY(pdb_error_wrap(read_method(body, &text, &body->locations.items[id]), "method %zu", id));
    if (count)
        body->locations.items[0] = 0;
    return NULL;
}

static struct pdb_error *read_thread(struct body *body)
{
    struct thread thread;
    struct pdb_str name, trailer;
    uint64_t has_two_clocks;
    struct pdb_out text = {.arena = body->scratch};
    PDB_TRY(pdb_cursor_big_endian(&body->cursor, 4, &thread.id));
    PDB_TRY(pdb_nps_read_text(&body->cursor, &text));
    if (!text.buffer.len)
        pdb_out_printf(&text, "thread %" PRIu64, thread.id);
    PDB_TRY(pdb_out_take(&text, &name));
    PDB_TRY(pdb_cursor_big_endian(&body->cursor, 1, &has_two_clocks));
    if ((has_two_clocks != 0) != (body->clocks == 2))
        return pdb_cursor_error(&body->cursor, "the thread and the snapshot disagree on the number of clocks");
    PDB_TRY(pdb_nps_read_block(&body->cursor, &thread.tree));
    PDB_TRY(pdb_cursor_take(&body->cursor, THREAD_TRAILER, &trailer));

    PDB_TRY(pdb_intern_str(body->scratch, &body->thread_names, name, &thread.name));
    PDB_TRY(PDB_VEC_RESIZE(body->scratch, &body->name_uses, body->thread_names.keys.len));
    body->name_uses.items[thread.name]++;
    return PDB_VEC_PUSH(body->scratch, &body->threads, thread);
}

/** Threads that share a name are told apart by a second label. */
static struct pdb_error *label_thread(struct body *body, const struct thread *thread, pdb_id *out)
{
    struct pdb_profile *profile = body->profile;
    struct pdb_short_text id = pdb_sum_text(thread->id, 0);
    struct pdb_label labels[] = {
        {.key = PDB_STR("thread"), .text = body->thread_names.keys.items[thread->name]},
        {.key = PDB_STR("thread_id"), .text = pdb_str_of(id.text)},
    };
    size_t count = body->name_uses.items[thread->name] > 1 ? 2 : 1;
    PDB_TRY(pdb_catalog_label_set(&profile->catalog, pdb_labels_sort(labels, count), out));
    return PDB_VEC_PUSH(profile->arena, &profile->header.roster, profile->catalog.label_sets.items[*out]);
}

static size_t offset_width(const struct pdb_cursor *tree)
{
    return tree->bytes.len > LARGEST_NARROW_TREE ? 4 : 3;
}

/** Reads the node at the cursor, and puts it on the path. */
static struct pdb_error *read_node(struct body *body, struct pdb_cursor *tree, pdb_id parent, pdb_id label_set)
{
    uint64_t method, calls, total, self[2], child_count;
    PDB_TRY(pdb_cursor_big_endian(tree, 2, &method));
    if (method >= body->locations.len)
        return pdb_cursor_error(tree, "method %" PRIu64 " is not in the table of %zu", method, body->locations.len);
    PDB_TRY(pdb_cursor_big_endian(tree, 4, &calls));
    for (size_t clock = 0; clock < body->clocks; clock++) {
        PDB_TRY(pdb_cursor_big_endian(tree, TIME_WIDTH, &total));
        PDB_TRY(pdb_cursor_big_endian(tree, TIME_WIDTH, &self[clock]));
    }
    struct open_node node = {.scope = parent};
    PDB_TRY(pdb_cursor_big_endian(tree, 2, &child_count));
    PDB_TRY(pdb_cursor_take(tree, child_count * offset_width(tree), &node.offsets.bytes));

    if (method != 0) {
        struct pdb_catalog *catalog = &body->profile->catalog;
        node.scope = (pdb_id)catalog->scopes.len;
        PDB_TRY(
            PDB_VEC_PUSH(catalog->arena, &catalog->scopes, (struct pdb_scope){parent, body->locations.items[method]}));
        pdb_sum *values;
        PDB_TRY(pdb_profile_add_sample(body->profile, node.scope, label_set, &values));
        for (size_t clock = 0; clock < body->clocks; clock++)
            values[clock] = self[clock];
        values[body->clocks] = calls;
    }
    return PDB_VEC_PUSH(body->scratch, &body->path, node);
}

static struct pdb_error *read_tree(struct body *body, const struct thread *thread)
{
    pdb_id label_set;
    PDB_TRY(label_thread(body, thread, &label_set));
    if (!thread->tree.len)
        return NULL;
    struct pdb_cursor tree = {.bytes = thread->tree};
    PDB_TRY(read_node(body, &tree, 0, label_set));
    while (body->path.len) {
        struct open_node *node = &body->path.items[body->path.len - 1];
        if (!pdb_cursor_left(&node->offsets)) {
            body->path.len--;
            continue;
        }
        uint64_t offset;
        PDB_TRY(pdb_cursor_big_endian(&node->offsets, offset_width(&tree), &offset));
        if (offset < tree.offset)
            return pdb_cursor_error(&tree, "a child at offset %" PRIu64 " points back: the tree has a cycle", offset);
        if (offset >= tree.bytes.len)
            return pdb_cursor_error(&tree, "a child at offset %" PRIu64 " is outside the tree of %zu bytes", offset,
                                    tree.bytes.len);
        tree.offset = offset;
        PDB_TRY(read_node(body, &tree, node->scope, label_set));
    }
    return NULL;
}

static struct pdb_error *read_header(struct body *body)
{
    struct pdb_profile *profile = body->profile;
    uint64_t version, start, taken, has_two_clocks;
    PDB_TRY(pdb_cursor_big_endian(&body->cursor, 4, &version));
    if (version != 1)
        return pdb_error_new(PDB_UNSUPPORTED, "version %" PRIu64 " is unknown; profdb reads version 1", version);
    PDB_TRY(pdb_cursor_big_endian(&body->cursor, 8, &start));
    PDB_TRY(pdb_cursor_big_endian(&body->cursor, 8, &taken));
    PDB_TRY(pdb_cursor_big_endian(&body->cursor, 1, &has_two_clocks));
    if (start <= INT64_MAX / PDB_MILLISECOND)
        profile->time = (int64_t)start * PDB_MILLISECOND;

    body->clocks = has_two_clocks ? 2 : 1;
    profile->header.default_metric = PDB_STR("wall");
    PDB_TRY(pdb_profile_add_metric(profile, PDB_STR("wall"), PDB_STR("wall"), PDB_STR("microseconds")));
    if (has_two_clocks)
        PDB_TRY(pdb_profile_add_metric(profile, PDB_STR("process_cpu"), PDB_STR("cpu"), PDB_STR("microseconds")));
    return pdb_profile_add_metric(profile, PDB_STR("calls"), PDB_STR("calls"), PDB_STR("count"));
}

struct pdb_error *pdb_nps_read_body(struct pdb_str bytes, struct pdb_profile *profile)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = profile->arena->limit};
    struct body body = {.cursor.bytes = bytes, .profile = profile, .scratch = &scratch};
    PDB_TRY(read_header(&body));
    PDB_TRY(read_methods(&body));

    uint64_t count;
    PDB_TRY(pdb_cursor_big_endian(&body.cursor, 4, &count));
    PDB_TRY(pdb_cursor_expect(&body.cursor, count, SMALLEST_THREAD));
    for (size_t i = 0; i < count; i++)
        PDB_TRY(pdb_error_wrap(read_thread(&body), "thread %zu", i));
    if (pdb_cursor_left(&body.cursor))
        return pdb_cursor_error(&body.cursor, "%zu bytes follow the last thread", pdb_cursor_left(&body.cursor));
    for (size_t i = 0; i < count; i++)
        PDB_TRY(pdb_error_wrap(read_tree(&body, &body.threads.items[i]), "tree of thread %zu", i));
    return NULL;
}
