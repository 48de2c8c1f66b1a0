#include "query/select/hints.h"

#include <unistd.h>

static bool is_on_disk(const struct pdb_context *context, struct pdb_str word)
{
    return context->may_read_disk && access(word.data, F_OK) == 0;
}

static bool looks_like_source(const struct pdb_context *context, const pdb_series_list *series, struct pdb_str word)
{
    for (size_t i = 0; i < series->len; i++)
        if (pdb_str_equal(pdb_labels_text(series->items[i].labels, PDB_STR("service_name")), word))
            return true;
    return pdb_str_starts_with(word, PDB_STR("@")) || pdb_str_is(word, "{}") ||
           pdb_str_ends_with(word, PDB_STR("\"}")) || (!pdb_str_is(word, ".") && is_on_disk(context, word));
}

/** As in `list shop main`, where the command's own argument has changed places with the SOURCE. */
static bool is_swapped(const struct pdb_context *context, const pdb_series_list *series)
{
    const struct pdb_request *request = context->request;
    return request->command && request->command->arguments[0].kind == PDB_ARGUMENT_TEXT &&
           request->arguments[0].len == 1 && request->arguments[1].len == 1 &&
           looks_like_source(context, series, request->arguments[0].items[0]);
}

struct pdb_error *pdb_source_hint(const struct pdb_context *context, const pdb_series_list *series,
                                  const struct pdb_source *source, struct pdb_error *err)
{
    const char *text = source->text.data;
    if (pdb_error_code(err) != PDB_NOT_FOUND || source->kind != PDB_SOURCE_SERIES || strchr(text, '{'))
        return err;
    const struct pdb_command *command = context->request->command;
    uint64_t id;
    if (is_on_disk(context, source->text))
        return pdb_error_prefix(err, "%s is taken for a service (for the path, write ./%s)", text, text);
    if (is_swapped(context, series))
        return pdb_error_prefix(err, "%s is taken for a service (the order is `%s %s SOURCE`)", text, command->name,
                                command->arguments[0].name);
    if (strchr(text, '='))
        return pdb_error_prefix(err, "%s is taken for a service (a label is selected as in 'shop{version=\"1.2.0\"}')",
                                text);
    if (pdb_str_to_uint(source->text, 10, &id))
        return pdb_error_prefix(err, "%s is taken for a service (for the id, write @%s)", text, text);
    return strchr(text, '.') ? pdb_error_prefix(err, "%s is taken for a service, as there is no such file", text) : err;
}
