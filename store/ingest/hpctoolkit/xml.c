/* Parses experiment.xml with expat. Unknown elements and attributes are ignored, as files do not obey their own DTD. */
#include <expat.h>
#include <inttypes.h>

#include "base/interner.h"
#include "store/ingest/hpctoolkit/experiment.h"

enum { CHUNK_SIZE = 1 << 20, ENTRY_FLAG = 4, SHOW_NEVER = 4 };

struct table_entry {
    struct pdb_str name;
    int64_t flag;
};

/** Modules, files or procedures, by their sparse ids. */
struct table {
    struct pdb_str_interner ids;
    PDB_VEC(struct table_entry) entries;
};

/** What the children of an open XML element inherit. */
struct level {
    pdb_id element;
    struct pdb_str file;
    bool in_tree, in_metric, is_inlined_call;
};

struct parser {
    XML_Parser expat;
    struct pdb_error *error;
    struct pdb_hpc_experiment *experiment;
    struct pdb_arena *scratch;
    struct table modules, files, procedures;
    struct pdb_int_interner column_ids;
    PDB_VEC(struct level) levels;
    const char **attributes;
    size_t attribute_count; /* Names and values that the element spells out, without the DTD's defaults. */
    size_t stray_values;
    bool has_tree;
};

static struct pdb_str attribute(const struct parser *parser, const char *name)
{
    for (size_t i = 0; i < parser->attribute_count; i += 2)
        if (strcmp(parser->attributes[i], name) == 0)
            return pdb_str_of(parser->attributes[i + 1]);
    return (struct pdb_str){0};
}

/** Leaves *out as it is if the attribute is absent. */
static struct pdb_error *int_attribute(const struct parser *parser, const char *name, int64_t *out)
{
    struct pdb_str text = attribute(parser, name);
    if (text.len && !pdb_str_to_int(text, out))
        return pdb_error_new(PDB_MALFORMED, "%s=\"%.*s\" is not a whole number", name, PDB_STR_ARG(text));
    return NULL;
}

static struct pdb_error *number_attribute(const struct parser *parser, const char *name, double *out)
{
    struct pdb_str text = attribute(parser, name);
    if (!pdb_str_to_double(pdb_str_trim(text), out))
        return pdb_error_new(PDB_MALFORMED, "%s=\"%.*s\" is not a number", name, PDB_STR_ARG(text));
    return NULL;
}

static struct pdb_error *add_entry(struct parser *parser, struct table *table)
{
    pdb_id id;
    PDB_TRY(pdb_intern_str(parser->scratch, &table->ids, attribute(parser, "i"), &id));
    PDB_TRY(PDB_VEC_RESIZE(parser->scratch, &table->entries, table->ids.keys.len));
    PDB_TRY(int_attribute(parser, "f", &table->entries.items[id].flag));
    return pdb_str_copy(parser->scratch, attribute(parser, "n"), &table->entries.items[id].name);
}

/** An attribute that is no id of the table is the name itself, and lasts only as long as its element is current. */
static struct table_entry look_up(const struct parser *parser, const struct table *table, const char *name)
{
    struct pdb_str text = attribute(parser, name);
    pdb_id id = pdb_find_str(&table->ids, text);
    return id == PDB_NO_ID ? (struct table_entry){.name = text} : table->entries.items[id];
}

static struct pdb_error *start_module(struct parser *parser, PDB_UNUSED struct level *level)
{
    return add_entry(parser, &parser->modules);
}

static struct pdb_error *start_file(struct parser *parser, PDB_UNUSED struct level *level)
{
    return add_entry(parser, &parser->files);
}

static struct pdb_error *start_procedure(struct parser *parser, PDB_UNUSED struct level *level)
{
    return add_entry(parser, &parser->procedures);
}

static struct pdb_error *start_header(struct parser *parser, PDB_UNUSED struct level *level)
{
    return pdb_str_copy(parser->scratch, attribute(parser, "n"), &parser->experiment->run->title);
}

static struct pdb_error *start_metric(struct parser *parser, struct level *level)
{
    struct pdb_str kind = attribute(parser, "v"), type = attribute(parser, "t");
    struct pdb_hpc_column column = {
        .summary = {.order = -1, .partner = -1, .is_inclusive = !pdb_str_is(type, "exclusive")},
        .kind = pdb_str_is(kind, "derived-incr") ? PDB_HPC_ACCUMULATOR
                : pdb_str_is(kind, "derived")    ? PDB_HPC_DERIVED
                : pdb_str_is(kind, "final")      ? PDB_HPC_FINAL
                                                 : PDB_HPC_RAW,
        .period = 1,
    };
    struct pdb_summary *summary = &column.summary;
    int64_t show = 1, show_percent = 1;
    PDB_TRY(pdb_str_copy(parser->experiment->run->profile->arena, attribute(parser, "n"), &summary->name));
    PDB_TRY(int_attribute(parser, "i", &summary->id));
    PDB_TRY(int_attribute(parser, "o", &summary->order));
    PDB_TRY(int_attribute(parser, "partner", &summary->partner));
    PDB_TRY(int_attribute(parser, "show", &show));
    PDB_TRY(int_attribute(parser, "show-percent", &show_percent));
    summary->is_hidden = show == 0 || show == SHOW_NEVER;
    summary->shows_percent = show_percent != 0;

    pdb_id index;
    PDB_TRY(pdb_intern_int(parser->scratch, &parser->column_ids, (uint64_t)summary->id, &index));
    if (index < parser->experiment->columns.len)
        return pdb_error_new(PDB_MALFORMED, "two metrics have the id %" PRId64, summary->id);
    level->in_metric = true;
    return PDB_VEC_PUSH(parser->scratch, &parser->experiment->columns, column);
}

static struct pdb_hpc_column *last_column(const struct parser *parser)
{
    return &parser->experiment->columns.items[parser->experiment->columns.len - 1];
}

static struct pdb_error *start_formula(struct parser *parser, struct level *level)
{
    if (!level->in_metric)
        return NULL;
    struct pdb_summary *summary = &last_column(parser)->summary;
    struct pdb_str type = attribute(parser, "t");
    struct pdb_str *formula = pdb_str_is(type, "combine") ? &summary->combine
                              : pdb_str_is(type, "view")  ? &summary->view
                                                          : &summary->finalize;
    return pdb_str_copy(parser->experiment->run->profile->arena, attribute(parser, "frm"), formula);
}

static struct pdb_error *start_property(struct parser *parser, struct level *level)
{
    if (!level->in_metric)
        return NULL;
    struct pdb_hpc_column *column = last_column(parser);
    struct pdb_str name = attribute(parser, "n");
    if (pdb_str_is(name, "units"))
        column->counts_events = pdb_str_is(attribute(parser, "v"), "events");
    return pdb_str_is(name, "period") ? number_attribute(parser, "v", &column->period) : NULL;
}

static struct pdb_error *start_thread_column(struct parser *parser, PDB_UNUSED struct level *level)
{
    struct pdb_str name = attribute(parser, "n");
    if (!pdb_str_ends_with(name, PDB_STR(" (I)")))
        return NULL;
    struct pdb_hpc_thread_column column = {0};
    PDB_TRY(pdb_str_copy(parser->scratch, pdb_str_slice(name, 0, name.len - strlen(" (I)")), &column.name));
    PDB_TRY(int_attribute(parser, "db-id", &column.index));
    return PDB_VEC_PUSH(parser->scratch, &parser->experiment->thread_columns, column);
}

static struct pdb_error *start_flat_profile(PDB_UNUSED struct parser *parser, PDB_UNUSED struct level *level)
{
    return pdb_error_new(PDB_UNSUPPORTED, "this is a flat profile (SecFlatProfile); profdb reads call path profiles");
}

static struct pdb_error *start_tree(struct parser *parser, struct level *level)
{
    level->in_tree = parser->has_tree = true;
    return NULL;
}

static struct pdb_error *start_value(struct parser *parser, struct level *level)
{
    int64_t id = -1;
    struct pdb_hpc_value value = {.element = level->element};
    PDB_TRY(int_attribute(parser, "n", &id));
    PDB_TRY(number_attribute(parser, "v", &value.value));
    pdb_id column = pdb_find_int(&parser->column_ids, (uint64_t)id);
    if (column != PDB_NO_ID)
        return PDB_VEC_PUSH(parser->scratch, &parser->experiment->columns.items[column].values, value);
    parser->stray_values++;
    return NULL;
}

/** Reads "12" or "12-20". */
static struct pdb_error *read_lines(const struct parser *parser, struct pdb_hpc_scope *scope)
{
    struct pdb_str text = attribute(parser, "l"), last = text, first;
    if (!pdb_str_split(&last, '-', &first))
        return NULL;
    if (!pdb_str_to_int(first, &scope->line) || (last.len && !pdb_str_to_int(last, &scope->last_line)))
        return pdb_error_new(PDB_MALFORMED, "l=\"%.*s\" is neither a line nor a range of lines", PDB_STR_ARG(text));
    if (scope->last_line <= scope->line)
        scope->last_line = 0;
    return NULL;
}

static struct pdb_error *add_element(struct parser *parser, struct level *level, struct pdb_hpc_scope scope,
                                     struct pdb_hpc_element element)
{
    struct pdb_hpc_experiment *experiment = parser->experiment;
    struct pdb_hpc_element *parent = &experiment->elements.items[level->element];
    parent->has_children = true;
    element.parent = level->element;
    if (!scope.file.len)
        scope.file = level->file;
    PDB_TRY(read_lines(parser, &scope));
    PDB_TRY(int_attribute(parser, "i", &element.id));
    PDB_TRY(pdb_hpc_add_scope(experiment->run, parent->scope, &scope, &element.scope));
    level->element = (pdb_id)experiment->elements.len;
    level->is_inlined_call = false;
    return PDB_VEC_PUSH(parser->scratch, &experiment->elements, element);
}

static struct pdb_error *start_statement(struct parser *parser, struct level *level)
{
    return add_element(parser, level, (struct pdb_hpc_scope){.kind = PDB_LINE},
                       (struct pdb_hpc_element){.is_statement = true});
}

static struct pdb_error *start_call(struct parser *parser, struct level *level)
{
    return add_element(parser, level, (struct pdb_hpc_scope){.kind = PDB_LINE},
                       (struct pdb_hpc_element){.is_call = true});
}

static struct pdb_error *start_loop(struct parser *parser, struct level *level)
{
    struct pdb_hpc_scope scope = {.kind = PDB_LOOP, .file = look_up(parser, &parser->files, "f").name};
    return add_element(parser, level, scope, (struct pdb_hpc_element){0});
}

/** What PF and Pr share: a name, a module, and a file that their children inherit. */
static struct pdb_error *read_code(struct parser *parser, struct level *level, struct pdb_hpc_scope *out)
{
    struct table_entry procedure = look_up(parser, &parser->procedures, "n");
    *out = (struct pdb_hpc_scope){.kind = procedure.flag == ENTRY_FLAG ? PDB_ENTRY : PDB_FRAME,
                                  .name = procedure.name,
                                  .module = look_up(parser, &parser->modules, "lm").name};
    struct pdb_str file = look_up(parser, &parser->files, "f").name;
    if (file.len || procedure.name.len)
        level->file = file;
    bool is_borrowed = file.len && file.data == attribute(parser, "f").data;
    return is_borrowed ? pdb_str_copy(parser->scratch, file, &level->file) : NULL;
}

static struct pdb_error *start_frame(struct parser *parser, struct level *level)
{
    struct pdb_hpc_scope scope;
    PDB_TRY(read_code(parser, level, &scope));
    if (!scope.name.len)
        scope.name = PDB_STR("<unknown procedure>");
    return add_element(parser, level, scope, (struct pdb_hpc_element){0});
}

/** A Pr without a name is an inlined call, and those inside it are its callees. Any other is a block. */
static struct pdb_error *start_inlined_code(struct parser *parser, struct level *level)
{
    struct pdb_hpc_scope scope;
    PDB_TRY(read_code(parser, level, &scope));
    bool is_call = !scope.name.len;
    scope.kind = is_call ? PDB_LINE : level->is_inlined_call ? PDB_FRAME : PDB_BLOCK;
    scope.is_inlined = scope.kind == PDB_FRAME || pdb_str_is(scope.name, "<inline>");
    PDB_TRY(add_element(parser, level, scope, (struct pdb_hpc_element){.is_call = is_call}));
    level->is_inlined_call = is_call;
    return NULL;
}

static const struct {
    const char *name;
    bool in_tree;
    struct pdb_error *(*start)(struct parser *parser, struct level *level);
} handlers[] = {
    {"M", true, start_value},
    {"S", true, start_statement},
    {"C", true, start_call},
    {"PF", true, start_frame},
    {"Pr", true, start_inlined_code},
    {"L", true, start_loop},
    {"Procedure", false, start_procedure},
    {"File", false, start_file},
    {"LoadModule", false, start_module},
    {"Metric", false, start_metric},
    {"MetricFormula", false, start_formula},
    {"NV", false, start_property},
    {"MetricDB", false, start_thread_column},
    {"Header", false, start_header},
    {"SecCallPathProfileData", false, start_tree},
    {"SecFlatProfile", false, start_flat_profile},
};

static struct pdb_error *check_root(const struct parser *parser, const char *name)
{
    if (strcmp(name, "CSPROFILE") == 0 || strcmp(name, "HPCVIEWER") == 0)
        return pdb_error_new(PDB_UNSUPPORTED, "this is a version 1 database (%s); profdb reads XML version 2", name);
    if (strcmp(name, "HPCToolkitExperiment") != 0)
        return pdb_error_new(PDB_MALFORMED, "the root element is %s, not HPCToolkitExperiment", name);
    struct pdb_str version = attribute(parser, "version");
    if (version.len && !pdb_str_starts_with(version, PDB_STR("2.")))
        return pdb_error_new(PDB_UNSUPPORTED, "this is XML version %.*s; profdb reads XML version 2",
                             PDB_STR_ARG(version));
    return NULL;
}

static struct pdb_error *start_element(struct parser *parser, const char *name)
{
    struct level level = {0};
    if (parser->levels.len)
        level = parser->levels.items[parser->levels.len - 1];
    else
        PDB_TRY(check_root(parser, name));
    for (size_t i = 0; i < PDB_COUNT_OF(handlers); i++) {
        if (handlers[i].in_tree == level.in_tree && strcmp(handlers[i].name, name) == 0) {
            PDB_TRY(handlers[i].start(parser, &level));
            break;
        }
    }
    return PDB_VEC_PUSH(parser->scratch, &parser->levels, level);
}

static void stop_on_error(struct parser *parser, struct pdb_error *err)
{
    parser->error = pdb_error_wrap(err, "line %lu", XML_GetCurrentLineNumber(parser->expat));
    XML_StopParser(parser->expat, XML_FALSE);
}

static void on_start(void *data, const char *name, const char **attributes)
{
    struct parser *parser = data;
    parser->attributes = attributes;
    parser->attribute_count = (size_t)XML_GetSpecifiedAttributeCount(parser->expat);
    struct pdb_error *err = parser->error ? NULL : start_element(parser, name);
    if (err)
        stop_on_error(parser, err);
}

static void on_end(void *data, PDB_UNUSED const char *name)
{
    struct parser *parser = data;
    if (!parser->error)
        parser->levels.len--;
}

/** HPCToolkit declares no entities, so refusing them all costs nothing and rules out bombs and external files. */
static void on_entity(void *data, const char *name, PDB_UNUSED int is_parameter, PDB_UNUSED const char *value,
                      PDB_UNUSED int length, PDB_UNUSED const char *base, PDB_UNUSED const char *system_id,
                      PDB_UNUSED const char *public_id, PDB_UNUSED const char *notation)
{
    struct parser *parser = data;
    if (!parser->error)
        stop_on_error(parser, pdb_error_new(PDB_MALFORMED,
                                            "it declares the XML entity \"%s\"; entities are refused, "
                                            "as they can expand without bound",
                                            name));
}

static struct pdb_error *syntax_error(const struct parser *parser)
{
    enum XML_Error code = XML_GetErrorCode(parser->expat);
    if (code == XML_ERROR_NO_MEMORY)
        return pdb_error_no_memory();
    bool is_cut = code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN || code == XML_ERROR_PARTIAL_CHAR;
    return pdb_error_new(PDB_MALFORMED, "line %lu, column %lu: %s", XML_GetCurrentLineNumber(parser->expat),
                         XML_GetCurrentColumnNumber(parser->expat) + 1,
                         is_cut ? "the XML is cut short" : XML_ErrorString(code));
}

static void free_expat(void *expat)
{
    XML_ParserFree(expat);
}

struct pdb_error *pdb_hpc_parse_xml(struct pdb_hpc_experiment *experiment, struct pdb_str xml)
{
    struct pdb_hpc_run *run = experiment->run;
    struct parser parser = {.expat = XML_ParserCreate(NULL), .experiment = experiment, .scratch = run->scratch};
    if (!parser.expat)
        return pdb_error_no_memory();
    PDB_TRY(pdb_arena_defer(run->scratch, free_expat, parser.expat));
    XML_SetUserData(parser.expat, &parser);
    XML_SetElementHandler(parser.expat, on_start, on_end);
    XML_SetEntityDeclHandler(parser.expat, on_entity);
    PDB_TRY(PDB_VEC_PUSH(run->scratch, &experiment->elements, (struct pdb_hpc_element){.id = 1}));

    do {
        struct pdb_str chunk = pdb_str_slice(xml, 0, CHUNK_SIZE);
        xml = pdb_str_slice(xml, chunk.len, xml.len);
        if (XML_Parse(parser.expat, chunk.data, (int)chunk.len, xml.len == 0) != XML_STATUS_OK)
            return parser.error ? parser.error : syntax_error(&parser);
    } while (xml.len);

    if (!parser.has_tree)
        return pdb_error_new(PDB_MALFORMED, "it has no SecCallPathProfileData element");
    if (parser.stray_values)
        return pdb_reading_warn(run->reading, "skipped %zu values of metrics that are not in the metric table",
                                parser.stray_values);
    return NULL;
}
