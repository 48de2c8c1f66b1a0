#include "query/ingest/path_labels.h"

#include <ctype.h>

static bool is_key(struct pdb_str key)
{
    for (size_t i = 0; i < key.len; i++)
        if (!isalnum((unsigned char)key.data[i]) && key.data[i] != '_' && key.data[i] != '.')
            return false;
    return key.len > 0 && !isdigit((unsigned char)key.data[0]);
}

/* Takes "key}" from *rest. */
static struct pdb_error *take_key(struct pdb_arena *arena, struct pdb_str *rest, pdb_strs *keys)
{
    size_t end = pdb_str_find(*rest, PDB_STR("}"));
    if (end == PDB_NOWHERE)
        return pdb_error_new(PDB_USAGE, "a \"{\" is not closed");
    struct pdb_str key = pdb_str_slice(*rest, 0, end);
    *rest = pdb_str_slice(*rest, end + 1, rest->len);
    if (!is_key(key))
        return pdb_error_new(PDB_USAGE, "\"%.*s\" is not the name of a label", PDB_STR_ARG(key));
    if (pdb_strs_find(keys, key) != PDB_NOWHERE)
        return pdb_error_new(PDB_USAGE, "{%.*s} occurs twice", PDB_STR_ARG(key));
    return PDB_VEC_PUSH(arena, keys, key);
}

static struct pdb_error *translate(struct pdb_arena *arena, struct pdb_str rest, pdb_strs *keys, struct pdb_out *regex)
{
    pdb_str_skip(&rest, PDB_STR("./"));
    while (rest.len) {
        if (pdb_str_skip(&rest, PDB_STR("{"))) {
            PDB_TRY(take_key(arena, &rest, keys));
            pdb_out_text(regex, "([^/]+?)");
        } else if (pdb_str_skip(&rest, PDB_STR("**/"))) {
            pdb_out_text(regex, "(?:[^/]*/)*");
        } else if (pdb_str_skip(&rest, PDB_STR("**"))) {
            pdb_out_text(regex, "(?s:.*)");
        } else if (pdb_str_skip(&rest, PDB_STR("*"))) {
            pdb_out_text(regex, "[^/]*");
        } else if (pdb_str_skip(&rest, PDB_STR("?"))) {
            pdb_out_text(regex, "[^/]");
        } else if (rest.data[0] == '}') {
            return pdb_error_new(PDB_USAGE, "a \"}\" closes nothing");
        } else {
            pdb_out_printf(regex, "\\x%02x", (unsigned char)rest.data[0]);
            rest = pdb_str_slice(rest, 1, rest.len);
        }
    }
    return NULL;
}

struct pdb_error *pdb_parse_path_pattern(const struct pdb_option_value *value, void *field)
{
    struct pdb_path_pattern *pattern = field;
    *pattern = (struct pdb_path_pattern){0};
    struct pdb_out out = {.arena = value->arena};
    PDB_TRY(translate(value->arena, value->text, &pattern->keys, &out));
    struct pdb_str regex;
    PDB_TRY(pdb_out_take(&out, &regex));
    return regex.len ? pdb_regex_compile(value->arena, regex, PDB_MATCH_WHOLE, &pattern->regex) : NULL;
}

struct pdb_error *pdb_path_pattern_match(const struct pdb_path_pattern *pattern, struct pdb_str path, bool *matched)
{
    *matched = true;
    return pattern->regex ? pdb_regex_match(pattern->regex, path, matched) : NULL;
}

struct pdb_error *pdb_path_pattern_labels(struct pdb_arena *arena, const struct pdb_path_pattern *pattern,
                                          struct pdb_str path, const pdb_label_list *given, struct pdb_labels *out)
{
    bool matched;
    PDB_TRY(pdb_path_pattern_match(pattern, path, &matched));
    struct pdb_label *labels;
    size_t count = 0;
    PDB_TRY(PDB_NEW(arena, pattern->keys.len + given->len, &labels));
    for (unsigned i = 0; matched && i < pattern->keys.len; i++)
        labels[count++] =
            (struct pdb_label){.key = pattern->keys.items[i], .text = pdb_regex_group(pattern->regex, i + 1)};
    for (size_t i = 0; i < given->len; i++)
        if (pdb_strs_find(&pattern->keys, given->items[i].key) == PDB_NOWHERE)
            labels[count++] = given->items[i];
    *out = pdb_labels_sort(labels, count);
    return NULL;
}
