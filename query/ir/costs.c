#include "query/ir/costs.h"

#include <inttypes.h>

#include "base/escape.h"

#define FIELD(name) offsetof(struct pdb_ir_profile_options, name)

enum { OPTIONS_WITHOUT_WINDOW = 1 };

static const struct pdb_option profile_options[] = {
    {.name = "profile",
     .value_name = "SOURCE",
     .parse = pdb_parse_texts,
     .field = FIELD(sources),
     .flags = PDB_OPTION_REPEATS | PDB_OPTION_IS_SOURCE,
     .help = "Show the cost that these profiles measured"},

    {.name = "profile-from",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = FIELD(window.from),
     .help = "Only profiles that start at or after this time"},
    {.name = "profile-to",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = FIELD(window.to),
     .help = "Only profiles that start before this time"},
    {.name = "profile-last",
     .value_name = "N",
     .parse = pdb_parse_positive,
     .field = FIELD(window.last),
     .help = "Only the newest N profiles"},
};

const struct pdb_option_group pdb_ir_profile_group = {"Measured cost", profile_options, OPTIONS_WITHOUT_WINDOW,
                                                      sizeof(struct pdb_ir_profile_options)};
const struct pdb_option_group pdb_ir_profile_window_group =
    PDB_OPTION_GROUP("Measured cost", profile_options, struct pdb_ir_profile_options);

/** Profilers differ over "java/util/Map.get" and "java.util.Map.get(Object)". Overloads count as one method. */
static void write_plain_name(struct pdb_out *out, struct pdb_str name)
{
    size_t parameters = pdb_str_find(name, PDB_STR("("));
    for (size_t i = 0; i < name.len && (i < parameters || parameters == 0); i++)
        pdb_out_char(out, (char)(name.data[i] == '/' ? '.' : name.data[i]));
}

static struct pdb_error *make_key(struct pdb_out *key, struct pdb_str method, struct pdb_str file, int64_t line,
                                  struct pdb_str *out)
{
    pdb_out_printf(key, "%" PRId64 "%c", line, method.len ? 'm' : 'f');
    write_plain_name(key, method);
    if (!method.len)
        pdb_out_str(key, pdb_str_base_name(file));
    return pdb_out_borrow(key, out);
}

/** Renames the functions, so that the frame tree counts once what will share a key. */
static struct pdb_error *rename_functions(struct pdb_ir_costs *costs, struct pdb_catalog *catalog, bool keep_names)
{
    for (size_t i = 1; i < catalog->functions.len; i++) {
        struct pdb_function *function = &catalog->functions.items[i];
        struct pdb_str name = PDB_STR("any");
        if (keep_names) {
            write_plain_name(&costs->key, function->name);
            PDB_TRY(pdb_out_borrow(&costs->key, &name));
            PDB_TRY(pdb_str_copy(costs->key.arena, name, &name));
        }
        *function = (struct pdb_function){.name = name, .file = pdb_str_base_name(function->file)};
    }
    pdb_catalog_forget_indexes(catalog);
    return NULL;
}

static struct pdb_error *add_costs(struct pdb_ir_costs *costs, enum pdb_granularity granularity, bool by_name)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_arena *arena = costs->key.arena;
    struct pdb_node_options options = {.granularity = granularity};
    struct pdb_frames_spec spec = pdb_report_frames_spec(&costs->report, &options);
    struct pdb_frames frames;
    struct pdb_cost *found;
    PDB_TRY(pdb_frames_build(&scratch, costs->report.loaded.profile, &spec, &frames));
    PDB_TRY(pdb_frames_costs(&scratch, &frames, &found));
    for (size_t i = 0; i < frames.nodes.len; i++) {
        const struct pdb_node *node = &frames.nodes.items[i];
        struct pdb_str key;
        pdb_id id;
        PDB_TRY(make_key(&costs->key, by_name ? node->name : (struct pdb_str){0}, node->file,
                         granularity == PDB_BY_LINES ? node->line : PDB_WHOLE_METHOD, &key));
        PDB_TRY(pdb_intern_str(arena, &costs->keys, key, &id));
        PDB_TRY(PDB_VEC_RESIZE(arena, &costs->costs, costs->keys.keys.len));
        costs->costs.items[id].flat += found[i].flat;
        costs->costs.items[id].cum += found[i].cum;
    }
    return NULL;
}

struct pdb_error *pdb_ir_costs_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_ir_costs *out)
{
    *out = (struct pdb_ir_costs){.is_loaded = sources->len > 0, .key.arena = context->arena};
    if (!out->is_loaded)
        return NULL;
    PDB_TRY(pdb_report_load(context, sources, &(struct pdb_needs){0}, &out->report));
    struct pdb_catalog *catalog = &out->report.loaded.profile->catalog;
    PDB_TRY(rename_functions(out, catalog, true));
    PDB_TRY(add_costs(out, PDB_BY_FUNCTIONS, true));
    PDB_TRY(add_costs(out, PDB_BY_LINES, true));
    PDB_TRY(rename_functions(out, catalog, false));
    PDB_TRY(add_costs(out, PDB_BY_FILES, false));
    return add_costs(out, PDB_BY_LINES, false);
}

struct pdb_error *pdb_ir_cost_of(struct pdb_ir_costs *costs, struct pdb_str method, struct pdb_str file, int64_t line,
                                 struct pdb_cost *out)
{
    struct pdb_str key;
    PDB_TRY(make_key(&costs->key, method, file, line, &key));
    pdb_id id = method.len || file.len ? pdb_find_str(&costs->keys, key) : PDB_NO_ID;
    *out = id == PDB_NO_ID ? (struct pdb_cost){0} : costs->costs.items[id];
    return NULL;
}

void pdb_ir_json_cost(const struct pdb_ir_costs *costs, struct pdb_json *json, struct pdb_cost cost)
{
    if (!costs->is_loaded)
        return;
    pdb_report_json_value(&costs->report, json, "flat", cost.flat);
    pdb_report_json_value(&costs->report, json, "cum", cost.cum);
}

struct pdb_short_text pdb_ir_cost_text(const struct pdb_ir_costs *costs, pdb_sum value)
{
    return value ? pdb_report_value(&costs->report, value) : (struct pdb_short_text){"."};
}

void pdb_ir_write_total(const struct pdb_ir_costs *costs, struct pdb_out *out)
{
    if (!costs->is_loaded)
        return;
    pdb_out_text(out, "Total ");
    pdb_escape_text(out, costs->report.type);
    pdb_out_printf(out, ": %s\n", pdb_report_value(&costs->report, costs->report.total).text);
}
