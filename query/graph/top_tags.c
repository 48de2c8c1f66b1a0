/* Chooses the few tags that a picture shows beside a vertex. */
#include "base/units.h"
#include "query/graph/tags.h"

static int compare_tags(const void *left, const void *right, void *context)
{
    const struct pdb_vertex *vertex = context;
    const struct pdb_tag *a = left;
    const struct pdb_tag *b = right;
    int order = vertex->out.len ? 0 : PDB_COMPARE(pdb_sum_abs(b->cum.value), pdb_sum_abs(a->cum.value));
    order = order ? order : PDB_COMPARE(pdb_sum_abs(b->flat.value), pdb_sum_abs(a->flat.value));
    order = order ? order : pdb_str_compare(a->name, b->name);
    return order ? order : PDB_COMPARE(a->size, b->size);
}

struct pdb_error *pdb_tags_top_labels(const struct pdb_graph *graph, const struct pdb_vertex *vertex, pdb_tags *out)
{
    *out = (pdb_tags){0};
    for (size_t i = 0; i < vertex->tags.len; i++)
        if (vertex->tags.items[i].lines.len)
            PDB_TRY(PDB_VEC_PUSH(graph->arena, out, vertex->tags.items[i]));
    PDB_SORT(out->items, out->len, compare_tags, vertex);
    out->len = PDB_MIN(out->len, PDB_MAX_TAGS_SHOWN);
    return NULL;
}

static size_t nearest_founder(const struct pdb_tag *founders, int64_t size)
{
    size_t nearest = 0;
    for (size_t i = 1; i < PDB_MAX_TAGS_SHOWN; i++)
        if (pdb_sum_abs((pdb_sum)founders[i].size - size) < pdb_sum_abs((pdb_sum)founders[nearest].size - size))
            nearest = i;
    return nearest;
}

struct size_range {
    int64_t least, greatest;
    bool has_members;
};

static struct pdb_error *name_range(const struct pdb_graph *graph, struct size_range range, struct pdb_str *out)
{
    struct pdb_short_text least = pdb_unit_text((double)range.least, graph->size_unit, PDB_STR("auto"));
    struct pdb_short_text greatest = pdb_unit_text((double)range.greatest, graph->size_unit, PDB_STR("auto"));
    return pdb_str_format(graph->arena, out, range.has_members ? "%s..%s" : "%s", least.text, greatest.text);
}

/* The first tags found a range each, and every other joins the founder that is nearest in size. */
static struct pdb_error *gather_into_ranges(const struct pdb_graph *graph, pdb_tags *tags)
{
    struct size_range ranges[PDB_MAX_TAGS_SHOWN];
    for (size_t i = 0; i < PDB_MAX_TAGS_SHOWN; i++)
        ranges[i] = (struct size_range){tags->items[i].size, tags->items[i].size, false};
    for (size_t i = PDB_MAX_TAGS_SHOWN; i < tags->len; i++) {
        const struct pdb_tag *tag = &tags->items[i];
        size_t founder = nearest_founder(tags->items, tag->size);
        pdb_weight_add(&tags->items[founder].flat, tag->flat);
        pdb_weight_add(&tags->items[founder].cum, tag->cum);
        ranges[founder] = (struct size_range){PDB_MIN(ranges[founder].least, tag->size),
                                              PDB_MAX(ranges[founder].greatest, tag->size), true};
    }
    tags->len = PDB_MAX_TAGS_SHOWN;
    for (size_t i = 0; i < tags->len; i++) {
        struct pdb_tag *tag = &tags->items[i];
        /* Unlike single tags, ranges are ranked by their means. */
        tag->flat = (struct pdb_weight){pdb_weight_shown(tag->flat), 0};
        tag->cum = (struct pdb_weight){pdb_weight_shown(tag->cum), 0};
        PDB_TRY(name_range(graph, ranges[i], &tag->name));
    }
    return NULL;
}

struct pdb_error *pdb_tags_top_sizes(const struct pdb_graph *graph, const struct pdb_vertex *vertex, pdb_id label_id,
                                     pdb_tags *out)
{
    *out = (pdb_tags){0};
    for (size_t i = 0; i < vertex->tags.len; i++)
        if (!vertex->tags.items[i].lines.len && vertex->tags.items[i].label_id == label_id)
            PDB_TRY(PDB_VEC_PUSH(graph->arena, out, vertex->tags.items[i]));
    PDB_SORT(out->items, out->len, compare_tags, vertex);
    if (out->len <= PDB_MAX_TAGS_SHOWN)
        return NULL;
    PDB_TRY(gather_into_ranges(graph, out));
    PDB_SORT(out->items, out->len, compare_tags, vertex);
    return NULL;
}
