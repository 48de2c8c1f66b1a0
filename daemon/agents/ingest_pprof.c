/* pprof at /ingest: the kind of a profile, and the repairs that real agents need. */
#include "daemon/agents/ingest.h"
#include "store/ingest/decode/json.h"
#include "store/ingest/increment.h"
#include "store/ingest/pprof/names.h"

/* The member of sample_type_config for a metric, or NULL. */
static const cJSON *config_of(const cJSON *config, const struct pdb_metric *metric)
{
    for (const cJSON *member = pdb_cjson_first(config); member; member = member->next)
        if (pdb_str_is(metric->name, member->string))
            return member;
    return NULL;
}

static struct pdb_error *read_config(struct pdb_ingest_call *call, const cJSON **out)
{
    struct pdb_str text = pdb_str_trim(pdb_ingest_part(call, "sample_type_config"));
    *out = NULL;
    if (text.len == 0)
        return NULL;
    PDB_TRY(pdb_cjson_parse(call->upload->arena, text, out));
    return cJSON_IsObject(*out) || cJSON_IsNull(*out) ? NULL : pdb_error_new(PDB_MALFORMED, "not a JSON object");
}

static struct pdb_error *choose_kind(const struct pdb_profile *profile, const cJSON *config, struct pdb_str *out)
{
    struct pdb_sample_type *types;
    PDB_TRY(PDB_NEW(profile->arena, profile->header.metrics.len, &types));
    for (size_t i = 0; i < profile->header.metrics.len; i++) {
        const struct pdb_metric *metric = &profile->header.metrics.items[i];
        struct pdb_str shown = pdb_cjson_text(config_of(config, metric), "display-name");
        types[i].name = shown.len && !pdb_str_is(metric->name, "wall") ? shown : metric->name;
    }
    *out = pdb_pprof_kind(types, profile->header.metrics.len);
    return NULL;
}

static struct pdb_error *subtract_previous(struct pdb_ingest_call *call, const cJSON *config,
                                           struct pdb_reading *reading)
{
    struct pdb_str bytes = pdb_ingest_part(call, "prev_profile");
    if (bytes.len == 0)
        return NULL;
    struct pdb_profile *profile = reading->profile;
    struct pdb_reading previous;
    bool *is_cumulative, has_restarted;
    PDB_TRY(pdb_ingest_read(call, "pprof", bytes, &previous));
    PDB_TRY(PDB_NEW(profile->arena, profile->header.metrics.len, &is_cumulative));
    for (size_t i = 0; i < profile->header.metrics.len; i++)
        is_cumulative[i] =
            cJSON_IsTrue(pdb_cjson_get(config_of(config, &profile->header.metrics.items[i]), "cumulative"));
    PDB_TRY(pdb_profile_increment(profile, previous.profile, is_cumulative, &has_restarted));
    return has_restarted ? pdb_reading_warn(reading, "a cumulative value fell below prev_profile's, so none counts")
                         : NULL;
}

static struct pdb_error *replace_dashes(struct pdb_arena *arena, struct pdb_str *name)
{
    char *copy;
    PDB_TRY(PDB_NEW(arena, name->len, &copy));
    for (size_t i = 0; i < name->len; i++)
        copy[i] = (char)(name->data[i] == '-' ? '_' : name->data[i]);
    name->data = copy;
    return NULL;
}

/* In Python and Ruby a bare name, such as "run" or "<module>", would merge the functions of many files. */
static struct pdb_error *qualify_functions(struct pdb_catalog *catalog, bool relative_only)
{
    for (size_t id = 1; id < catalog->functions.len; id++) {
        struct pdb_function *function = &catalog->functions.items[id];
        if (function->file.len && !(relative_only && function->file.data[0] == '/'))
            PDB_TRY(pdb_str_join(catalog->arena, (struct pdb_str[]){function->file, function->name}, 2, PDB_STR(" "),
                                 &function->name));
    }
    pdb_catalog_forget_indexes(catalog);
    return NULL;
}

static struct pdb_error *repair(const struct pdb_ingest_call *call, struct pdb_reading *reading)
{
    struct pdb_profile *profile = reading->profile;
    for (size_t i = 0; call->terms.is_dotnet && i < profile->header.metrics.len; i++)
        PDB_TRY(replace_dashes(profile->arena, &profile->header.metrics.items[i].name));
    if (pdb_str_is(call->spy, "pyspy") || pdb_str_is(call->spy, "rbspy"))
        PDB_TRY(qualify_functions(&profile->catalog, pdb_str_is(call->spy, "pyspy")));
    if (profile->time == 0 || pdb_time_is_plausible(profile->time))
        return NULL;
    profile->time = 0;
    return pdb_reading_warn(reading, "the profile's time lies in 1970, so the request's is used");
}

struct pdb_error *pdb_ingest_pprof(struct pdb_ingest_call *call)
{
    struct pdb_reading reading;
    const cJSON *config;
    struct pdb_str kind;
    PDB_TRY(pdb_error_wrap(read_config(call, &config), "sample_type_config"));
    PDB_TRY(pdb_ingest_read(call, "pprof", call->payload, &reading));
    PDB_TRY(pdb_error_wrap(subtract_previous(call, config, &reading), "prev_profile"));
    if (reading.profile->header.metrics.len == 0)
        return pdb_error_new(PDB_MALFORMED,
                             "prev_profile does not precede the profile: its values are larger or of other types");
    PDB_TRY(repair(call, &reading));
    PDB_TRY(choose_kind(reading.profile, config, &kind));
    return pdb_ingest_add(call, &reading, kind);
}
