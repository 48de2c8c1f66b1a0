/* Puts a flame graph together. */
#include "query/flame/flame.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/interner.h"
#include "query/flame/around.h"
#include "query/graph/names.h"

enum { MAX_FRAMES = 1000000, MAX_DEPTH = 10000, MAX_NAME = 1000 };

static const struct pdb_option flame_options[] = {
    {.name = "inverted",
     .help = "Start from where the cost arises, with callers below",
     .parse = pdb_parse_switch,
     .field = offsetof(struct pdb_flame_options, inverted)},
    {.name = "around",
     .value_name = "NAME",
     .help = "Draw one function, by its whole name, with its callees; inverted, with its callers",
     .parse = pdb_parse_text,
     .field = offsetof(struct pdb_flame_options, around)},
    {.name = "zoom",
     .value_name = "NAME",
     .help = "Draw only what is below a frame. Name each frame on the way to it, from the first row",
     .parse = pdb_parse_texts,
     .field = offsetof(struct pdb_flame_options, zoom),
     .flags = PDB_OPTION_REPEATS},
    {.name = "skip",
     .value_name = "N",
     .help = "Leave out the N widest children of the zoomed frame, to see the narrow ones",
     .parse = pdb_parse_count,
     .field = offsetof(struct pdb_flame_options, skip)},
    {.name = "nodecount",
     .value_name = "N",
     .help = "Keep only the widest N frames of each view; 0 for as many as may be",
     .fallback = "10000",
     .parse = pdb_parse_count,
     .field = offsetof(struct pdb_flame_options, limits.max_frames)},
    {.name = "max-depth",
     .value_name = "N",
     .help = "Keep only the first N rows of each view",
     .fallback = "512",
     .parse = pdb_parse_count,
     .field = offsetof(struct pdb_flame_options, limits.max_depth)},
    {.name = "trim",
     .help = "Apply the two limits above; --trim=false raises both as far as they go",
     .fallback = "true",
     .parse = pdb_parse_switch,
     .field = offsetof(struct pdb_flame_options, trim)},
};
const struct pdb_option_group pdb_flame_group =
    PDB_OPTION_GROUP("Flame graph", flame_options, struct pdb_flame_options);

static struct pdb_error *settle_limits(struct pdb_flame_options *options)
{
    struct pdb_flame_limits *limits = &options->limits;
    if (!options->trim || limits->max_frames == 0)
        limits->max_frames = MAX_FRAMES;
    if (!options->trim)
        limits->max_depth = MAX_DEPTH;
    if (limits->max_frames > MAX_FRAMES)
        return pdb_error_new(PDB_USAGE, "--nodecount must be at most %d", MAX_FRAMES);
    if (limits->max_depth < 1 || limits->max_depth > MAX_DEPTH)
        return pdb_error_new(PDB_USAGE, "--max-depth must be from 1 to %d", MAX_DEPTH);
    return NULL;
}

/** Templates can make a name tens of kilobytes long. */
static struct pdb_error *cut_name(struct pdb_arena *arena, struct pdb_str *name)
{
    if (name->len <= MAX_NAME)
        return NULL;
    size_t len = MAX_NAME;
    while (len && ((uint8_t)name->data[len] & 0xc0) == 0x80)
        len--;
    const struct pdb_str parts[] = {{name->data, len}, PDB_STR("…")};
    return pdb_str_join(arena, parts, PDB_COUNT_OF(parts), PDB_STR(""), name);
}

static int compare_label(const void *name, const void *node)
{
    return pdb_str_compare(*(const struct pdb_str *)name, ((const struct pdb_node *)node)->label);
}

/** Finds a name as it is, or else as a flame graph gives it, which may be cut. */
static struct pdb_error *find_name(struct pdb_arena *arena, const pdb_nodes *names, struct pdb_str wanted, pdb_id *out)
{
    const struct pdb_node *node =
        names->len ? bsearch(&wanted, names->items, names->len, sizeof *node, compare_label) : NULL;
    for (size_t i = 0; !node && i < names->len; i++) {
        struct pdb_str name = names->items[i].label;
        PDB_TRY(cut_name(arena, &name));
        node = pdb_str_equal(name, wanted) ? &names->items[i] : NULL;
    }
    if (!node)
        return pdb_error_new(PDB_NOT_FOUND, "no frame is named \"%.*s\"", PDB_STR_ARG(wanted));
    *out = (pdb_id)(node - names->items);
    return NULL;
}

/** The function without its path, and the file without its folders. */
static struct pdb_error *make_brief_name(struct pdb_arena *arena, const struct pdb_node *node, struct pdb_str *out)
{
    *out = node->label;
    if (!node->name.len)
        return NULL;
    PDB_TRY(pdb_name_shorten(arena, node->name, out));
    if (!node->file.len && !node->line)
        return NULL;
    struct pdb_str line = {0};
    if (node->line)
        PDB_TRY(pdb_str_format(arena, &line, ":%" PRId64, node->line));
    const struct pdb_str parts[] = {*out, PDB_STR(" "), pdb_str_base_name(node->file), line};
    return pdb_str_join(arena, parts, PDB_COUNT_OF(parts), PDB_STR(""), out);
}

/** What a C compiler puts after the name of a function that it has split or copied, as in "inflate.part.0". */
static bool starts_with_clone_suffix(struct pdb_str text)
{
    static const char *const suffixes[] = {"cold", "constprop", "isra", "llvm", "localalias", "lto_priv", "part"};
    struct pdb_str word = {0};
    pdb_str_split(&text, '.', &word);
    for (size_t i = 0; i < PDB_COUNT_OF(suffixes); i++)
        if (pdb_str_is(word, suffixes[i]))
            return true;
    return word.len && isdigit((uint8_t)word.data[0]);
}

/** The length of a leading package, class or library: "http.", "Vec::", "sync.(*Mutex)." or "libjvm.so.". */
static size_t prefix_length(struct pdb_str name)
{
    size_t prefix = 0;
    struct pdb_str rest = name;
    do {
        size_t len = 0;
        while (len < rest.len && rest.data[len] && (rest.data[len] != '(' || !len) &&
               (isalnum((uint8_t)rest.data[len]) || strchr("_$-(*)", rest.data[len])))
            len++;
        rest = pdb_str_slice(rest, len, rest.len);
        if (!(pdb_str_skip(&rest, PDB_STR(".")) || pdb_str_skip(&rest, PDB_STR("::"))) || !rest.len)
            break;
        if (starts_with_clone_suffix(rest))
            break;
        prefix = name.len - rest.len;
    } while (rest.data[0] == '(' || pdb_str_starts_with(rest, PDB_STR("so.")));
    return prefix;
}

struct palette {
    struct pdb_str_interner packages;
    PDB_VEC(unsigned) colors; /* By package. */
    bool is_taken[PDB_FLAME_PACKAGE_COLORS];
};

/** A package gets the colour of its name's hash, so that it looks the same from graph to graph; but as long as some
 * colour is free, no two share one. */
static struct pdb_error *choose_color(struct pdb_arena *arena, struct palette *palette, const struct pdb_node *node,
                                      unsigned *out)
{
    struct pdb_str package = pdb_function_package(&(struct pdb_function){.name = node->name});
    if (!pdb_str_contains(node->name, package)) /* Or all of a C program would look alike. */
        package = node->name.len ? node->name : node->label;
    pdb_id id;
    PDB_TRY(pdb_intern_str(arena, &palette->packages, package, &id));
    if (id == palette->colors.len) {
        unsigned color = XXH32(package.data, package.len, 0) % PDB_FLAME_PACKAGE_COLORS;
        while (id < PDB_FLAME_PACKAGE_COLORS && palette->is_taken[color])
            color = (color + 1) % PDB_FLAME_PACKAGE_COLORS;
        palette->is_taken[color] = true;
        PDB_TRY(PDB_VEC_PUSH(arena, &palette->colors, color));
    }
    *out = palette->colors.items[id];
    return NULL;
}

static struct pdb_error *add_name(struct pdb_arena *arena, struct palette *palette, const struct pdb_node *node,
                                  struct pdb_flame *flame)
{
    struct pdb_flame_name name = {.full = node->label};
    PDB_TRY(choose_color(arena, palette, node, &name.color));
    PDB_TRY(make_brief_name(arena, node, &name.brief));
    PDB_TRY(cut_name(arena, &name.full));
    PDB_TRY(cut_name(arena, &name.brief));
    name.prefix = node->name.len ? prefix_length(name.brief) : 0;
    return PDB_VEC_PUSH(arena, &flame->names, name);
}

/** Keeps only the names that are drawn, and points the boxes at them. */
static struct pdb_error *collect_names(struct pdb_arena *arena, const pdb_nodes *all, struct pdb_flame *flame)
{
    struct palette palette = {0};
    pdb_id *kept;
    PDB_TRY(PDB_NEW(arena, all->len, &kept));
    struct pdb_flame_name root = {.full = PDB_STR("all"), .brief = PDB_STR("all"), .color = PDB_FLAME_NEUTRAL_COLOR};
    PDB_TRY(PDB_VEC_PUSH(arena, &flame->names, root));
    for (size_t view = 0; view < PDB_FLAME_VIEW_COUNT; view++) {
        for (size_t i = 1; i < flame->trees[view].boxes.len; i++) {
            pdb_id *name = &flame->trees[view].boxes.items[i].name;
            if (!kept[*name]) {
                kept[*name] = (pdb_id)flame->names.len;
                PDB_TRY(add_name(arena, &palette, &all->items[*name], flame));
            }
            *name = kept[*name];
        }
    }
    return NULL;
}

static struct pdb_error *make_note(const struct pdb_report *report, const struct pdb_flame_tree *tree,
                                   const struct pdb_flame_limits *limits, uint32_t deepest, struct pdb_str *note)
{
    struct pdb_out out = {.arena = report->context->arena};
    if (tree->widest_left_out)
        pdb_out_printf(&out, "Left out: frames of up to %s (%s), beyond --nodecount %" PRId64,
                       pdb_report_value(report, tree->widest_left_out).text,
                       pdb_report_bare_percent(report, tree->widest_left_out).text, limits->max_frames);
    if (tree->is_too_deep)
        pdb_out_printf(&out, "%s rows beyond --max-depth %" PRId64 " (the deepest stack has %" PRIu32 " frames)",
                       tree->widest_left_out ? ", and" : "Left out:", limits->max_depth, deepest);
    return pdb_out_take(&out, note);
}

static struct pdb_error *make_title(const struct pdb_report *report, struct pdb_str *out)
{
    const struct pdb_catalog *catalog = &report->loaded.profile->catalog;
    struct pdb_str program = catalog->mappings.len > 1 ? catalog->mappings.items[1].file : PDB_STR("");
    const struct pdb_str parts[] = {pdb_str_base_name(program), report->metric->name};
    *out = report->metric->name;
    return program.len ? pdb_str_join(report->context->arena, parts, PDB_COUNT_OF(parts), PDB_STR(": "), out) : NULL;
}

static struct pdb_error *make_summary(struct pdb_flame *flame)
{
    const struct pdb_report *report = &flame->report;
    struct pdb_arena *arena = report->context->arena;
    const struct pdb_flame_box *root = flame->trees[PDB_FLAME_TOP_DOWN].boxes.items;
    pdb_strs parts = {0}, filters = {0};
    struct pdb_str part;
    if (flame->has_base)
        PDB_TRY(pdb_flame_describe(flame, root, &part));
    else if (root->total.value == report->total)
        PDB_TRY(pdb_str_format(arena, &part, "%s", pdb_report_value(report, report->total).text));
    else
        PDB_TRY(pdb_str_format(arena, &part, "%s of %s", pdb_report_value(report, root->total.value).text,
                               pdb_report_value(report, report->total).text));
    PDB_TRY(PDB_VEC_PUSH(arena, &parts, root->width ? part : PDB_STR("No samples")));
    PDB_TRY(pdb_str_format(arena, &part, "%" PRId64 " profile%s", report->loaded.profiles,
                           PDB_PLURAL(report->loaded.profiles)));
    PDB_TRY(PDB_VEC_PUSH(arena, &parts, part));

    PDB_TRY(pdb_report_filters(report, &filters));
    for (size_t i = 1; i < filters.len; i++) /* Line 0 is their heading. */
        PDB_TRY(PDB_VEC_PUSH(arena, &parts, pdb_str_trim(filters.items[i])));
    return pdb_str_join(arena, parts.items, parts.len, PDB_STR(" · "), &flame->summary);
}

static struct pdb_error *build_view(struct pdb_flame *flame, const struct pdb_flame_options *options,
                                    struct pdb_stacks stacks, enum pdb_flame_view view)
{
    struct pdb_context *context = flame->report.context;
    pdb_id name = 0;
    if (options->around.len) {
        PDB_TRY(find_name(context->arena, &stacks.names, options->around, &name));
        PDB_TRY(view == PDB_FLAME_TOP_DOWN ? pdb_stacks_start_at(context->arena, name, &stacks)
                                           : pdb_stacks_end_at(context->arena, name, &stacks));
    }
    struct pdb_flame_zoom zoom = {.skip = view == flame->first_view ? options->skip : 0};
    for (size_t i = 0; i < options->zoom.len && view == flame->first_view; i++) {
        PDB_TRY(find_name(context->arena, &stacks.names, options->zoom.items[i], &name));
        PDB_TRY(PDB_VEC_PUSH(context->arena, &zoom.names, name));
    }
    PDB_TRY(pdb_flame_tree_build(context, &stacks, view, &options->limits, &zoom, &flame->trees[view]));
    return make_note(&flame->report, &flame->trees[view], &options->limits, stacks.max_depth, &flame->notes[view]);
}

struct pdb_error *pdb_flame_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_flame *out)
{
    struct pdb_flame_options *options = pdb_request_options(context->request, &pdb_flame_group);
    PDB_TRY(settle_limits(options));
    *out = (struct pdb_flame){.is_zoomed = options->zoom.len || options->skip,
                              .first_view = options->inverted ? PDB_FLAME_INVERTED : PDB_FLAME_TOP_DOWN};
    struct pdb_stacks stacks;
    PDB_TRY(pdb_stacks_load(context, sources, &out->report, &stacks));
    out->has_base = stacks.has_base;
    out->shows_change = stacks.has_base || stacks.has_negative;

    for (enum pdb_flame_view view = 0; view < PDB_FLAME_VIEW_COUNT; view++)
        PDB_TRY(build_view(out, options, stacks, view));
    PDB_TRY(collect_names(context->arena, &stacks.names, out));
    PDB_TRY(make_title(&out->report, &out->title));
    return make_summary(out);
}

unsigned pdb_flame_color(const struct pdb_flame *flame, const struct pdb_flame_box *box)
{
    static const double steps[PDB_FLAME_CHANGE_COLORS / 2] = {0.03, 0.15, 0.4, 0.8}; /* Of the box's width. */
    if (!flame->shows_change || !box->width)
        return flame->names.items[box->name].color;
    double change = (double)(box->total.value - box->total.base) / (double)box->width;
    unsigned step = 0;
    while (step < PDB_COUNT_OF(steps) && fabs(change) >= steps[step])
        step++;
    return change < 0 ? PDB_FLAME_NEUTRAL_COLOR - step : PDB_FLAME_NEUTRAL_COLOR + step;
}

struct pdb_error *pdb_flame_describe(const struct pdb_flame *flame, const struct pdb_flame_box *box,
                                     struct pdb_str *out)
{
    const struct pdb_report *report = &flame->report;
    struct pdb_arena *arena = report->context->arena;
    pdb_sum value = box->total.value, base = box->total.base;
    if (!flame->has_base)
        return pdb_str_format(arena, out, "%s (%s)", pdb_report_value(report, value).text,
                              pdb_report_bare_percent(report, value).text);

    struct pdb_str change = pdb_str_of(value == base ? "same" : base ? "gone" : "new");
    if (value && base && value != base)
        PDB_TRY(pdb_str_format(arena, &change, "%+.1f%%", 100 * (double)(value - base) / (double)pdb_sum_abs(base)));
    return pdb_str_format(arena, out, "%s → %s (%s)", pdb_report_value(report, base).text,
                          pdb_report_value(report, value).text, change.data);
}
