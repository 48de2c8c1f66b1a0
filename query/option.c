#include "query/option.h"

#include "base/units.h"
#include "schema/labels.h"

static struct pdb_error *refuse(const struct pdb_option_value *value, const char *wanted)
{
    return pdb_error_new(PDB_USAGE, "\"%s\" is not %s", value->text.data, wanted);
}

struct pdb_error *pdb_parse_switch(const struct pdb_option_value *value, void *field)
{
    /* Pairs of false and true. A URL can name a switch without a value. */
    static const char *const spellings[] = {"false", "true", "0",     "1",    "no",  "yes",
                                            "f",     "t",    "False", "True", "off", ""};
    for (size_t i = 0; i < PDB_COUNT_OF(spellings); i++) {
        if (pdb_str_is(value->text, spellings[i])) {
            *(bool *)field = i % 2;
            return NULL;
        }
    }
    return refuse(value, "true or false");
}

struct pdb_error *pdb_parse_text(const struct pdb_option_value *value, void *field)
{
    *(struct pdb_str *)field = value->text;
    return NULL;
}

struct pdb_error *pdb_parse_texts(const struct pdb_option_value *value, void *field)
{
    pdb_strs *list = field;
    return PDB_VEC_PUSH(value->arena, list, value->text);
}

struct pdb_error *pdb_parse_list(const struct pdb_option_value *value, void *field)
{
    pdb_strs *list = field;
    for (struct pdb_str rest = value->text, item; pdb_str_split(&rest, ',', &item);)
        if (item.len)
            PDB_TRY(PDB_VEC_PUSH(value->arena, list, item));
    return NULL;
}

struct pdb_error *pdb_parse_int(const struct pdb_option_value *value, void *field)
{
    return pdb_str_to_int(value->text, field) ? NULL : refuse(value, "a whole number");
}

struct pdb_error *pdb_parse_count(const struct pdb_option_value *value, void *field)
{
    int64_t *count = field;
    return pdb_str_to_int(value->text, count) && *count >= 0 ? NULL : refuse(value, "a whole number from 0 up");
}

struct pdb_error *pdb_parse_positive(const struct pdb_option_value *value, void *field)
{
    int64_t *count = field;
    return pdb_str_to_int(value->text, count) && *count > 0 ? NULL : refuse(value, "a whole number from 1 up");
}

struct pdb_error *pdb_parse_number(const struct pdb_option_value *value, void *field)
{
    return pdb_str_to_double(value->text, field) ? NULL : refuse(value, "a number");
}

struct pdb_error *pdb_choose(struct pdb_arena *arena, const char *const *choices, struct pdb_str text, size_t *out)
{
    pdb_strs names = {0};
    for (*out = 0; choices[*out]; ++*out) {
        if (pdb_str_is(text, choices[*out]))
            return NULL;
        PDB_TRY(PDB_VEC_PUSH(arena, &names, pdb_str_of(choices[*out])));
    }
    struct pdb_str list;
    PDB_TRY(pdb_str_join(arena, names.items, names.len, PDB_STR(", "), &list));
    return pdb_error_new(PDB_USAGE, "\"%.*s\" is not one of: %s", PDB_STR_ARG(text), list.data);
}

struct pdb_error *pdb_parse_choice(const struct pdb_option_value *value, void *field)
{
    size_t index;
    PDB_TRY(pdb_choose(value->arena, value->option->choices, value->text, &index));
    *(unsigned *)field = (unsigned)index;
    return NULL;
}

struct pdb_error *pdb_parse_regex(const struct pdb_option_value *value, void *field)
{
    struct pdb_regex **regex = field;
    *regex = NULL;
    return value->text.len ? pdb_regex_compile(value->arena, value->text, PDB_MATCH_ANYWHERE, regex) : NULL;
}

struct pdb_error *pdb_parse_time(const struct pdb_option_value *value, void *field)
{
    struct pdb_time_option *option = field;
    option->is_set = true;
    return pdb_time_parse(value->text, value->now, &option->time);
}

struct pdb_error *pdb_parse_duration(const struct pdb_option_value *value, void *field)
{
    return pdb_duration_parse(value->text, field);
}

struct pdb_error *pdb_parse_size(const struct pdb_option_value *value, void *field)
{
    return pdb_size_parse(value->text, field);
}

struct pdb_error *pdb_parse_label(const struct pdb_option_value *value, void *field)
{
    enum { MAX_LABELS = 1000, MAX_LABEL_SIZE = 64 << 10 };
    struct pdb_label label = {.text = value->text};
    if (!pdb_str_split(&label.text, '=', &label.key) || label.key.len == 0 || label.text.len == 0)
        return refuse(value, "a label such as host=web-1");
    if (PDB_MAX(label.key.len, label.text.len) > MAX_LABEL_SIZE)
        return pdb_error_new(PDB_USAGE, "a label is past the limit of %d KiB", MAX_LABEL_SIZE >> 10);
    pdb_label_list *labels = field;
    PDB_TRY(pdb_label_list_set(value->arena, labels, label.key, label.text));
    return labels->len > MAX_LABELS ? pdb_error_new(PDB_USAGE, "past the limit of %d labels", MAX_LABELS) : NULL;
}
