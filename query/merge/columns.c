#include "query/merge/columns.h"

#include "base/interner.h"
#include "base/units.h"
#include "query/select/nearby.h"

typedef PDB_VEC(const struct pdb_header *) header_list;

/** A metric to show, and its position in the first header, which tells apart two of one name. */
struct wanted {
    const struct pdb_metric *metric;
    size_t position;
};

struct chooser {
    struct pdb_context *context;
    struct pdb_selection *selections;
    size_t selection_count;
    header_list headers; /* The distinct ones, in the order of their first piece. */
    PDB_VEC(struct wanted) wanted;
    bool is_guess; /* The default was picked from profiles of several kinds. */
    struct pdb_columns *columns;
};

struct pdb_error *pdb_metric_accommodate(struct pdb_metric *target, const struct pdb_metric *other)
{
    target->exponent = PDB_MIN(target->exponent, other->exponent);
    target->has_negative |= other->has_negative;
    if (pdb_str_equal(target->unit, other->unit))
        return NULL;
    const struct pdb_unit *ours = pdb_unit_find(target->unit), *theirs = pdb_unit_find(other->unit);
    if (!ours || !theirs || ours->family != theirs->family)
        return pdb_error_new(PDB_MALFORMED, "cannot merge %.*s in \"%.*s\" with %.*s in \"%.*s\"",
                             PDB_STR_ARG(target->name), PDB_STR_ARG(target->unit), PDB_STR_ARG(other->name),
                             PDB_STR_ARG(other->unit));
    if (theirs->size < ours->size)
        target->unit = other->unit;
    return NULL;
}

pdb_sum pdb_metric_factor(const struct pdb_metric *from, const struct pdb_metric *to)
{
    pdb_sum factor = pdb_power_of_ten(from->exponent - to->exponent);
    if (pdb_str_equal(from->unit, to->unit))
        return factor;
    /* Past 128 bits, the largest factor makes the merge fail on its first value. */
    if (__builtin_mul_overflow(factor, pdb_unit_find(from->unit)->size / pdb_unit_find(to->unit)->size, &factor))
        return (pdb_sum)(~(unsigned __int128)0 >> 1);
    return factor;
}

static bool same_metric(const struct pdb_metric *a, const struct pdb_metric *b)
{
    return pdb_str_equal(a->name, b->name) && pdb_str_equal(a->kind, b->kind);
}

/** A header may repeat a name, so the position that the metric had elsewhere is tried first. */
static size_t find_metric(const struct pdb_header *header, const struct pdb_metric *metric, size_t position,
                          bool ignores_kind)
{
    if (position < header->metrics.len && same_metric(&header->metrics.items[position], metric))
        return position;
    size_t by_name = PDB_NOWHERE;
    for (size_t i = 0; i < header->metrics.len; i++) {
        if (same_metric(&header->metrics.items[i], metric))
            return i;
        if (ignores_kind && by_name == PDB_NOWHERE && pdb_str_equal(header->metrics.items[i].name, metric->name))
            by_name = i;
    }
    return by_name;
}

size_t pdb_columns_find(const struct pdb_columns *columns, size_t column, const struct pdb_header *header)
{
    return find_metric(header, &columns->metrics.items[column], columns->positions.items[column],
                       columns->ignores_kind);
}

static struct pdb_error *list_headers(struct chooser *chooser)
{
    struct pdb_arena *arena = chooser->context->arena;
    struct pdb_int_interner seen = {0};
    chooser->headers.len = 0;
    for (size_t s = 0; s < chooser->selection_count; s++) {
        const pdb_pieces *pieces = &chooser->selections[s].pieces;
        for (size_t i = 0; i < pieces->len; i++) {
            pdb_id id;
            PDB_TRY(pdb_intern_int(arena, &seen, (uintptr_t)pieces->items[i].part.header, &id));
            if (id == chooser->headers.len)
                PDB_TRY(PDB_VEC_PUSH(arena, &chooser->headers, pieces->items[i].part.header));
        }
    }
    return chooser->headers.items ? NULL : pdb_error_new(PDB_NOT_FOUND, "there are no profiles");
}

/** An error that ends with the metrics to choose from: those of this name, or all if it is NULL. */
static struct pdb_error *offer_choices(const struct chooser *chooser, const struct pdb_str *name, struct pdb_error *err)
{
    PDB_SCOPED(pdb_error_release) struct pdb_error *cause = err;
    struct pdb_arena *arena = chooser->context->arena;
    pdb_strs choices = {0};
    for (size_t h = 0; h < chooser->headers.len; h++) {
        const struct pdb_header *header = chooser->headers.items[h];
        for (size_t i = 0; i < header->metrics.len; i++) {
            struct pdb_str choice;
            PDB_TRY(pdb_metric_full_name(arena, &header->metrics.items[i], &choice));
            if (!name || pdb_str_equal(header->metrics.items[i].name, *name))
                PDB_TRY(PDB_VEC_PUSH(arena, &choices, choice));
        }
    }
    struct pdb_str list;
    PDB_TRY(pdb_list_some(arena, &choices, &list));
    return pdb_error_new(pdb_error_code(cause), "%s; --metric takes: %s", pdb_error_message(cause), list.data);
}

static bool spells(struct pdb_str text, const struct pdb_metric *metric, bool with_kind)
{
    if (with_kind && !(pdb_str_skip(&text, metric->kind) && pdb_str_skip(&text, PDB_STR(":"))))
        return false;
    return pdb_str_equal(text, metric->name);
}

/** Leaves *out NULL if no metric is spelled so. */
static struct pdb_error *look_up(const struct chooser *chooser, struct pdb_str text, bool with_kind,
                                 const struct pdb_metric **out)
{
    for (size_t h = 0; h < chooser->headers.len; h++) {
        const struct pdb_header *header = chooser->headers.items[h];
        for (size_t i = 0; i < header->metrics.len; i++) {
            const struct pdb_metric *metric = &header->metrics.items[i];
            if (!spells(text, metric, with_kind))
                continue;
            if (!*out)
                *out = metric;
            else if (!same_metric(*out, metric) && (h == 0 || !chooser->columns->ignores_kind))
                return offer_choices(chooser, &metric->name,
                                     pdb_error_new(PDB_USAGE, "the metric %.*s is ambiguous", PDB_STR_ARG(text)));
        }
    }
    return NULL;
}

static bool is_shared(const struct chooser *chooser, const header_list *headers, size_t position)
{
    const struct pdb_metric *metric = &headers->items[0]->metrics.items[position];
    for (size_t h = 1; h < headers->len; h++)
        if (find_metric(headers->items[h], metric, position, chooser->columns->ignores_kind) == PDB_NOWHERE)
            return false;
    return true;
}

/** The nth of the metrics that all these headers have, or NULL. */
static const struct pdb_metric *nth_shared(const struct chooser *chooser, const header_list *headers, uint64_t nth)
{
    for (size_t i = 0; i < headers->items[0]->metrics.len; i++)
        if (is_shared(chooser, headers, i) && nth-- == 0)
            return &headers->items[0]->metrics.items[i];
    return NULL;
}

static struct pdb_error *resolve(const struct chooser *chooser, struct pdb_str text, const struct pdb_metric **out)
{
    *out = NULL;
    PDB_TRY(look_up(chooser, text, false, out));
    if (!*out) {
        PDB_TRY(look_up(chooser, text, true, out));
        chooser->columns->ignores_kind &= !*out;
    }
    uint64_t index;
    if (!*out && pdb_str_to_uint(text, 10, &index))
        *out = nth_shared(chooser, &chooser->headers, index);
    struct pdb_str bare = text;
    if (!*out && pdb_str_skip(&bare, PDB_STR("inuse_")))
        PDB_TRY(look_up(chooser, bare, false, out));
    struct pdb_str prefixed;
    PDB_TRY(pdb_str_format(chooser->context->arena, &prefixed, "inuse_%.*s", PDB_STR_ARG(text)));
    if (!*out)
        PDB_TRY(look_up(chooser, prefixed, false, out));
    if (!*out)
        return offer_choices(chooser, NULL,
                             pdb_error_new(PDB_NOT_FOUND, "no profile has the metric %.*s", PDB_STR_ARG(text)));
    return NULL;
}

static const struct pdb_metric *own_default(const struct pdb_header *header)
{
    return &header->metrics.items[pdb_header_default_metric(header)];
}

/** pprof's rule: the first default that a header states, where one that loses metrics in the merge states the first
 * that stays. With none, the last metric. NULL if the headers share nothing. */
static const struct pdb_metric *shared_default(const struct chooser *chooser, const header_list *headers)
{
    const struct pdb_header *first = headers->items[0];
    size_t shared = 0;
    for (size_t i = 0; i < first->metrics.len; i++)
        shared += is_shared(chooser, headers, i);
    if (shared == 0)
        return NULL;

    for (size_t h = 0; h < headers->len; h++) {
        const struct pdb_header *header = headers->items[h];
        bool is_changed = header->metrics.len != shared;
        for (size_t i = 0, kept = 0; i < first->metrics.len; i++) {
            if (!is_shared(chooser, headers, i))
                continue;
            const struct pdb_metric *metric = &first->metrics.items[i];
            if (header->default_metric.len && pdb_str_equal(metric->name, header->default_metric))
                return metric;
            is_changed |= !pdb_str_equal(header->metrics.items[kept++].name, metric->name);
        }
        if (is_changed)
            return nth_shared(chooser, headers, 0);
        if (header->default_metric.len)
            break;
    }
    return nth_shared(chooser, headers, shared - 1);
}

static struct pdb_error *headers_of_kind(const struct chooser *chooser, struct pdb_str kind, header_list *out)
{
    out->len = 0;
    for (size_t h = 0; h < chooser->headers.len; h++)
        if (pdb_str_equal(own_default(chooser->headers.items[h])->kind, kind))
            PDB_TRY(PDB_VEC_PUSH(chooser->context->arena, out, chooser->headers.items[h]));
    return NULL;
}

static struct pdb_error *resolve_default(struct chooser *chooser, const struct pdb_metric **out)
{
    static const char *const preferred_kinds[] = {"process_cpu", "wall"};
    *out = chooser->columns->ignores_kind ? shared_default(chooser, &chooser->headers) : NULL;
    if (*out)
        return NULL;

    header_list headers = {0};
    PDB_TRY(headers_of_kind(chooser, own_default(chooser->headers.items[0])->kind, &headers));
    bool has_several_kinds = headers.len < chooser->headers.len;
    if (has_several_kinds)
        headers.len = 0;
    for (size_t i = 0; i < PDB_COUNT_OF(preferred_kinds) && headers.len == 0; i++)
        PDB_TRY(headers_of_kind(chooser, pdb_str_of(preferred_kinds[i]), &headers));
    if (headers.len == 0)
        return offer_choices(chooser, NULL, pdb_error_new(PDB_USAGE, "these profiles are of several kinds"));

    *out = shared_default(chooser, &headers);
    if (!*out)
        *out = own_default(headers.items[0]);
    chooser->is_guess =
        has_several_kinds || !is_shared(chooser, &headers, (size_t)(*out - headers.items[0]->metrics.items));
    return NULL;
}

static bool has_wanted(const struct chooser *chooser, const struct pdb_header *header)
{
    for (size_t i = 0; i < chooser->wanted.len; i++)
        if (find_metric(header, chooser->wanted.items[i].metric, 0, chooser->columns->ignores_kind) != PDB_NOWHERE)
            return true;
    return false;
}

static struct pdb_error *leave_out_others(const struct chooser *chooser, struct pdb_selection *selection)
{
    struct pdb_str name = chooser->wanted.items[0].metric->name;
    pdb_pieces *pieces = &selection->pieces;
    size_t kept = 0, files_left_out = 0;
    for (size_t i = 0; i < pieces->len; i++) {
        const struct pdb_piece *piece = &pieces->items[i];
        if (has_wanted(chooser, piece->part.header))
            pieces->items[kept++] = *piece;
        else if (piece->file && piece->file->was_named)
            return pdb_error_new(PDB_MALFORMED, "%.*s cannot be merged with the others: it lacks the metric %.*s",
                                 PDB_STR_ARG(piece->file->path), PDB_STR_ARG(name));
        else
            files_left_out += piece->file != NULL;
    }
    if (kept == 0)
        return pdb_error_new(PDB_NOT_FOUND, "no profile of %s has the metric %.*s",
                             selection->sources.items[0].text.data, PDB_STR_ARG(name));
    if (files_left_out)
        pdb_note(chooser->context, "left out for lack of the metric %.*s: %zu of the files", PDB_STR_ARG(name),
                 files_left_out);
    pieces->len = kept;
    return pdb_selection_keep_last(selection);
}

/** Gives the column of a metric, adding it unless it is there. */
static struct pdb_error *add_column(const struct chooser *chooser, struct wanted wanted, size_t *column)
{
    struct pdb_columns *columns = chooser->columns;
    const struct pdb_header *first = chooser->headers.items[0];
    size_t position = find_metric(first, wanted.metric, wanted.position, columns->ignores_kind);
    for (*column = 0; *column < columns->metrics.len; ++*column)
        if (position == columns->positions.items[*column] &&
            (position != PDB_NOWHERE || same_metric(&columns->metrics.items[*column], wanted.metric)))
            return NULL;

    struct pdb_metric metric = {0};
    bool is_first = true;
    for (size_t h = 0; h < chooser->headers.len; h++) {
        const struct pdb_header *header = chooser->headers.items[h];
        size_t found = find_metric(header, wanted.metric, position, columns->ignores_kind);
        if (found != PDB_NOWHERE && is_first)
            metric = header->metrics.items[found];
        else if (found != PDB_NOWHERE)
            PDB_TRY(pdb_metric_accommodate(&metric, &header->metrics.items[found]));
        is_first &= found == PDB_NOWHERE;
    }
    PDB_TRY(PDB_VEC_PUSH(chooser->context->arena, &columns->positions, position));
    return PDB_VEC_PUSH(chooser->context->arena, &columns->metrics, is_first ? *wanted.metric : metric);
}

static struct pdb_error *add_columns(const struct chooser *chooser, const struct pdb_column_spec *spec)
{
    struct pdb_columns *columns = chooser->columns;
    const struct pdb_header *first = chooser->headers.items[0];
    size_t column;
    for (size_t i = 0; i < first->metrics.len && (spec->all || (spec->first && columns->metrics.len == 0)); i++)
        if (is_shared(chooser, &chooser->headers, i))
            PDB_TRY(add_column(chooser, (struct wanted){&first->metrics.items[i], i}, &column));
    for (size_t i = 0; i < chooser->wanted.len; i++) {
        PDB_TRY(add_column(chooser, chooser->wanted.items[i], &column));
        PDB_TRY(PDB_VEC_PUSH(chooser->context->arena, &columns->shown, column));
    }
    return NULL;
}

static struct pdb_error *want(struct chooser *chooser, const struct pdb_str *name)
{
    const struct pdb_metric *metric;
    PDB_TRY(name ? resolve(chooser, *name, &metric) : resolve_default(chooser, &metric));
    const struct pdb_header *first = chooser->headers.items[0];
    size_t position = 0;
    while (position < first->metrics.len && &first->metrics.items[position] != metric)
        position++;
    return PDB_VEC_PUSH(chooser->context->arena, &chooser->wanted, (struct wanted){metric, position});
}

/* As the mutex and block profiles of Go do. */
static bool differ_only_in_kind(const struct pdb_header *a, const struct pdb_header *b)
{
    bool is_of_other_kind = false;
    for (size_t i = 0; i < a->metrics.len && a->metrics.len == b->metrics.len; i++) {
        if (!pdb_str_equal(a->metrics.items[i].name, b->metrics.items[i].name))
            return false;
        is_of_other_kind |= !pdb_str_equal(a->metrics.items[i].kind, b->metrics.items[i].kind);
    }
    return is_of_other_kind;
}

/* Kinds are few, and one header stands for each. */
static struct pdb_error *heed_kinds_of_twins(const struct chooser *chooser)
{
    header_list kinds = {0};
    for (size_t h = 0; h < chooser->headers.len && chooser->columns->ignores_kind; h++) {
        const struct pdb_header *header = chooser->headers.items[h];
        bool is_new = true;
        for (size_t i = 0; i < kinds.len; i++) {
            chooser->columns->ignores_kind &= !differ_only_in_kind(kinds.items[i], header);
            is_new &= !pdb_str_equal(own_default(kinds.items[i])->kind, own_default(header)->kind);
        }
        if (is_new)
            PDB_TRY(PDB_VEC_PUSH(chooser->context->arena, &kinds, header));
    }
    return NULL;
}

struct pdb_error *pdb_columns_choose(struct pdb_selection *selections, size_t count, const struct pdb_column_spec *spec,
                                     struct pdb_columns *out)
{
    struct chooser chooser = {
        .context = selections->context, .selections = selections, .selection_count = count, .columns = out};
    *out = (struct pdb_columns){.ignores_kind = true};
    for (size_t s = 0; s < count; s++)
        out->ignores_kind &= !selections[s].store;

    PDB_TRY(list_headers(&chooser));
    if (!spec->as_pprof_does)
        PDB_TRY(heed_kinds_of_twins(&chooser));
    for (size_t i = 0; i < PDB_MAX(spec->names->len, 1); i++)
        PDB_TRY(want(&chooser, spec->names->len ? &spec->names->items[i] : NULL));
    for (size_t s = 0; s < count; s++)
        PDB_TRY(leave_out_others(&chooser, &selections[s]));
    if (chooser.is_guess) {
        struct pdb_str name;
        PDB_TRY(pdb_metric_full_name(chooser.context->arena, chooser.wanted.items[0].metric, &name));
        pdb_note(chooser.context, "showing %s, one of several kinds of profile; --metric chooses another", name.data);
    }
    PDB_TRY(list_headers(&chooser));
    return add_columns(&chooser, spec);
}
