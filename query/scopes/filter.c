#include "query/scopes/filter.h"

#include "query/scopes/glob.h"

/** Added to the removals of a label that has been tried. */
enum { IS_JUDGED = 4 };

struct judge {
    const pdb_scope_filters *filters;
    struct pdb_out label;
    uint8_t *verdicts; /* Two for each place: called, then inlined. */
    bool *has_matched; /* By filter. */
};

struct pdb_error *pdb_parse_scope_filter(const struct pdb_option_value *value, void *field)
{
    struct pdb_scope_filter filter = {.text = value->text};
    struct pdb_str glob = value->text;
    if (pdb_str_skip(&glob, PDB_STR("self:")))
        filter.removals = PDB_REMOVE_SELF;
    else if (pdb_str_skip(&glob, PDB_STR("descendants:")))
        filter.removals = PDB_REMOVE_DESCENDANTS;
    else if (pdb_str_skip(&glob, PDB_STR("all:")))
        filter.removals = PDB_REMOVE_SELF | PDB_REMOVE_DESCENDANTS;
    else
        return pdb_error_new(PDB_USAGE, "expected self:GLOB, descendants:GLOB or all:GLOB");
    PDB_TRY(pdb_glob_compile(value->arena, glob, &filter.pattern));
    return PDB_VEC_PUSH(value->arena, (pdb_scope_filters *)field, filter);
}

static struct pdb_error *try_label(struct judge *judge, const struct pdb_place *place, bool is_inlined,
                                   uint8_t *verdict)
{
    struct pdb_str label;
    pdb_place_write_label(&judge->label, place, is_inlined);
    PDB_TRY(pdb_out_borrow(&judge->label, &label));
    for (size_t i = 0; i < judge->filters->len; i++) {
        bool matches;
        PDB_TRY(pdb_regex_match(judge->filters->items[i].pattern, label, &matches));
        judge->has_matched[i] |= matches;
        if (matches)
            *verdict |= (uint8_t)judge->filters->items[i].removals;
    }
    return NULL;
}

/** A label matches with or without its "[I] " and the end of its range of lines. */
static struct pdb_error *judge_node(struct judge *judge, const struct pdb_tree *tree, pdb_id id, uint8_t *out)
{
    const struct pdb_tree_node *node = &tree->nodes.items[id];
    uint8_t *verdict = &judge->verdicts[2 * node->place + node->is_inlined];
    if (!*verdict) {
        struct pdb_place place = *pdb_tree_place(tree, id);
        bool has_short_label = node->is_inlined || place.last_line;
        *verdict = IS_JUDGED;
        PDB_TRY(try_label(judge, &place, node->is_inlined, verdict));
        place.last_line = 0;
        if (has_short_label)
            PDB_TRY(try_label(judge, &place, false, verdict));
    }
    *out = *verdict;
    return NULL;
}

struct pdb_error *pdb_tree_filter(struct pdb_context *context, const pdb_scope_filters *filters, struct pdb_tree *tree)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = tree->arena->limit};
    struct judge judge = {.filters = filters, .label.arena = &scratch};
    struct fate {
        pdb_id heir;    /* The node itself, or else the nearest ancestor that stays. */
        bool is_sealed; /* Nothing below it stays. */
    } * fates;
    PDB_TRY(PDB_NEW(&scratch, 2 * tree->places.list.len, &judge.verdicts));
    PDB_TRY(PDB_NEW(&scratch, filters->len, &judge.has_matched));
    PDB_TRY(PDB_NEW(&scratch, tree->nodes.len, &fates));

    for (pdb_id i = 1; i < tree->nodes.len; i++) {
        struct fate above = fates[tree->nodes.items[i].parent];
        uint8_t removals;
        PDB_TRY(judge_node(&judge, tree, i, &removals));
        tree->nodes.items[i].parent = above.heir;
        fates[i].heir = above.is_sealed || removals & PDB_REMOVE_SELF ? above.heir : i;
        fates[i].is_sealed = above.is_sealed || removals & PDB_REMOVE_DESCENDANTS;
    }
    for (size_t i = 0; i < tree->of_scope.len; i++)
        if (tree->of_scope.items[i] != PDB_NO_ID)
            tree->of_scope.items[i] = fates[tree->of_scope.items[i]].heir;
    for (size_t i = 0; i < filters->len; i++)
        if (!judge.has_matched[i])
            pdb_note(context, "--filter %.*s matched no scope; a pattern must match the whole label, and [ needs a \\",
                     PDB_STR_ARG(filters->items[i].text));
    return pdb_tree_arrange(tree);
}
