/* Reduces locations to nodes. Names and paths are worked out once for each function. */
#include "query/graph/node.h"

#include <inttypes.h>
#include <stdio.h>

#include "query/graph/names.h"

static const char *const granularities[] = {
    [PDB_BY_FUNCTIONS] = "functions",
    [PDB_BY_FILE_FUNCTIONS] = "filefunctions",
    [PDB_BY_FILES] = "files",
    [PDB_BY_LINES] = "lines",
    [PDB_BY_ADDRESSES] = "addresses",
    [PDB_BY_METHODS] = "methods",
    [PDB_BY_CLASSES] = "classes",
    [PDB_BY_PACKAGES] = "packages",
    NULL,
};

#define FIELD(name) offsetof(struct pdb_node_options, name)
static const struct pdb_option node_options[] = {
    {"granularity", "WHAT", "What counts as one node", "functions", pdb_parse_choice, FIELD(granularity),
     .choices = granularities},
    {"noinlines", .help = "Count inlined calls as part of their caller", .parse = pdb_parse_switch,
     .field = FIELD(noinlines)},
    {"showcolumns", .help = "Tell the columns of a line apart", .parse = pdb_parse_switch, .field = FIELD(showcolumns)},
    {"source-path", "DIRS", "Folders with source files, separated by colons", .parse = pdb_parse_text,
     .field = FIELD(source_path), .flags = PDB_OPTION_LOCAL, .sent_as = "source-names"},
    {"source-names", "NAMES", .parse = pdb_parse_text, .field = FIELD(source_names), .flags = PDB_OPTION_HIDDEN},
    {"trim-path", "DIRS", "Prefixes to remove from file names, separated by colons", .parse = pdb_parse_text,
     .field = FIELD(trim_path)},
};

const struct pdb_option_group pdb_node_group = PDB_OPTION_GROUP("Nodes", node_options, struct pdb_node_options);

enum { PATH_OPTIONS = 3 }; /* The last of the table. */
const struct pdb_option_group pdb_source_path_group = {"Source files",
                                                       node_options + PDB_COUNT_OF(node_options) - PATH_OPTIONS,
                                                       PATH_OPTIONS, sizeof(struct pdb_node_options)};

struct pdb_function_names {
    struct pdb_str name, file; /* What the granularity keeps of them. */
    bool is_known;
    pdb_id node; /* PDB_NO_ID unless all of the function's lines are one node. */
};

int pdb_node_compare(const struct pdb_node *a, const struct pdb_node *b)
{
    if (a == b)
        return 0;
    int order = pdb_str_compare(a->label, b->label);
    order = order ? order : pdb_str_compare(a->name, b->name);
    order = order ? order : PDB_COMPARE(a->address, b->address);
    order = order ? order : pdb_str_compare(a->file, b->file);
    order = order ? order : PDB_COMPARE(a->start_line, b->start_line);
    order = order ? order : PDB_COMPARE(a->line, b->line);
    order = order ? order : PDB_COMPARE(a->column, b->column);
    return order ? order : pdb_str_compare(a->object, b->object);
}

struct pdb_error *pdb_node_set_label(struct pdb_arena *arena, struct pdb_node *node)
{
    bool has_place = node->line || node->file.len;
    if (node->name.len && !has_place && !node->address) {
        node->label = node->name;
        return NULL;
    }
    char address[24] = "";
    char line[48] = "";
    if (node->address)
        snprintf(address, sizeof address, "%016" PRIx64 " ", node->address);
    if (node->line && node->column)
        snprintf(line, sizeof line, ":%" PRId64 ":%" PRId64, node->line, node->column);
    else if (node->line)
        snprintf(line, sizeof line, ":%" PRId64, node->line);

    struct pdb_str parts[] = {pdb_str_of(address), node->name, {0}, node->file, pdb_str_of(line)};
    if (node->name.len) {
        parts[2] = pdb_str_of(has_place ? " " : "");
    } else if (!has_place && node->object.len) {
        parts[2] = PDB_STR("[");
        parts[3] = pdb_str_base_name(node->object);
        parts[4] = PDB_STR("]");
    } else if (!has_place) {
        parts[2] = PDB_STR("<unknown>");
    }
    return pdb_str_join(arena, parts, PDB_COUNT_OF(parts), PDB_STR(""), &node->label);
}

static bool is_same_node(const struct pdb_node *a, const struct pdb_node *b)
{
    return a->address == b->address && a->line == b->line && a->column == b->column && a->start_line == b->start_line &&
           pdb_str_equal(a->name, b->name) && pdb_str_equal(a->file, b->file) && pdb_str_equal(a->object, b->object);
}

static uint64_t hash_node(const struct pdb_node *node)
{
    uint64_t hash = pdb_hash_str(pdb_hash_str(pdb_hash_str(0, node->name), node->file), node->object);
    hash = pdb_hash_int(pdb_hash_int(hash, node->address), (uint64_t)node->start_line);
    return pdb_hash_int(pdb_hash_int(hash, (uint64_t)node->line), (uint64_t)node->column);
}

static struct pdb_error *intern_node(struct pdb_node_table *table, struct pdb_node *node, pdb_id *out)
{
    struct pdb_probe probe;
    PDB_TRY(pdb_index_probe(table->arena, &table->index, hash_node(node), &probe));
    while (pdb_probe_next(&probe, out))
        if (is_same_node(&table->nodes.items[*out], node))
            return NULL;
    *out = (pdb_id)table->nodes.len;
    PDB_TRY(pdb_node_set_label(table->arena, node));
    PDB_TRY(PDB_VEC_PUSH(table->arena, &table->nodes, *node));
    pdb_probe_insert(&probe, *out);
    return NULL;
}

struct pdb_error *pdb_node_name(struct pdb_arena *arena, enum pdb_granularity granularity,
                                const struct pdb_function *function, struct pdb_str *out)
{
    *out = granularity == PDB_BY_FILES ? PDB_STR("") : function->name;
    if (granularity == PDB_BY_METHODS && function->system_name.len)
        *out = function->system_name;
    if (granularity == PDB_BY_PACKAGES && function->name.len)
        *out = pdb_function_package(function);
    return granularity == PDB_BY_CLASSES && function->name.len ? pdb_function_class(arena, function, out) : NULL;
}

static struct pdb_error *name_function(const struct pdb_node_table *table, const struct pdb_function *function,
                                       struct pdb_function_names *out)
{
    enum pdb_granularity granularity = table->options->granularity;
    bool keeps_file = granularity >= PDB_BY_FILE_FUNCTIONS && granularity <= PDB_BY_ADDRESSES;
    *out = (struct pdb_function_names){.is_known = true, .node = PDB_NO_ID};
    PDB_TRY(pdb_node_name(table->arena, granularity, function, &out->name));
    return keeps_file ? pdb_node_trim_path(table->arena, table->options, function->file, &out->file) : NULL;
}

static struct pdb_error *find_node(struct pdb_node_table *table, const struct pdb_location *location,
                                   const struct pdb_line *line, pdb_id *out)
{
    const struct pdb_function *function = &table->catalog->functions.items[line->function];
    struct pdb_function_names *names = &table->functions[line->function];
    if (!names->is_known)
        PDB_TRY(name_function(table, function, names));
    *out = names->node;
    if (*out != PDB_NO_ID)
        return NULL;

    const struct pdb_node_options *options = table->options;
    bool by_address = options->granularity == PDB_BY_ADDRESSES;
    bool by_line = by_address || options->granularity == PDB_BY_LINES;
    bool by_group = options->granularity == PDB_BY_FILES || pdb_granularity_is_class_or_package(options->granularity);
    bool by_object = options->keep_object || (!names->name.len && !(by_group && names->file.len));
    struct pdb_node node = {
        .name = names->name,
        .file = names->file,
        .object = by_object ? table->catalog->mappings.items[location->mapping].file : PDB_STR(""),
        .address = by_address ? pdb_location_address(table->catalog, location) : 0,
        .start_line = by_object && !by_group ? function->start_line : 0,
        .line = by_line ? line->line : 0,
        .column = by_line && (options->showcolumns || (by_address && !options->noinlines)) ? line->column : 0,
    };
    PDB_TRY(intern_node(table, &node, out));
    if (!by_line && !by_object)
        names->node = *out;
    return NULL;
}

struct pdb_error *pdb_node_table_add_location(struct pdb_node_table *table, pdb_id id)
{
    static const struct pdb_line blank_line;
    const struct pdb_location *location = &table->catalog->locations.items[id];
    size_t count = PDB_MAX(location->line_count, 1);
    const struct pdb_line *outermost = location->line_count ? &location->lines[count - 1] : &blank_line;
    if (table->options->noinlines)
        count = location->is_inlined ? 0 : 1;

    struct pdb_step *steps;
    PDB_TRY(PDB_NEW(table->arena, count, &steps));
    for (size_t i = 0; i < count; i++) {
        pdb_id node;
        PDB_TRY(find_node(table, location, outermost - i, &node));
        steps[i] = pdb_step_of(node, i > 0 || location->is_inlined);
    }
    table->locations[id] = (struct pdb_steps){steps, count};
    return NULL;
}

struct pdb_error *pdb_node_table_init(struct pdb_node_table *table, struct pdb_arena *arena,
                                      const struct pdb_catalog *catalog, const struct pdb_node_options *options)
{
    *table = (struct pdb_node_table){.arena = arena, .catalog = catalog, .options = options};
    PDB_TRY(PDB_NEW(arena, catalog->functions.len, &table->functions));
    return PDB_NEW(arena, catalog->locations.len, &table->locations);
}
