/* profdb binaries add, ls and rm */
#include <inttypes.h>

#include "base/units.h"
#include "query/render/removed.h"
#include "query/render/table.h"
#include "query/symbols/deposit.h"

static const struct {
    enum pdb_binary_part part;
    const char *name;
} part_names[] = {{PDB_BINARY_CODE, "code"}, {PDB_BINARY_SYMBOLS, "symbols"}, {PDB_BINARY_DEBUG, "lines"}};

static void write_binaries_json(struct pdb_json *json, const pdb_binaries *binaries)
{
    pdb_json_array(json, "binaries");
    for (size_t i = 0; i < binaries->len; i++) {
        const struct pdb_binary *binary = &binaries->items[i];
        pdb_json_object(json, NULL);
        pdb_json_int(json, "id", binary->id);
        pdb_json_str(json, "name", binary->name);
        pdb_json_str(json, "build_id", binary->build_id);
        pdb_json_int(json, "bytes", binary->size);
        for (size_t k = 0; k < PDB_COUNT_OF(part_names); k++)
            pdb_json_bool(json, part_names[k].name, binary->parts & part_names[k].part);
        pdb_json_time(json, "added", binary->added);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

static struct pdb_error *write_binaries(struct pdb_context *context, const pdb_binaries *binaries)
{
    const struct pdb_column columns[] = {
        {PDB_STR("ID"), PDB_ALIGN_RIGHT}, {PDB_STR("BUILD ID"), PDB_ALIGN_LEFT}, {PDB_STR("SIZE"), PDB_ALIGN_RIGHT},
        {PDB_STR("HAS"), PDB_ALIGN_LEFT}, {PDB_STR("NAME"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < binaries->len; i++) {
        const struct pdb_binary *binary = &binaries->items[i];
        struct pdb_str names[PDB_COUNT_OF(part_names)], parts;
        size_t count = 0;
        for (size_t k = 0; k < PDB_COUNT_OF(part_names); k++)
            if (binary->parts & part_names[k].part)
                names[count++] = pdb_str_of(part_names[k].name);
        PDB_TRY(pdb_str_join(context->arena, names, count, PDB_STR(","), &parts));
        pdb_table_printf(&table, "%" PRId64, binary->id);
        pdb_table_add(&table, binary->build_id.len ? binary->build_id : PDB_STR("-"));
        pdb_table_printf(&table, "%s", pdb_unit_text((double)binary->size, PDB_STR("bytes"), PDB_STR("auto")).text);
        pdb_table_add(&table, parts);
        pdb_table_add(&table, binary->name);
    }
    return pdb_table_write(&table, context->out);
}

static struct pdb_error *run_add(struct pdb_context *context)
{
    struct pdb_deposit deposit = {0};
    PDB_TRY(pdb_deposit_binaries(context, &context->request->arguments[0], &deposit));
    if (deposit.failed)
        context->exit = PDB_EXIT_FAILED;
    size_t stored = deposit.binaries.len - deposit.duplicates;
    if (!pdb_request_format_is(context->request, "json")) {
        if (deposit.binaries.len)
            PDB_TRY(write_binaries(context, &deposit.binaries));
        pdb_out_printf(context->out, "Stored %zu, duplicates %zu, skipped %zu, failed %zu\n", stored,
                       deposit.duplicates, deposit.skipped, deposit.failed);
        return NULL;
    }
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "stored", stored);
    pdb_json_int(&json, "duplicates", deposit.duplicates);
    pdb_json_int(&json, "skipped", deposit.skipped);
    pdb_json_int(&json, "failed", deposit.failed);
    write_binaries_json(&json, &deposit.binaries);
    pdb_json_end_object(&json);
    return NULL;
}

static struct pdb_error *load_binaries(struct pdb_context *context, pdb_binaries *binaries)
{
    struct pdb_store *store;
    PDB_TRY(context->host->store(context, &store));
    return pdb_binaries_list(store, context->arena, binaries);
}

static struct pdb_error *run_ls(struct pdb_context *context)
{
    pdb_binaries binaries = {0};
    PDB_TRY(load_binaries(context, &binaries));
    if (!pdb_request_format_is(context->request, "json"))
        return write_binaries(context, &binaries);
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    write_binaries_json(&json, &binaries);
    pdb_json_end_object(&json);
    return NULL;
}

static bool names_binary(struct pdb_str word, const struct pdb_binary *binary)
{
    int64_t id;
    return (pdb_str_to_int(word, &id) && id == binary->id) || pdb_str_equal(pdb_str_base_name(word), binary->name) ||
           (word.len && pdb_str_equal(word, binary->build_id));
}

static struct pdb_error *run_rm(struct pdb_context *context)
{
    const pdb_strs *words = &context->request->arguments[0];
    pdb_binaries binaries = {0}, named = {0};
    bool *is_used;
    PDB_TRY(load_binaries(context, &binaries));
    PDB_TRY(PDB_NEW(context->arena, words->len, &is_used));
    for (size_t i = 0; i < binaries.len; i++) {
        bool is_named = false;
        for (size_t k = 0; k < words->len; k++)
            if (names_binary(words->items[k], &binaries.items[i]))
                is_named = is_used[k] = true;
        if (is_named)
            PDB_TRY(PDB_VEC_PUSH(context->arena, &named, binaries.items[i]));
    }
    for (size_t k = 0; k < words->len; k++)
        if (!is_used[k])
            return pdb_error_new(PDB_NOT_FOUND,
                                 "no stored binary has the id, build id or name %.*s; see `profdb binaries ls`",
                                 PDB_STR_ARG(words->items[k]));
    int64_t *ids;
    PDB_TRY(PDB_NEW(context->arena, named.len, &ids));
    for (size_t i = 0; i < named.len; i++)
        ids[i] = named.items[i].id;
    struct pdb_writer *writer;
    PDB_TRY(context->host->writer(context, &writer));
    PDB_TRY(pdb_binaries_remove(writer, &named));
    pdb_write_removed(context, ids, named.len, "binary", "binaries");
    return NULL;
}

const struct pdb_command pdb_binaries_add_command = {
    .name = "binaries add",
    .topic = PDB_TOPIC_LISTING,
    .summary = "Keep programs, libraries and debug files, to give profiles their functions, lines and instructions",
    .description = "A binary serves every profile with its build id, stored before or after. For a profile without "
                   "build ids it must have the same name, and code that fits the profile's addresses. Of a folder, "
                   "all ELF files are stored.",
    .examples = {"profdb binaries add build/geo", "profdb binaries add geo geo.debug libgrid.so"},
    .arguments = {{.name = "FILE", .parameter = "file", .kind = PDB_ARGUMENT_PATH, .repeats = true}},
    .access = PDB_ACCESS_WRITE,
    .writes = true,
    .run = run_add,
};

const struct pdb_command pdb_binaries_ls_command = {
    .name = "binaries ls",
    .topic = PDB_TOPIC_LISTING,
    .summary = "List the stored binaries",
    .examples = {"profdb binaries ls"},
    .run = run_ls,
};

const struct pdb_command pdb_binaries_rm_command = {
    .name = "binaries rm",
    .topic = PDB_TOPIC_LISTING,
    .summary = "Remove stored binaries",
    .description =
        "BINARY is an id from `binaries ls`, a build id or a name. The last two may stand for several files.",
    .examples = {"profdb binaries rm 3", "profdb binaries rm geo"},
    .arguments = {{.name = "BINARY", .parameter = "binary", .repeats = true}},
    .access = PDB_ACCESS_ADMIN,
    .writes = true,
    .run = run_rm,
};
