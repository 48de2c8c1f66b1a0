/* Sums tags one at a time, over a much smaller tree than that of the frames: the tree of holders, the frames at which a
 * wanted vertex first occurs on a path. A tag costs one step for each holder above any of its samples. */
#include "query/graph/tags.h"

#include "base/interner.h"
#include "base/units.h"
#include "query/filter/label_units.h"
#include "query/load.h"

#define SIZE_KEY PDB_STR("bytes")

struct holder {
    struct pdb_weight weight; /* Of the tag being summed, as is the size. */
    int64_t size;
    struct pdb_vertex *vertex;
    pdb_id above; /* Holder 0 stands for the root. */
    bool is_queued;
};

/* A tag of a label set; then, of one sample with that set. */
struct use {
    pdb_id tag;
    size_t sample;
    int64_t size;
};
typedef PDB_VEC(struct use) uses;

struct stack_end {
    pdb_id holder; /* The nearest at or above the stack's last frame. */
    pdb_id vertex; /* That frame's, or PDB_NO_ID if it is not wanted. */
};

struct tagger {
    struct pdb_graph *graph;
    struct pdb_arena *scratch;
    size_t wanted; /* The vertices numbered 1 to this. */
    PDB_VEC(struct holder) holders;
    struct stack_end *ends; /* By stop. */
    pdb_ids queue;          /* Holders, each after the one above it. */
    struct pdb_str_interner names;
    struct pdb_int_interner keys; /* The ids of a tag's label name and size name. */
    pdb_tags tags;                /* By key, without weights. */
};

static struct pdb_error *find_holders(struct tagger *tagger)
{
    struct pdb_graph *graph = tagger->graph;
    const struct pdb_tour *tour = &graph->tour;
    bool *is_wanted;
    pdb_id *untils;
    PDB_TRY(PDB_NEW(tagger->scratch, graph->vertices.len, &is_wanted));
    PDB_TRY(PDB_NEW(tagger->scratch, graph->vertices.len, &untils));
    PDB_TRY(PDB_NEW(tagger->scratch, tour->stop_count, &tagger->ends));
    PDB_TRY(PDB_VEC_RESIZE(tagger->scratch, &tagger->holders, 1));
    for (size_t i = 0; i < tagger->wanted; i++)
        is_wanted[graph->listed.items[i] - graph->vertices.items] = true;

    tagger->ends[0].vertex = PDB_NO_ID;
    for (pdb_id at = 1; at < tour->stop_count; at++) {
        pdb_id vertex = tour->stops[at].step.node, above = tagger->ends[tour->stops[at].parent].holder;
        tagger->ends[at] = (struct stack_end){above, is_wanted[vertex] ? vertex : PDB_NO_ID};
        if (!is_wanted[vertex] || !pdb_tour_enters(tour, at, &untils[vertex]))
            continue;
        tagger->ends[at].holder = (pdb_id)tagger->holders.len;
        PDB_TRY(PDB_VEC_PUSH(tagger->scratch, &tagger->holders,
                             (struct holder){.vertex = &graph->vertices.items[vertex], .above = above}));
    }
    return NULL;
}

static struct pdb_error *add_use(struct tagger *tagger, struct pdb_tag tag, pdb_id size_name, uses *out)
{
    PDB_TRY(pdb_intern_int(tagger->scratch, &tagger->keys, pdb_id_pair(tag.label_id, size_name), &tag.id));
    if (tag.id == tagger->tags.len) {
        PDB_TRY(pdb_str_copy(tagger->graph->arena, tag.name, &tag.name));
        PDB_TRY(PDB_VEC_PUSH(tagger->scratch, &tagger->tags, tag));
    }
    return PDB_VEC_PUSH(tagger->scratch, out, (struct use){.tag = tag.id, .size = tag.size});
}

static int compare_lines(const void *a, const void *b, void *context PDB_UNUSED)
{
    return pdb_str_compare(*(const struct pdb_str *)a, *(const struct pdb_str *)b);
}

static struct pdb_error *make_label_tag(struct tagger *tagger, struct pdb_labels labels, struct pdb_tag *out)
{
    struct pdb_arena *arena = tagger->graph->arena;
    *out = (struct pdb_tag){0};
    for (size_t i = 0; i < labels.len; i++) {
        if (pdb_label_is_number(&labels.items[i]) || pdb_str_is(labels.items[i].key, PDB_BASE_LABEL))
            continue;
        struct pdb_str parts[] = {labels.items[i].key, labels.items[i].text};
        struct pdb_str line;
        PDB_TRY(pdb_str_join(arena, parts, PDB_COUNT_OF(parts), PDB_STR(":"), &line));
        PDB_TRY(PDB_VEC_PUSH(arena, &out->lines, line));
    }
    PDB_SORT(out->lines.items, out->lines.len, compare_lines, NULL);
    PDB_TRY(pdb_str_join(tagger->scratch, out->lines.items, out->lines.len, PDB_STR("\\n"), &out->name));
    return pdb_intern_str(tagger->scratch, &tagger->names, out->name, &out->label_id);
}

static struct pdb_error *find_uses_of_set(struct tagger *tagger, struct pdb_labels labels, uses *out)
{
    struct pdb_tag label_tag;
    PDB_TRY(make_label_tag(tagger, labels, &label_tag));
    if (label_tag.lines.len)
        PDB_TRY(add_use(tagger, label_tag, PDB_NO_ID, out));
    for (size_t i = 0; i < labels.len; i++) {
        const struct pdb_label *label = &labels.items[i];
        if (!pdb_label_is_number(label) || !pdb_str_equal(label->key, SIZE_KEY))
            continue;
        struct pdb_short_text name =
            pdb_unit_text((double)label->number, tagger->graph->size_unit, tagger->graph->spec.tag_unit);
        struct pdb_tag tag = {.label_id = label_tag.label_id, .name = pdb_str_of(name.text), .size = label->number};
        pdb_id size_name;
        PDB_TRY(pdb_intern_str(tagger->scratch, &tagger->names, tag.name, &size_name));
        PDB_TRY(add_use(tagger, tag, size_name, out));
    }
    return NULL;
}

static int compare_uses(const void *a, const void *b, void *context PDB_UNUSED)
{
    return PDB_COMPARE(((const struct use *)a)->tag, ((const struct use *)b)->tag);
}

/* Every pair of a counted sample and one of its tags, by tag. */
static struct pdb_error *find_uses(struct tagger *tagger, uses *out)
{
    const struct pdb_profile *profile = tagger->graph->profile;
    uses *of_set;
    pdb_id no_labels;
    PDB_TRY(pdb_intern_str(tagger->scratch, &tagger->names, PDB_STR(""), &no_labels));
    PDB_TRY(PDB_NEW(tagger->scratch, profile->catalog.label_sets.len, &of_set));
    for (size_t set = 1; set < profile->catalog.label_sets.len; set++)
        PDB_TRY(find_uses_of_set(tagger, profile->catalog.label_sets.items[set], &of_set[set]));
    for (size_t sample = 0; sample < profile->samples.keys.len; sample++) {
        const uses *tags = &of_set[profile->samples.keys.items[sample].label_set];
        struct pdb_weight weight = pdb_graph_sample_weight(tagger->graph, sample);
        for (size_t i = 0; i < tags->len && (weight.value || weight.divisor); i++)
            PDB_TRY(PDB_VEC_PUSH(tagger->scratch, out, (struct use){tags->items[i].tag, sample, tags->items[i].size}));
    }
    PDB_SORT(out->items, out->len, compare_uses, NULL);
    return NULL;
}

/* The tag being summed is the vertex's last, if it has it yet. */
static struct pdb_error *tag_of(struct tagger *tagger, struct pdb_vertex *vertex, pdb_id id, struct pdb_tag **out)
{
    if (!vertex->tags.len || vertex->tags.items[vertex->tags.len - 1].id != id) {
        struct pdb_tag tag = tagger->tags.items[id];
        tag.size = INT64_MAX;
        PDB_TRY(PDB_VEC_PUSH(tagger->graph->arena, &vertex->tags, tag));
    }
    *out = &vertex->tags.items[vertex->tags.len - 1];
    return NULL;
}

static struct pdb_error *queue_path(struct tagger *tagger, pdb_id from)
{
    struct holder *holders = tagger->holders.items;
    size_t count = 0;
    for (pdb_id at = from; at && !holders[at].is_queued; at = holders[at].above)
        count++;
    PDB_TRY(PDB_VEC_RESERVE(tagger->scratch, &tagger->queue, count));
    tagger->queue.len += count;
    for (size_t i = 1; i <= count; i++, from = holders[from].above) {
        tagger->queue.items[tagger->queue.len - i] = from;
        holders[from].is_queued = true;
        holders[from].weight = (struct pdb_weight){0};
        holders[from].size = INT64_MAX;
    }
    return NULL;
}

static void add_to_holder(struct holder *holder, struct pdb_weight weight, int64_t size)
{
    pdb_weight_add(&holder->weight, weight);
    holder->size = PDB_MIN(holder->size, size);
}

static struct pdb_error *add_sample(struct tagger *tagger, struct use use)
{
    const struct pdb_graph *graph = tagger->graph;
    struct pdb_weight weight = pdb_graph_sample_weight(graph, use.sample);
    struct stack_end end = tagger->ends[graph->tour.of_scope[graph->profile->samples.keys.items[use.sample].scope]];
    PDB_TRY(queue_path(tagger, end.holder));
    add_to_holder(&tagger->holders.items[end.holder], weight, use.size);
    if (end.vertex != PDB_NO_ID) {
        struct pdb_tag *tag;
        PDB_TRY(tag_of(tagger, &graph->vertices.items[end.vertex], use.tag, &tag));
        pdb_weight_add(&tag->flat, weight);
    }
    return NULL;
}

/* Carries the tag's weights up through the queued holders, and takes it back from the vertices where it is small. */
static struct pdb_error *finish_tag(struct tagger *tagger, pdb_id id, pdb_sum cutoff)
{
    struct holder *holders = tagger->holders.items;
    for (size_t i = tagger->queue.len; i-- > 0;) {
        struct holder *holder = &holders[tagger->queue.items[i]];
        struct pdb_tag *tag;
        PDB_TRY(tag_of(tagger, holder->vertex, id, &tag));
        pdb_weight_add(&tag->cum, holder->weight);
        tag->size = PDB_MIN(tag->size, holder->size);
        add_to_holder(&holders[holder->above], holder->weight, holder->size);
        holder->is_queued = false;
    }
    for (size_t i = 0; i < tagger->queue.len; i++) {
        pdb_tags *tags = &holders[tagger->queue.items[i]].vertex->tags;
        const struct pdb_tag *last = tags->len ? &tags->items[tags->len - 1] : NULL;
        if (last && pdb_sum_abs(last->flat.value) < cutoff && pdb_sum_abs(last->cum.value) < cutoff)
            tags->len--;
    }
    tagger->queue.len = 0;
    return NULL;
}

struct pdb_error *pdb_tags_build(struct pdb_graph *graph, size_t count, pdb_sum cutoff)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = graph->arena->limit};
    struct tagger tagger = {.graph = graph, .scratch = &scratch, .wanted = count};
    uses all = {0};
    PDB_TRY(pdb_label_units_find(&(struct pdb_label_units){.profile = graph->profile}, SIZE_KEY, &graph->size_unit));
    PDB_TRY(find_uses(&tagger, &all));
    if (all.len)
        PDB_TRY(find_holders(&tagger));
    for (size_t i = 0; i < all.len; i++) {
        PDB_TRY(add_sample(&tagger, all.items[i]));
        if (i + 1 == all.len || all.items[i + 1].tag != all.items[i].tag)
            PDB_TRY(finish_tag(&tagger, all.items[i].tag, cutoff));
    }
    return NULL;
}
