/* A filter decides where the samples of each scope are to end, and then moves them. Scopes that fall out of use stay in
 * the catalog. A location that is cut is copied first, so that its other uses keep their inlined frames. */
#include "query/filter/stacks.h"

#include "query/filter/filter.h"

struct pass {
    struct pdb_arena scratch;
    struct pdb_profile *profile;
    struct pdb_catalog *catalog;
    bool *function_matches, *mapping_matches;
    size_t scope_count; /* Before the pass added any. */
    pdb_id *targets;    /* By scope: where its samples go; PDB_NO_ID drops them. */
    pdb_id *cuts;       /* By location: 0, or what it becomes where a stack is cut at it. */
};

static void release_pass(struct pass *pass)
{
    pdb_arena_release(&pass->scratch);
}

static struct pdb_error *begin_pass(struct pass *pass, struct pdb_profile *profile)
{
    struct pdb_catalog *catalog = &profile->catalog;
    *pass = (struct pass){.profile = profile, .catalog = catalog, .scope_count = catalog->scopes.len};
    pdb_catalog_forget_indexes(catalog);
    PDB_TRY(PDB_NEW(&pass->scratch, catalog->functions.len, &pass->function_matches));
    PDB_TRY(PDB_NEW(&pass->scratch, catalog->mappings.len, &pass->mapping_matches));
    PDB_TRY(PDB_NEW(&pass->scratch, catalog->locations.len, &pass->cuts));
    return PDB_NEW(&pass->scratch, catalog->scopes.len, &pass->targets);
}

static void move_samples(const struct pass *pass, bool drop_empty_stacks)
{
    struct pdb_samples *samples = &pass->profile->samples;
    size_t kept = 0;
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_id target = pass->targets[samples->keys.items[i].scope];
        samples->keys.items[i].scope = target;
        if (target != PDB_NO_ID && (target != 0 || !drop_empty_stacks))
            pdb_samples_keep(samples, i, &kept);
    }
    pdb_samples_truncate(samples, kept);
}

static struct pdb_error *match_names(const struct pass *pass, struct pdb_regex *regex)
{
    const struct pdb_catalog *catalog = pass->catalog;
    for (size_t id = 1; id < catalog->functions.len; id++) {
        PDB_TRY(pdb_regex_match(regex, catalog->functions.items[id].name, &pass->function_matches[id]));
        if (!pass->function_matches[id])
            PDB_TRY(pdb_regex_match(regex, catalog->functions.items[id].file, &pass->function_matches[id]));
    }
    for (size_t id = 1; id < catalog->mappings.len; id++)
        PDB_TRY(pdb_regex_match(regex, catalog->mappings.items[id].file, &pass->mapping_matches[id]));
    return NULL;
}

/** The index of the innermost or outermost matching line, or PDB_NO_ID. */
static uint32_t find_line(const struct pass *pass, const struct pdb_location *location, bool innermost)
{
    for (uint32_t step = 0; step < location->line_count; step++) {
        uint32_t i = innermost ? step : location->line_count - 1 - step;
        if (pass->function_matches[location->lines[i].function])
            return i;
    }
    return PDB_NO_ID;
}

static bool location_matches(const struct pass *pass, const struct pdb_location *location)
{
    return pass->mapping_matches[location->mapping] || find_line(pass, location, true) != PDB_NO_ID;
}

static struct pdb_error *keep_stacks(struct pdb_profile *profile, struct pdb_regex *regex, bool keep_matching,
                                     bool *matched)
{
    PDB_SCOPED(release_pass) struct pass pass = {0};
    PDB_TRY(begin_pass(&pass, profile));
    PDB_TRY(match_names(&pass, regex));
    bool *stack_matches;
    PDB_TRY(PDB_NEW(&pass.scratch, pass.scope_count, &stack_matches));
    for (pdb_id id = 1; id < pass.scope_count; id++) {
        struct pdb_scope scope = pass.catalog->scopes.items[id];
        stack_matches[id] =
            stack_matches[scope.parent] || location_matches(&pass, &pass.catalog->locations.items[scope.location]);
        pass.targets[id] = stack_matches[id] == keep_matching ? id : PDB_NO_ID;
        *matched |= stack_matches[id];
    }
    move_samples(&pass, true);
    return NULL;
}

struct pdb_error *pdb_stacks_focus(struct pdb_profile *profile, struct pdb_regex *regex, bool *matched)
{
    return keep_stacks(profile, regex, true, matched);
}

struct pdb_error *pdb_stacks_ignore(struct pdb_profile *profile, struct pdb_regex *regex, bool *matched)
{
    return keep_stacks(profile, regex, false, matched);
}

static struct pdb_error *keep_lines(const struct pass *pass, struct pdb_location *location, bool keep_matching)
{
    struct pdb_line *lines;
    PDB_TRY(PDB_NEW(pass->catalog->arena, location->line_count, &lines));
    uint32_t count = 0;
    for (uint32_t i = 0; i < location->line_count; i++) {
        bool matches = pass->mapping_matches[location->mapping] || pass->function_matches[location->lines[i].function];
        if (matches == keep_matching)
            lines[count++] = location->lines[i];
    }
    location->lines = lines;
    location->line_count = count;
    return NULL;
}

static struct pdb_error *keep_frames(struct pdb_profile *profile, struct pdb_regex *regex, bool keep_matching,
                                     bool *matched)
{
    PDB_SCOPED(release_pass) struct pass pass = {0};
    PDB_TRY(begin_pass(&pass, profile));
    PDB_TRY(match_names(&pass, regex));
    bool *is_emptied;
    PDB_TRY(PDB_NEW(&pass.scratch, pass.catalog->locations.len, &is_emptied));
    for (size_t id = 1; id < pass.catalog->locations.len; id++) {
        struct pdb_location *location = &pass.catalog->locations.items[id];
        bool matches = location_matches(&pass, location);
        if (matches)
            PDB_TRY(keep_lines(&pass, location, keep_matching));
        is_emptied[id] = matches ? location->line_count == 0 : keep_matching;
        *matched |= matches;
    }
    for (pdb_id id = 1; id < pass.scope_count; id++) {
        struct pdb_scope *scope = &pass.catalog->scopes.items[id];
        scope->parent = pass.targets[scope->parent];
        pass.targets[id] = is_emptied[scope->location] ? scope->parent : id;
    }
    move_samples(&pass, true);
    return NULL;
}

struct pdb_error *pdb_stacks_hide(struct pdb_profile *profile, struct pdb_regex *regex, bool *matched)
{
    return keep_frames(profile, regex, false, matched);
}

struct pdb_error *pdb_stacks_show(struct pdb_profile *profile, struct pdb_regex *regex, bool *matched)
{
    return keep_frames(profile, regex, true, matched);
}

/** Sets the cut of a location to its lines from `from` up to `to`. */
static struct pdb_error *cut_location(const struct pass *pass, pdb_id id, uint32_t from, uint32_t to)
{
    struct pdb_location location = pass->catalog->locations.items[id];
    if (pass->cuts[id])
        return NULL;
    pass->cuts[id] = id;
    if (to - from == location.line_count)
        return NULL;
    location.lines += from;
    location.line_count = to - from;
    pass->cuts[id] = (pdb_id)pass->catalog->locations.len;
    return PDB_VEC_PUSH(pass->catalog->arena, &pass->catalog->locations, location);
}

struct pdb_error *pdb_stacks_show_from(struct pdb_profile *profile, struct pdb_regex *regex, bool *matched)
{
    PDB_SCOPED(release_pass) struct pass pass = {0};
    PDB_TRY(begin_pass(&pass, profile));
    PDB_TRY(match_names(&pass, regex));
    pass.targets[0] = PDB_NO_ID;
    for (pdb_id id = 1; id < pass.scope_count; id++) {
        struct pdb_scope *scope = &pass.catalog->scopes.items[id];
        const struct pdb_location *location = &pass.catalog->locations.items[scope->location];
        bool has_started = pass.targets[scope->parent] != PDB_NO_ID;
        pass.targets[id] = has_started || location_matches(&pass, location) ? id : PDB_NO_ID;
        if (has_started || pass.targets[id] == PDB_NO_ID)
            continue;
        uint32_t end =
            pass.mapping_matches[location->mapping] ? location->line_count : find_line(&pass, location, false) + 1;
        PDB_TRY(cut_location(&pass, scope->location, 0, end));
        *scope = (struct pdb_scope){0, pass.cuts[scope->location]};
        *matched = true;
    }
    move_samples(&pass, true);
    return NULL;
}

/** The name less one leading dot, cut at its parameters. */
static struct pdb_str simplified(struct pdb_str name)
{
    pdb_str_skip(&name, PDB_STR("."));
    struct pdb_str rest = name;
    while (rest.len) {
        if (pdb_str_skip(&rest, PDB_STR("(anonymous namespace)")) || pdb_str_skip(&rest, PDB_STR("operator()")))
            continue;
        if (rest.data[0] == '(')
            break;
        rest = pdb_str_slice(rest, 1, rest.len);
    }
    return pdb_str_slice(name, 0, name.len - rest.len);
}

static struct pdb_error *match_simplified_names(const struct pass *pass, struct pdb_regex *regex,
                                                struct pdb_regex *unless)
{
    for (size_t id = 1; id < pass->catalog->functions.len; id++) {
        struct pdb_str name = pass->catalog->functions.items[id].name;
        bool is_spared = false;
        if (name.len)
            PDB_TRY(pdb_regex_match(regex, simplified(name), &pass->function_matches[id]));
        if (pass->function_matches[id] && unless)
            PDB_TRY(pdb_regex_match(unless, simplified(name), &is_spared));
        pass->function_matches[id] &= !is_spared;
    }
    return NULL;
}

/** Ends a scope's stacks with its location's lines from `from` outwards: in the scope itself, or in a new sibling. */
static struct pdb_error *end_at_line(const struct pass *pass, pdb_id id, uint32_t from)
{
    struct pdb_catalog *catalog = pass->catalog;
    struct pdb_scope scope = catalog->scopes.items[id];
    uint32_t line_count = catalog->locations.items[scope.location].line_count;
    pass->targets[id] = from == 0 ? id : scope.parent;
    if (from == 0 || from == line_count)
        return NULL;
    PDB_TRY(cut_location(pass, scope.location, from, line_count));
    pass->targets[id] = (pdb_id)catalog->scopes.len;
    return PDB_VEC_PUSH(catalog->arena, &catalog->scopes, (struct pdb_scope){scope.parent, pass->cuts[scope.location]});
}

struct pdb_error *pdb_stacks_prune_from(struct pdb_profile *profile, struct pdb_regex *regex, bool *matched)
{
    PDB_SCOPED(release_pass) struct pass pass = {0};
    PDB_TRY(begin_pass(&pass, profile));
    PDB_TRY(match_simplified_names(&pass, regex, NULL));
    bool *is_ended;
    PDB_TRY(PDB_NEW(&pass.scratch, pass.scope_count, &is_ended));
    *matched = false;
    for (pdb_id id = 1; id < pass.scope_count; id++) {
        struct pdb_scope scope = pass.catalog->scopes.items[id];
        uint32_t line = find_line(&pass, &pass.catalog->locations.items[scope.location], true);
        is_ended[id] = is_ended[scope.parent] || line != PDB_NO_ID;
        pass.targets[id] = is_ended[scope.parent] ? pass.targets[scope.parent] : id;
        if (line != PDB_NO_ID)
            PDB_TRY(end_at_line(&pass, id, line));
        *matched |= is_ended[id];
    }
    move_samples(&pass, false);
    return NULL;
}

static struct pdb_error *drop_frames(struct pass *pass, struct pdb_regex *drop, struct pdb_regex *keep)
{
    /* Frames at the root stay, so that no stack is lost whole. */
    enum state { AT_ROOT, IN_STACK, ENDED } * states;
    PDB_TRY(PDB_NEW(&pass->scratch, pass->scope_count, &states));
    PDB_TRY(match_simplified_names(pass, drop, keep));
    for (pdb_id id = 1; id < pass->scope_count; id++) {
        struct pdb_scope scope = pass->catalog->scopes.items[id];
        const struct pdb_location *location = &pass->catalog->locations.items[scope.location];
        uint32_t line = find_line(pass, location, false);
        pass->targets[id] = states[scope.parent] == ENDED ? pass->targets[scope.parent] : id;
        if (states[scope.parent] == ENDED) {
            states[id] = ENDED;
        } else if (line == PDB_NO_ID) {
            states[id] = IN_STACK;
        } else if (states[scope.parent] == IN_STACK || line + 1 < location->line_count) {
            states[id] = ENDED;
            PDB_TRY(end_at_line(pass, id, line + 1));
        }
    }
    move_samples(pass, false);
    return NULL;
}

struct pdb_error *pdb_filter_drop_frames(struct pdb_profile *profile)
{
    if (profile->header.drop_frames.len == 0)
        return NULL;
    PDB_SCOPED(release_pass) struct pass pass = {0};
    PDB_TRY(begin_pass(&pass, profile));
    struct pdb_regex *drop = NULL, *keep = NULL;
    struct pdb_error *err = pdb_regex_compile(&pass.scratch, profile->header.drop_frames, PDB_MATCH_WHOLE, &drop);
    if (!err && profile->header.keep_frames.len)
        err = pdb_regex_compile(&pass.scratch, profile->header.keep_frames, PDB_MATCH_WHOLE, &keep);
    if (pdb_error_code(err) != PDB_USAGE)
        return err ? err : drop_frames(&pass, drop, keep);
    pdb_error_free(err); /* As in pprof, a profile's own pattern is ignored if it does not compile. */
    return NULL;
}
