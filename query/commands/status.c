/* profdb status */
#include <inttypes.h>

#include "base/escape.h"
#include "base/units.h"
#include "query/context.h"
#include "query/render/table.h"
#include "store/inspect/status.h"

static const struct count {
    const char *key, *title;
    size_t field;
} counts[] = {
    {"profiles", "Profiles", offsetof(struct pdb_status, profiles)},
    {"series", "Series", offsetof(struct pdb_status, series)},
    {"spaces", "Spaces", offsetof(struct pdb_status, spaces)},
    {"functions", "Functions", offsetof(struct pdb_status, functions)},
    {"locations", "Locations", offsetof(struct pdb_status, locations)},
    {"scopes", "Scopes", offsetof(struct pdb_status, scopes)},
    {"rollups", "Rollups", offsetof(struct pdb_status, rollups)},
    {"source_files", "Source files", offsetof(struct pdb_status, source_files)},
    {"binaries", "Binaries", offsetof(struct pdb_status, binaries)},
    {"dumps", "Compiler dumps", offsetof(struct pdb_status, dumps)},
    {"graphs", "Compiler graphs", offsetof(struct pdb_status, graphs)},
};

static int64_t value_of(const struct pdb_status *status, const struct count *count)
{
    return *(const int64_t *)((const char *)status + count->field);
}

static struct pdb_error *describe_host(struct pdb_context *context, struct pdb_json *json)
{
    return context->host->describe ? context->host->describe(context, json) : NULL;
}

static struct pdb_error *write_json(struct pdb_context *context, const struct pdb_status *status)
{
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_str(&json, "database", status->path);
    pdb_json_int(&json, "format", status->format_version);
    pdb_json_int(&json, "bytes", status->bytes);
    for (size_t i = 0; i < PDB_COUNT_OF(counts); i++)
        pdb_json_int(&json, counts[i].key, value_of(status, &counts[i]));
    pdb_json_array(&json, "services");
    for (size_t i = 0; i < status->services.len; i++) {
        const struct pdb_service_status *service = &status->services.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "name", service->name);
        pdb_json_int(&json, "series", service->series);
        pdb_json_int(&json, "profiles", service->profiles);
        pdb_json_time(&json, "first", service->first_time);
        pdb_json_time(&json, "last", service->last_time);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    PDB_TRY(describe_host(context, &json));
    pdb_json_end_object(&json);
    return NULL;
}

static struct pdb_error *write_services(struct pdb_context *context, const struct pdb_status *status)
{
    const struct pdb_column columns[] = {
        {PDB_STR("service"), PDB_ALIGN_LEFT},   {PDB_STR("series"), PDB_ALIGN_RIGHT},
        {PDB_STR("profiles"), PDB_ALIGN_RIGHT}, {PDB_STR("first"), PDB_ALIGN_LEFT},
        {PDB_STR("last"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < status->services.len; i++) {
        const struct pdb_service_status *service = &status->services.items[i];
        pdb_table_add(&table, service->name);
        pdb_table_printf(&table, "%" PRId64, service->series);
        pdb_table_printf(&table, "%" PRId64, service->profiles);
        pdb_table_printf(&table, "%s", pdb_time_text(service->first_time).text);
        pdb_table_printf(&table, "%s", pdb_time_text(service->last_time).text);
    }
    pdb_out_char(context->out, '\n');
    return pdb_table_write(&table, context->out);
}

static struct pdb_error *write_text(struct pdb_context *context, const struct pdb_status *status)
{
    struct pdb_out *out = context->out;
    pdb_out_printf(out, "%-17s", "Database");
    pdb_escape_text(out, status->path);
    pdb_out_printf(out, " (format %" PRId64 ")\n%-17s%s\n", status->format_version, "Size",
                   pdb_unit_text((double)status->bytes, PDB_STR("bytes"), PDB_STR("auto")).text);
    for (size_t i = 0; i < PDB_COUNT_OF(counts); i++)
        pdb_out_printf(out, "%-17s%" PRId64 "\n", counts[i].title, value_of(status, &counts[i]));
    if (status->services.len > 0)
        PDB_TRY(write_services(context, status));
    return describe_host(context, NULL);
}

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_store *store;
    struct pdb_status status;
    PDB_TRY(context->host->store(context, &store));
    PDB_TRY(pdb_store_status(store, context->arena, &status));
    return pdb_request_format_is(context->request, "json") ? write_json(context, &status)
                                                           : write_text(context, &status);
}

const struct pdb_command pdb_status_command = {
    .name = "status",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "Show the size and content of the database",
    .description = "A daemon adds its own state.",
    .examples = {"profdb status", "profdb --server unix:./profdb.sock status --json"},
    .run = run,
};
