/* An outcome as JSON, and back. */
#include "query/ingest/outcome.h"
#include "store/ingest/decode/json.h"

static void write_remarks(struct pdb_json *json, const char *key, const pdb_remarks *remarks)
{
    pdb_json_array(json, key);
    for (size_t i = 0; i < remarks->len; i++) {
        pdb_json_object(json, NULL);
        pdb_json_str(json, "path", remarks->items[i].path);
        pdb_json_str(json, "message", remarks->items[i].message);
        if (remarks->items[i].code.len)
            pdb_json_str(json, "code", remarks->items[i].code);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

static void write_repeats(struct pdb_json *json, const struct pdb_outcome *outcome)
{
    pdb_json_array(json, "repeats");
    for (size_t i = 0; i < outcome->repeats.len; i++) {
        pdb_json_object(json, NULL);
        pdb_json_str(json, "path", outcome->repeats.items[i].path);
        pdb_json_int(json, "id", outcome->repeats.items[i].id);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

static void write_dumps(struct pdb_json *json, const struct pdb_outcome *outcome)
{
    pdb_json_array(json, "dumps");
    for (size_t i = 0; i < outcome->dumps.len; i++) {
        const struct pdb_ingested_dump *dump = &outcome->dumps.items[i];
        pdb_json_object(json, NULL);
        pdb_json_str(json, "path", dump->path);
        pdb_json_int(json, "id", dump->id);
        pdb_json_int(json, "graphs", dump->graphs);
        pdb_json_bool(json, "duplicate", dump->is_duplicate);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

static void write_plans(struct pdb_json *json, const struct pdb_outcome *outcome)
{
    pdb_json_array(json, "inputs");
    for (size_t i = 0; i < outcome->plans.len; i++) {
        const struct pdb_plan *plan = &outcome->plans.items[i];
        pdb_json_object(json, NULL);
        pdb_json_str(json, "path", plan->path);
        pdb_json_str(json, "format", plan->format);
        pdb_json_time(json, "time", plan->time);
        pdb_json_object(json, "labels");
        for (size_t j = 0; j < plan->labels.len; j++) {
            pdb_json_key(json, plan->labels.items[j].key);
            pdb_json_str(json, NULL, plan->labels.items[j].text);
        }
        pdb_json_end_object(json);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

void pdb_outcome_write_json(const struct pdb_outcome *outcome, struct pdb_out *out)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "stored", pdb_outcome_stored(outcome));
    pdb_json_int(&json, "duplicates", pdb_outcome_duplicates(outcome));
    pdb_json_int(&json, "skipped", outcome->skipped);
    pdb_json_int(&json, "failed", outcome->errors.len);
    pdb_json_array(&json, "ids");
    for (size_t i = 0; i < outcome->ids.len; i++)
        pdb_json_int(&json, NULL, outcome->ids.items[i]);
    pdb_json_end_array(&json);
    write_remarks(&json, "errors", &outcome->errors);
    write_remarks(&json, "warnings", &outcome->warnings);
    write_repeats(&json, outcome);
    write_dumps(&json, outcome);
    if (outcome->is_dry_run)
        write_plans(&json, outcome);
    if (outcome->is_interrupted)
        pdb_json_bool(&json, "interrupted", true);
    pdb_json_end_object(&json);
}

static struct pdb_error *copy_member(struct pdb_arena *arena, const cJSON *object, const char *key, struct pdb_str *out)
{
    return pdb_str_copy(arena, pdb_cjson_text(object, key), out);
}

static struct pdb_error *add_remarks(struct pdb_arena *arena, const cJSON *array, pdb_remarks *remarks)
{
    for (const cJSON *item = pdb_cjson_first(array); item; item = item->next) {
        struct pdb_remark remark;
        PDB_TRY(copy_member(arena, item, "path", &remark.path));
        PDB_TRY(copy_member(arena, item, "message", &remark.message));
        PDB_TRY(copy_member(arena, item, "code", &remark.code));
        PDB_TRY(PDB_VEC_PUSH(arena, remarks, remark));
    }
    return NULL;
}

static struct pdb_error *add_plan(struct pdb_outcome *outcome, const cJSON *item)
{
    struct pdb_plan plan;
    PDB_TRY(copy_member(outcome->arena, item, "path", &plan.path));
    PDB_TRY(copy_member(outcome->arena, item, "format", &plan.format));
    PDB_TRY(pdb_time_parse(pdb_cjson_text(item, "time"), 0, &plan.time));
    pdb_label_list labels = {0};
    for (const cJSON *member = pdb_cjson_first(pdb_cjson_get(item, "labels")); member; member = member->next) {
        struct pdb_label label = {0};
        PDB_TRY(pdb_str_copy(outcome->arena, pdb_str_of(member->string), &label.key));
        PDB_TRY(pdb_str_copy(outcome->arena, pdb_str_of(member->valuestring), &label.text));
        PDB_TRY(PDB_VEC_PUSH(outcome->arena, &labels, label));
    }
    plan.labels = (struct pdb_labels){labels.items, labels.len};
    return PDB_VEC_PUSH(outcome->arena, &outcome->plans, plan);
}

static struct pdb_error *add_lists(struct pdb_outcome *outcome, const cJSON *root)
{
    struct pdb_arena *arena = outcome->arena;
    for (const cJSON *item = pdb_cjson_first(pdb_cjson_get(root, "ids")); item; item = item->next)
        PDB_TRY(PDB_VEC_PUSH(arena, &outcome->ids, pdb_cjson_int(item, 0)));
    for (const cJSON *item = pdb_cjson_first(pdb_cjson_get(root, "repeats")); item; item = item->next) {
        struct pdb_repeat repeat = {.id = pdb_cjson_int(pdb_cjson_get(item, "id"), 0)};
        PDB_TRY(copy_member(arena, item, "path", &repeat.path));
        PDB_TRY(PDB_VEC_PUSH(arena, &outcome->repeats, repeat));
    }
    for (const cJSON *item = pdb_cjson_first(pdb_cjson_get(root, "dumps")); item; item = item->next) {
        struct pdb_ingested_dump dump = {
            .id = pdb_cjson_int(pdb_cjson_get(item, "id"), 0),
            .graphs = pdb_cjson_int(pdb_cjson_get(item, "graphs"), 0),
            .is_duplicate = cJSON_IsTrue(pdb_cjson_get(item, "duplicate")),
        };
        PDB_TRY(copy_member(arena, item, "path", &dump.path));
        PDB_TRY(PDB_VEC_PUSH(arena, &outcome->dumps, dump));
    }
    for (const cJSON *item = pdb_cjson_first(pdb_cjson_get(root, "inputs")); item; item = item->next)
        PDB_TRY(add_plan(outcome, item));
    return NULL;
}

struct pdb_error *pdb_outcome_add_json(struct pdb_outcome *outcome, struct pdb_str text)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const cJSON *root;
    PDB_TRY(pdb_error_wrap(pdb_cjson_parse(&scratch, text, &root), "the daemon's answer"));
    if (!pdb_cjson_get(root, "stored"))
        return pdb_error_new(PDB_IO, "the daemon's answer does not say what it stored");
    outcome->skipped += pdb_cjson_int(pdb_cjson_get(root, "skipped"), 0);
    outcome->is_interrupted |= cJSON_IsTrue(pdb_cjson_get(root, "interrupted"));
    PDB_TRY(add_remarks(outcome->arena, pdb_cjson_get(root, "errors"), &outcome->errors));
    PDB_TRY(add_remarks(outcome->arena, pdb_cjson_get(root, "warnings"), &outcome->warnings));
    return add_lists(outcome, root);
}
