/* The small languages. An input is a line with the name of one, and then the text. */
#include "base/escape.h"
#include "base/units.h"
#include "client/command_line.h"
#include "daemon/scrape/targets.h"
#include "daemon/sockets.h"
#include "query/graph/names.h"
#include "query/ingest/path_labels.h"
#include "query/regress/rule.h"
#include "query/scopes/formula.h"
#include "query/scopes/glob.h"
#include "query/select/source.h"
#include "query/symbols/demangle.h"
#include "tests/fuzz/targets/targets.h"

#define NOW (1800000000 * PDB_SECOND)

static struct pdb_error *selector(struct pdb_arena *arena, struct pdb_str text)
{
    const struct pdb_label label = {.key = PDB_STR("host"), .text = PDB_STR("a")};
    pdb_selector parsed = {0};
    bool passes;
    PDB_TRY(pdb_selector_parse(arena, text, &parsed));
    return pdb_selector_test(&parsed, (struct pdb_labels){&label, 1}, &passes);
}

static struct pdb_error *source(struct pdb_arena *arena, struct pdb_str text)
{
    struct pdb_source parsed;
    PDB_TRY(pdb_str_copy(arena, text, &text));
    return pdb_source_parse(arena, (struct pdb_origin){.may_read_disk = false}, text, &parsed);
}

static struct pdb_error *formula(struct pdb_arena *arena, struct pdb_str text)
{
    static const double column[] = {0, 2.5};
    struct pdb_formula parsed;
    double *results;
    PDB_TRY(pdb_formula_parse(arena, text, &parsed));
    for (size_t i = 0; i < parsed.references.len; i++)
        parsed.references.items[i].values = column;
    return pdb_formula_evaluate_all(arena, &parsed, PDB_COUNT_OF(column), &results);
}

static struct pdb_error *glob(struct pdb_arena *arena, struct pdb_str text)
{
    struct pdb_regex *regex;
    return pdb_glob_compile(arena, text, &regex);
}

static struct pdb_error *moment(PDB_UNUSED struct pdb_arena *arena, struct pdb_str text)
{
    int64_t time, again;
    PDB_TRY(pdb_time_parse(text, NOW, &time));
    REQUIRE_OK(pdb_time_parse(pdb_str_of(pdb_time_text(time).text), NOW, &again));
    REQUIRE(again == time);
    return NULL;
}

static struct pdb_error *duration(PDB_UNUSED struct pdb_arena *arena, struct pdb_str text)
{
    int64_t parsed;
    PDB_TRY(pdb_duration_parse(text, &parsed));
    REQUIRE(parsed >= 0);
    return NULL;
}

static struct pdb_error *size(PDB_UNUSED struct pdb_arena *arena, struct pdb_str text)
{
    int64_t parsed;
    pdb_unit_text(1e18, text, PDB_STR("auto"));
    PDB_TRY(pdb_size_parse(text, &parsed));
    REQUIRE(parsed >= 0);
    return NULL;
}

static struct pdb_error *path_pattern(struct pdb_arena *arena, struct pdb_str text)
{
    const struct pdb_str path = PDB_STR("1.0/a/cpu.pb");
    struct pdb_option_value value = {.arena = arena};
    struct pdb_path_pattern pattern = {0};
    struct pdb_labels labels;
    bool matched;
    PDB_TRY(pdb_str_copy(arena, text, &value.text));
    PDB_TRY(pdb_parse_path_pattern(&value, &pattern));
    PDB_TRY(pdb_path_pattern_match(&pattern, path, &matched));
    return matched ? pdb_path_pattern_labels(arena, &pattern, path, &(pdb_label_list){0}, &labels) : NULL;
}

static struct pdb_error *endpoint(PDB_UNUSED struct pdb_arena *arena, struct pdb_str text)
{
    struct pdb_endpoint parsed;
    return pdb_endpoint_parse(text, &parsed);
}

static struct pdb_error *rule(struct pdb_arena *arena, struct pdb_str text)
{
    return pdb_rule_parse(PDB_RULE_WATCH, text, &(struct pdb_request){.arena = arena, .now = NOW});
}

/* They are listed, and never contacted. */
static struct pdb_error *scrape_targets(struct pdb_arena *arena, struct pdb_str text)
{
    pdb_targets targets = {0};
    size_t repeats = 0;
    return pdb_targets_list(arena, &(struct pdb_scrape_options){.pages = 1}, &text, &targets, &repeats);
}

/* `pprof` looks whether its words name files, so none may lead out of the present folder. */
static struct pdb_error *command_line(struct pdb_arena *arena, struct pdb_str text)
{
    pdb_strs words = {0};
    if (pdb_str_find(text, PDB_STR("/")) != PDB_NOWHERE)
        return pdb_error_new(PDB_USAGE, "a word has a slash");
    while (text.len)
        PDB_TRY(PDB_VEC_PUSH(arena, &words, pdb_fuzz_take_line(arena, &text)));
    return pdb_command_line_parse(arena, words, &(struct pdb_command_line){0});
}

static struct pdb_error *function_name(struct pdb_arena *arena, struct pdb_str text)
{
    struct pdb_function function = {.name = text, .system_name = text};
    struct pdb_str part;
    PDB_TRY(pdb_demangle(arena, PDB_DEMANGLE_DEFAULT, &function));
    pdb_function_package(&function);
    PDB_TRY(pdb_function_class(arena, &function, &part));
    PDB_TRY(pdb_name_shorten(arena, function.name, &part));

    struct pdb_out out = {.arena = arena};
    pdb_escape_text(&out, text);
    pdb_json_str(&(struct pdb_json){.out = &out}, NULL, text);
    return pdb_out_flush(&out);
}

struct pdb_error *pdb_fuzz_expression(struct pdb_arena *arena, struct pdb_str input)
{
    static const struct {
        const char *name;
        pdb_fuzz_target *run;
    } languages[] = {
        {"selector", selector},
        {"source", source},
        {"formula", formula},
        {"glob", glob},
        {"time", moment},
        {"duration", duration},
        {"size", size},
        {"path", path_pattern},
        {"endpoint", endpoint},
        {"rule", rule},
        {"targets", scrape_targets},
        {"name", function_name},
        {"words", command_line},
    };
    struct pdb_str name = pdb_fuzz_take_line(arena, &input);
    for (size_t i = 0; i < PDB_COUNT_OF(languages); i++)
        if (pdb_str_is(name, languages[i].name))
            return languages[i].run(arena, input);
    return pdb_error_new(PDB_USAGE, "no such language");
}
