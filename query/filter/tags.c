#include "query/filter/tags.h"

#include <ctype.h>
#include <math.h>

#include "base/units.h"
#include "query/filter/label_units.h"
#include "query/select/piece.h"

struct expression {
    struct pdb_arena *arena;
    struct pdb_str key; /* Empty for any. */

    bool is_range;
    double low, high;
    struct pdb_str unit;
    struct pdb_label_units label_units;

    PDB_VEC(struct pdb_regex *) patterns;
};

/** Reads a whole number followed by the letters of a unit. */
static bool read_bound(struct pdb_str text, struct pdb_quantity *out)
{
    size_t digits_end = text.len;
    while (digits_end > 0 && isalpha((unsigned char)text.data[digits_end - 1]))
        digits_end--;
    int64_t number = 0;
    bool is_number = pdb_str_to_int(pdb_str_slice(text, 0, digits_end), &number);
    *out = (struct pdb_quantity){(double)number, pdb_str_slice(text, digits_end, text.len)};
    return is_number;
}

static bool read_range(struct pdb_str text, struct expression *expression)
{
    size_t colon = pdb_str_find(text, PDB_STR(":"));
    struct pdb_str low = pdb_str_slice(text, 0, colon);
    struct pdb_str high = colon == PDB_NOWHERE ? low : pdb_str_slice(text, colon + 1, text.len);
    struct pdb_quantity first, second;
    if (!read_bound(low.len ? low : high, &first) || !read_bound(high.len ? high : low, &second))
        return false;
    first = pdb_unit_convert(first.value, first.unit, first.unit);
    second = pdb_unit_convert(second.value, second.unit, first.unit);
    expression->low = low.len ? first.value : -INFINITY;
    expression->high = high.len ? second.value : INFINITY;
    expression->unit = first.unit;
    return pdb_str_equal(first.unit, second.unit);
}

/** Leaves the text that follows the key. */
static void read_key_and_range(struct pdb_str *text, struct expression *expression)
{
    if (pdb_str_contains(*text, PDB_STR("=")))
        pdb_str_split(text, '=', &expression->key);
    expression->is_range = read_range(*text, expression);
}

bool pdb_tags_is_range(struct pdb_str expression)
{
    struct expression parsed = {0};
    if (expression.len)
        read_key_and_range(&expression, &parsed);
    return parsed.is_range;
}

static struct pdb_error *parse(struct pdb_str text, struct expression *expression)
{
    read_key_and_range(&text, expression);
    for (size_t start = 0; !expression->is_range && start <= text.len;) {
        struct pdb_str rest = pdb_str_slice(text, start, text.len);
        struct pdb_str pattern = pdb_str_slice(rest, 0, pdb_str_find(rest, PDB_STR(",")));
        struct pdb_regex *regex;
        PDB_TRY(pdb_regex_compile(expression->arena, pattern, PDB_MATCH_ANYWHERE, &regex));
        PDB_TRY(PDB_VEC_PUSH(expression->arena, &expression->patterns, regex));
        start += pattern.len + 1;
    }
    return NULL;
}

static struct pdb_error *number_fits(struct expression *expression, const struct pdb_label *label, bool *fits)
{
    struct pdb_str unit;
    PDB_TRY(pdb_label_units_find(&expression->label_units, label->key, &unit));
    struct pdb_quantity size = pdb_unit_convert((double)label->number, unit, expression->unit);
    *fits =
        pdb_str_equal(size.unit, expression->unit) && size.value >= expression->low && size.value <= expression->high;
    return NULL;
}

/** Whether any label fits the pattern, or the range if the pattern is NULL. */
static struct pdb_error *any_label_fits(struct expression *expression, struct pdb_regex *pattern,
                                        struct pdb_labels labels, bool *fits)
{
    *fits = false;
    for (size_t i = 0; i < labels.len && !*fits; i++) {
        const struct pdb_label *label = &labels.items[i];
        if (pdb_label_is_number(label) != !pattern ||
            (expression->key.len && !pdb_str_equal(label->key, expression->key)))
            continue;
        struct pdb_str text = label->text;
        if (pattern && expression->key.len == 0)
            PDB_TRY(
                pdb_str_join(expression->arena, (struct pdb_str[]){label->key, label->text}, 2, PDB_STR(":"), &text));
        PDB_TRY(pattern ? pdb_regex_match(pattern, text, fits) : number_fits(expression, label, fits));
    }
    return NULL;
}

static struct pdb_error *labels_fit(struct expression *expression, struct pdb_labels labels, bool *fit)
{
    if (expression->is_range)
        return any_label_fits(expression, NULL, labels, fit);
    bool needs_each = expression->key.len == 0;
    *fit = needs_each;
    for (size_t i = 0; i < expression->patterns.len && *fit == needs_each; i++)
        PDB_TRY(any_label_fits(expression, expression->patterns.items[i], labels, fit));
    return NULL;
}

struct pdb_error *pdb_tags_filter_samples(struct pdb_profile *profile, struct pdb_str expression, bool keep_matching,
                                          bool *matched)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct expression parsed = {.arena = &scratch, .label_units.profile = profile};
    PDB_TRY(parse(expression, &parsed));
    bool *fits;
    PDB_TRY(PDB_NEW(&scratch, profile->catalog.label_sets.len, &fits));
    for (size_t id = 0; id < profile->catalog.label_sets.len; id++)
        PDB_TRY(labels_fit(&parsed, profile->catalog.label_sets.items[id], &fits[id]));

    struct pdb_samples *samples = &profile->samples;
    size_t kept = 0;
    *matched = false;
    for (size_t i = 0; i < samples->keys.len; i++) {
        bool fit = fits[samples->keys.items[i].label_set];
        *matched |= fit;
        if (fit == keep_matching)
            pdb_samples_keep(samples, i, &kept);
    }
    pdb_samples_truncate(samples, kept);
    return NULL;
}

struct pdb_error *pdb_tags_filter_keys(struct pdb_profile *profile, struct pdb_regex *regex, bool keep_matching,
                                       bool *matched)
{
    struct pdb_catalog *catalog = &profile->catalog;
    pdb_catalog_forget_indexes(catalog);
    *matched = false;
    for (size_t id = 1; id < catalog->label_sets.len; id++) {
        struct pdb_labels labels = catalog->label_sets.items[id];
        struct pdb_label *kept;
        PDB_TRY(PDB_NEW(catalog->arena, labels.len, &kept));
        size_t count = 0;
        for (size_t i = 0; i < labels.len; i++) {
            bool matches;
            PDB_TRY(pdb_regex_match(regex, labels.items[i].key, &matches));
            *matched |= matches;
            if (matches == keep_matching || pdb_str_is(labels.items[i].key, PDB_GROUP_LABEL))
                kept[count++] = labels.items[i];
        }
        catalog->label_sets.items[id] = (struct pdb_labels){kept, count};
    }
    return NULL;
}
