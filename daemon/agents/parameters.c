#include "daemon/agents/parameters.h"

#include <ctype.h>

#include "daemon/api/protocol.h"
#include "store/ingest/decode/text.h"

struct pdb_error *pdb_parameter_text(struct pdb_exchange *exchange, const char *name, struct pdb_str *out)
{
    *out = PDB_STR("");
    struct pdb_str rest = exchange->query;
    for (struct pdb_str value, key; pdb_str_split(&rest, '&', &value);)
        if (pdb_str_split(&value, '=', &key) && pdb_str_is(key, name))
            return pdb_error_wrap(pdb_form_decode(&exchange->arena, value, out), "%s", name);
    return NULL;
}

static bool read_compact_date(struct pdb_str text, int64_t *out)
{
    if (text.len != strlen("YYYYMMDD") || !pdb_text_is_digits(text))
        return false;
    char date[sizeof "YYYY-MM-DD"];
    snprintf(date, sizeof date, "%.4s-%.2s-%.2s", text.data, text.data + 4, text.data + 6);
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_time_parse(pdb_str_of(date), 0, out);
    return !err;
}

struct pdb_error *pdb_parameter_time(struct pdb_exchange *exchange, const char *name, int64_t now,
                                     struct pdb_time_option *out)
{
    struct pdb_str text;
    PDB_TRY(pdb_parameter_text(exchange, name, &text));
    *out = (struct pdb_time_option){.is_set = text.len > 0, .time = now};
    if (!out->is_set || read_compact_date(text, &out->time))
        return NULL;
    return pdb_error_wrap(pdb_time_parse(text, now, &out->time), "%s", name);
}

static struct pdb_error *check_word(const char *what, struct pdb_str word, const char *punctuation)
{
    bool is_valid = word.len > 0;
    for (size_t i = 0; i < word.len; i++)
        is_valid &= isalnum((unsigned char)word.data[i]) || strchr(punctuation, word.data[i]);
    return is_valid ? NULL
                    : pdb_error_new(PDB_USAGE, "name: the %s \"%.*s\" must be made of letters, digits and \"%s\"", what,
                                    PDB_STR_ARG(word), punctuation);
}

static struct pdb_error *read_label(struct pdb_exchange *exchange, struct pdb_str value, pdb_label_list *labels)
{
    struct pdb_str key;
    if (pdb_str_trim(value).len == 0)
        return NULL;
    if (!pdb_str_contains(value, PDB_STR("=")))
        return pdb_error_new(PDB_USAGE, "name: the label \"%.*s\" lacks its \"=\"", PDB_STR_ARG(value));
    pdb_str_split(&value, '=', &key);
    key = pdb_str_trim(key);
    PDB_TRY(check_word("key", key, "_."));
    if (pdb_str_starts_with(key, PDB_STR("__")) && !pdb_str_is(key, "__session_id__"))
        return NULL;
    PDB_TRY(pdb_label_list_set(&exchange->arena, labels, key, pdb_str_trim(value)));
    return pdb_intake_check_label_count(&exchange->intake, labels->len);
}

struct pdb_error *pdb_parameter_name(struct pdb_exchange *exchange, struct pdb_str *app, pdb_label_list *labels)
{
    struct pdb_str rest;
    PDB_TRY(pdb_parameter_text(exchange, "name", &rest));
    rest = pdb_str_trim(rest);
    if (rest.len == 0)
        return pdb_error_new(PDB_USAGE, "the parameter name is required, as in name=shop{env=test}");
    if (pdb_str_contains(rest, PDB_STR("{")) && pdb_str_find(rest, PDB_STR("}")) != rest.len - 1)
        return pdb_error_new(PDB_USAGE, "name: the labels must end it, with one \"}\"");
    pdb_str_split(&rest, '{', app);
    *app = pdb_str_trim(*app);
    PDB_TRY(check_word("app", *app, "_.-/"));
    rest = pdb_str_slice(rest, 0, rest.len - 1);
    for (struct pdb_str label; pdb_str_split(&rest, ',', &label);)
        PDB_TRY(read_label(exchange, label, labels));
    return NULL;
}
