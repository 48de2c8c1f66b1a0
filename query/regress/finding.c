/* Lines are compared only within the part of the function that detection found to have changed: its flat, or the calls
 * of one callee. So a line that has merely shifted is seldom a rival, even without the source. */
#include "query/regress/finding.h"

#include <math.h>

#include "query/listing/listing.h"

enum { EXCERPT_MARGIN = 3, EDIT_REACH = 12 };

/** Where a stack last passes through the function. */
struct passage {
    pdb_id line;   /* Its place in a list of lines; 0 if it never does. */
    pdb_id callee; /* What it calls there; the function itself at the top. */
};
typedef PDB_VEC(const struct pdb_line *) line_list;

struct line_cost {
    pdb_id function; /* Of the catalog. */
    int64_t line;
    double cum, in_part;
};

struct side {
    const struct pdb_window_cells *window;
    const struct pdb_function *function; /* The one of that name with the most cost; NULL if there is none. */
    PDB_VEC(struct line_cost) lines;     /* Of that one, rising. */
    double *by_label_set;
};

struct describer {
    const struct pdb_trial *trial;
    const struct pdb_regress_cause *cause;
    struct pdb_arena *scratch;
    struct side sides[PDB_SIDES];
    pdb_alignment alignment; /* Empty without both texts. */
};

struct pdb_error *pdb_trial_run(struct pdb_trial *trial, struct pdb_rules rules)
{
    struct pdb_arena *arena = trial->context->arena;
    pdb_observations sides[PDB_SIDES];
    PDB_TRY(pdb_check_cancelled(trial->context));
    for (size_t s = 0; s < PDB_SIDES; s++)
        PDB_TRY(pdb_window_observations(arena, &trial->sides[s], &sides[s]));
    return pdb_detect(arena, trial->evidence, sides, rules, &trial->detection);
}

static struct pdb_error *trace_passages(const struct describer *describer, const struct pdb_gathered *source,
                                        line_list *lines, struct passage *out)
{
    static const struct pdb_line no_line;
    const struct pdb_catalog *catalog = source->nodes.catalog;
    const pdb_id *new_names = describer->trial->detection.new_names;
    pdb_id wanted = new_names[describer->cause->function];
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        struct pdb_scope scope = catalog->scopes.items[id];
        const struct pdb_location *location = &catalog->locations.items[scope.location];
        struct pdb_steps steps = source->nodes.locations[scope.location];
        out[id] = out[scope.parent];
        for (size_t i = 0; i < steps.len; i++) {
            pdb_id function = new_names[source->functions.items[steps.items[i].node]];
            if (function == wanted) {
                PDB_TRY(PDB_VEC_PUSH(describer->scratch, lines,
                                     location->line_count ? &location->lines[location->line_count - 1 - i] : &no_line));
                out[id] = (struct passage){(pdb_id)lines->len - 1, wanted};
            } else if (out[id].callee == wanted) {
                out[id].callee = function;
            }
        }
    }
    return NULL;
}

static int compare_lines(const void *left, const void *right, PDB_UNUSED void *context)
{
    return PDB_COMPARE(((const struct line_cost *)left)->line, ((const struct line_cost *)right)->line);
}

/** Builds or files may have a function of the same name at other lines, so only the costliest's are kept. */
static struct pdb_error *keep_main_function(struct pdb_arena *scratch, struct side *side)
{
    const struct pdb_catalog *catalog = side->window->source->nodes.catalog;
    double *costs, all = 0;
    pdb_id best = 0;
    PDB_TRY(PDB_NEW(scratch, catalog->functions.len, &costs));
    for (size_t i = 0; i < side->lines.len; i++) {
        struct line_cost line = side->lines.items[i];
        all += line.cum;
        costs[line.function] += line.cum;
        best = costs[line.function] > costs[best] ? line.function : best;
    }
    size_t kept = 0;
    for (size_t i = 0; i < side->lines.len; i++) {
        struct line_cost line = side->lines.items[i];
        if (line.function == best && line.cum > 0)
            side->lines.items[kept++] =
                (struct line_cost){best, line.line, line.cum * (all / costs[best]), line.in_part * (all / costs[best])};
    }
    side->lines.len = kept;
    side->function = kept ? &catalog->functions.items[best] : NULL;
    PDB_SORT(side->lines.items, kept, compare_lines, NULL);
    return NULL;
}

static struct pdb_error *measure_side(const struct describer *describer, struct side *side)
{
    struct pdb_arena *scratch = describer->scratch;
    const struct pdb_gathered *source = side->window->source;
    const struct pdb_loaded *loaded = &source->cells.loaded;
    struct pdb_int_interner keys = {0};
    struct passage *passages;
    line_list lines = {0};
    bool *shows_lines;
    double denominator = 0;
    PDB_TRY(PDB_NEW(scratch, loaded->profile->catalog.scopes.len, &passages));
    PDB_TRY(PDB_NEW(scratch, loaded->profile->catalog.label_sets.len, &side->by_label_set));
    PDB_TRY(PDB_NEW(scratch, source->cells.list.len, &shows_lines));
    PDB_TRY(PDB_VEC_RESIZE(scratch, &lines, 1));
    PDB_TRY(trace_passages(describer, source, &lines, passages));
    for (size_t i = 0; i < side->window->showing_lines.len; i++) {
        shows_lines[side->window->showing_lines.items[i]] = true;
        denominator += source->observations[side->window->showing_lines.items[i]].denominator;
    }

    for (size_t i = 0; i < loaded->profile->samples.keys.len; i++) {
        struct pdb_sample key = loaded->profile->samples.keys.items[i];
        struct passage passage = passages[key.scope];
        if (!passage.line)
            continue;
        double value = (double)pdb_samples_row(&loaded->profile->samples, i)[loaded->metric];
        side->by_label_set[key.label_set] += value;
        if (!shows_lines[source->cells.of_label_set[key.label_set]])
            continue;
        const struct pdb_line *place = lines.items[passage.line];
        struct line_cost line = {.function = place->function, .line = pdb_listing_line(place->line)};
        pdb_id id;
        PDB_TRY(pdb_intern_int(scratch, &keys, pdb_id_pair(line.function, (pdb_id)line.line), &id));
        if (id == side->lines.len)
            PDB_TRY(PDB_VEC_PUSH(scratch, &side->lines, line));
        side->lines.items[id].cum += value;
        side->lines.items[id].in_part +=
            !describer->cause->callee || passage.callee == describer->cause->callee ? value : 0;
    }
    pdb_arena_discard(scratch, passages, loaded->profile->catalog.scopes.len * sizeof *passages);
    for (size_t i = 0; i < side->lines.len && denominator > 0; i++) {
        side->lines.items[i].cum /= denominator;
        side->lines.items[i].in_part /= denominator;
    }
    return keep_main_function(scratch, side);
}

static struct line_cost cost_at(const struct side *side, int64_t line)
{
    size_t low = 0, high = side->lines.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (side->lines.items[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return line && low < side->lines.len && side->lines.items[low].line == line ? side->lines.items[low]
                                                                                : (struct line_cost){0};
}

static struct pdb_error *align_texts(struct describer *describer)
{
    const struct pdb_source_text *texts[PDB_SIDES];
    for (size_t s = 0; s < PDB_SIDES; s++) {
        const struct side *side = &describer->sides[s], *named = side->function ? side : &describer->sides[1 - s];
        const struct pdb_cell *cells = side->window->source->cells.list.items, *newest = NULL;
        for (size_t i = 0; i < side->window->showing_lines.len; i++) {
            const struct pdb_cell *cell = &cells[side->window->showing_lines.items[i]];
            newest = newest && newest->last_time > cell->last_time ? newest : cell;
        }
        if (!newest || !named->function || !named->function->file.len)
            return NULL;
        struct pdb_wanted_source wanted = {named->function->file,
                                           side->function ? side->lines.items[side->lines.len - 1].line : 0};
        PDB_TRY(pdb_finder_find_kept(describer->trial->finder, &(struct pdb_source_owner){.labels = newest->labels},
                                     wanted, &texts[s]));
        if (!texts[s])
            return NULL;
    }
    return pdb_align(describer->scratch, texts, &describer->alignment);
}

/** Without the texts: how far the lines of `to` lie below those of `from`, judging by how well their costs then fit. */
static int64_t guess_shift(const struct side *from, const struct side *to)
{
    if (!from->function || !to->function)
        return 0;
    const int64_t shifts[] = {pdb_listing_line(to->function->start_line) - pdb_listing_line(from->function->start_line),
                              to->lines.items[0].line - from->lines.items[0].line,
                              to->lines.items[to->lines.len - 1].line - from->lines.items[from->lines.len - 1].line};
    int64_t best = shifts[0];
    double most = 0;
    for (size_t i = 0; i < PDB_COUNT_OF(shifts); i++) {
        double overlap = 0;
        for (size_t k = 0; k < from->lines.len; k++)
            overlap += fmin(from->lines.items[k].cum, cost_at(to, from->lines.items[k].line + shifts[i]).cum);
        if (overlap > most) {
            most = overlap;
            best = shifts[i];
        }
    }
    return best;
}

/** The line of one side that holds most of the change. */
static struct pdb_error *choose_line(const struct describer *describer, size_t shown, int64_t *out)
{
    const struct side *ours = &describer->sides[shown], *theirs = &describer->sides[1 - shown];
    const pdb_alignment *alignment = &describer->alignment;
    int64_t *counterparts, shift = guess_shift(ours, theirs);
    PDB_TRY(PDB_NEW(describer->scratch, alignment->len + 1, &counterparts));
    for (size_t i = 0; i < alignment->len; i++)
        counterparts[alignment->items[i].numbers[shown]] = alignment->items[i].numbers[1 - shown];

    double most = -INFINITY, sign = (pdb_growth(describer->cause->cost) > 0) == (shown == PDB_AFTER) ? 1 : -1;
    for (size_t i = 0; i < ours->lines.len; i++) {
        struct line_cost line = ours->lines.items[i];
        bool is_aligned = line.line > 0 && (size_t)line.line <= alignment->len && counterparts[line.line];
        double other = cost_at(theirs, is_aligned ? counterparts[line.line] : line.line + shift).in_part;
        if (line.in_part > 0 && sign * (line.in_part - other) > most) {
            most = sign * (line.in_part - other);
            *out = line.line;
        }
    }
    return NULL;
}

static bool is_edit_in_function(const struct describer *describer, const struct pdb_aligned_line *line)
{
    size_t s = line->numbers[PDB_AFTER] ? PDB_AFTER : PDB_BEFORE;
    const struct side *side = &describer->sides[s];
    if (pdb_aligned_mark(line) == ' ' || !side->function)
        return false;
    int64_t first =
        side->function->start_line > 0 ? side->function->start_line : side->lines.items[0].line - EXCERPT_MARGIN;
    return line->numbers[s] >= first && line->numbers[s] <= side->lines.items[side->lines.len - 1].line;
}

/** The lines around the finding's, and as far as the function's edits nearby. */
static struct pdb_error *add_excerpt(const struct describer *describer, size_t shown, struct pdb_finding *finding)
{
    const struct pdb_aligned_line *lines = describer->alignment.items;
    int64_t count = (int64_t)describer->alignment.len, centre = 0;
    while (centre < count && lines[centre].numbers[shown] != finding->line)
        centre++;
    if (centre == count || finding->line == 0)
        return NULL;
    int64_t first = centre - EXCERPT_MARGIN, last = centre + EXCERPT_MARGIN;
    for (int64_t i = PDB_MAX(centre - EDIT_REACH, 0); i <= PDB_MIN(centre + EDIT_REACH, count - 1); i++)
        if (is_edit_in_function(describer, &lines[i])) {
            first = PDB_MIN(first, i - 1);
            last = PDB_MAX(last, i + 1);
        }
    for (int64_t i = PDB_MAX(first, 0); i <= PDB_MIN(last, count - 1); i++) {
        struct pdb_pair cost = {cost_at(&describer->sides[PDB_BEFORE], lines[i].numbers[PDB_BEFORE]).cum,
                                cost_at(&describer->sides[PDB_AFTER], lines[i].numbers[PDB_AFTER]).cum};
        PDB_TRY(PDB_VEC_PUSH(describer->trial->context->arena, &finding->excerpt,
                             (struct pdb_excerpt_line){lines[i], cost}));
    }
    return NULL;
}

struct pdb_error *pdb_finding_describe(const struct pdb_trial *trial, const struct pdb_regress_cause *cause,
                                       struct pdb_finding *out)
{
    struct pdb_arena *arena = trial->context->arena;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    const struct pdb_str *names = trial->evidence->names.keys.items;
    *out = (struct pdb_finding){cause->verdict, names[cause->function], .cost = cause->cost, .margin = cause->margin,
                                .p = cause->p};
    for (size_t i = 0; i < cause->related.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &out->related, names[cause->related.items[i]]));

    struct describer describer = {trial, cause, &scratch,
                                  .sides = {{.window = &trial->sides[0]}, {.window = &trial->sides[1]}}};
    struct side *sides = describer.sides;
    for (size_t s = 0; s < PDB_SIDES; s++)
        PDB_TRY(measure_side(&describer, &sides[s]));
    if (cause->verdict != PDB_MOVED) {
        PDB_TRY(align_texts(&describer));
        PDB_TRY(pdb_finding_place(trial, cause, (double *const[]){sides[0].by_label_set, sides[1].by_label_set}, out));
    }
    size_t shown = PDB_AFTER;
    PDB_TRY(choose_line(&describer, shown, &out->line));
    if (!out->line && sides[PDB_BEFORE].function) {
        shown = PDB_BEFORE;
        PDB_TRY(choose_line(&describer, shown, &out->line));
    }
    if (sides[shown].function && sides[shown].function->file.len)
        PDB_TRY(pdb_node_trim_path(arena, trial->sides[shown].source->nodes.options, sides[shown].function->file,
                                   &out->file));
    return add_excerpt(&describer, shown, out);
}
