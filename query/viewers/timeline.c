#include "query/viewers/timeline.h"

#include "base/interner.h"
#include "query/viewers/label_sets.h"

struct loader {
    struct pdb_selection selection;
    const struct pdb_question *question;
    int64_t step;
    struct pdb_label_sets groups; /* The id of a group is the index of its timeline. */
    pdb_timelines *timelines;
    PDB_VEC(const struct pdb_piece *) last_pieces; /* By group: the last that was counted. */
    struct pdb_int_interner spaces;
    PDB_VEC(bool *) call_sites; /* For each of those, its scopes that count. */
};

/* Pieces come oldest first, so a timeline only grows at its end. */
static struct pdb_error *add(struct loader *loader, const struct pdb_piece *piece, size_t metric, pdb_id group,
                             pdb_sum value)
{
    struct pdb_arena *arena = loader->selection.context->arena;
    if (group >= loader->timelines->len) {
        PDB_TRY(PDB_VEC_RESIZE(arena, loader->timelines, group + 1));
        PDB_TRY(PDB_VEC_RESIZE(arena, &loader->last_pieces, group + 1));
    }
    struct pdb_timeline *timeline = &loader->timelines->items[group];
    int64_t step = (int64_t)(((pdb_sum)piece->part.first_time - loader->question->range.from) / loader->step);
    if (timeline->points.len == 0 || timeline->points.items[timeline->points.len - 1].step != step)
        PDB_TRY(PDB_VEC_PUSH(arena, &timeline->points, (struct pdb_timeline_point){.step = step}));
    struct pdb_timeline_point *point = &timeline->points.items[timeline->points.len - 1];
    point->total +=
        (long double)value / (long double)pdb_power_of_ten(-piece->part.header->metrics.items[metric].exponent);
    point->profiles += loader->last_pieces.items[group] != piece;
    loader->last_pieces.items[group] = piece;
    return NULL;
}

static struct pdb_error *find_call_site(struct loader *loader, int64_t space, const struct pdb_catalog *catalog,
                                        const bool **out)
{
    struct pdb_arena *arena = loader->selection.context->arena;
    pdb_id id;
    PDB_TRY(pdb_intern_int(arena, &loader->spaces, (uint64_t)space, &id));
    if (id == loader->call_sites.len) {
        PDB_TRY(PDB_VEC_RESIZE(arena, &loader->call_sites, id + 1));
        PDB_TRY(pdb_call_site_mark(arena, catalog, &loader->question->call_site, &loader->call_sites.items[id]));
    }
    *out = loader->call_sites.items[id];
    return NULL;
}

static struct pdb_error *add_samples(struct loader *loader, struct pdb_arena *scratch, const struct pdb_piece *piece,
                                     size_t metric, struct pdb_labels common)
{
    const struct pdb_catalog *catalog;
    struct pdb_samples samples;
    const bool *counts = NULL;
    pdb_id *groups;
    PDB_TRY(pdb_browse_samples(&loader->selection, piece, scratch, &catalog, &samples));
    PDB_TRY(pdb_label_sets_of_samples(&loader->groups, scratch, common, catalog, &samples, &groups));
    if (loader->question->call_site.len)
        PDB_TRY(find_call_site(loader, piece->part.space, catalog, &counts));
    for (size_t i = 0; i < samples.keys.len; i++)
        if (!counts || counts[samples.keys.items[i].scope])
            PDB_TRY(add(loader, piece, metric, groups[i], pdb_samples_row(&samples, i)[metric]));
    return NULL;
}

/* A stored total is of absolute values. */
static bool needs_samples(struct loader *loader, const struct pdb_piece *piece)
{
    const struct pdb_header *header = piece->part.header;
    return pdb_label_sets_need_samples(&loader->groups, piece) || loader->question->call_site.len ||
           header->metrics.items[pdb_profile_type_find(header, loader->question->type)].has_negative;
}

static struct pdb_error *add_piece(struct loader *loader, const struct pdb_piece *piece)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_header *header = piece->part.header;
    size_t metric = pdb_profile_type_find(header, loader->question->type);
    struct pdb_labels common;
    PDB_TRY(pdb_piece_derive_labels(&scratch, piece, metric, &common));
    if (needs_samples(loader, piece))
        return add_samples(loader, &scratch, piece, metric, common);
    pdb_sum *totals;
    pdb_id group;
    PDB_TRY(pdb_store_totals(loader->selection.store, &scratch, &piece->part, &totals));
    PDB_TRY(pdb_label_sets_add(&loader->groups, common, (struct pdb_labels){0}, &group));
    return add(loader, piece, metric, group, totals[metric]);
}

struct pdb_error *pdb_timelines_load(struct pdb_context *context, const struct pdb_question *question, int64_t step,
                                     const pdb_strs *group_by, pdb_timelines *out)
{
    enum { PIECES_BETWEEN_CHECKS = 256 };
    struct loader loader = {.selection.context = context, .question = question, .step = step, .timelines = out};
    *out = (pdb_timelines){0};
    PDB_TRY(pdb_label_sets_init(&loader.groups, context->arena, group_by));
    PDB_TRY(pdb_question_select(question, &loader.selection, NULL));
    for (size_t i = 0; i < loader.selection.pieces.len; i++) {
        const struct pdb_piece *piece = &loader.selection.pieces.items[i];
        (needs_samples(&loader, piece) ? pdb_store_expect_samples : pdb_store_expect_totals)(loader.selection.store,
                                                                                             &piece->part);
    }
    for (size_t i = 0; i < loader.selection.pieces.len; i++) {
        if (i % PIECES_BETWEEN_CHECKS == 0)
            PDB_TRY(pdb_check_cancelled(context));
        PDB_TRY(add_piece(&loader, &loader.selection.pieces.items[i]));
    }
    size_t kept = 0;
    for (size_t group = 0; group < out->len; group++) {
        out->items[group].labels = loader.groups.catalog.label_sets.items[group];
        if (out->items[group].points.len)
            out->items[kept++] = out->items[group];
    }
    out->len = kept;
    return NULL;
}
