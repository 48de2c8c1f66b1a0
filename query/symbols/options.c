#include "query/symbols/options.h"

#include "query/symbols/symbolize.h"

static bool parse_demangle(struct pdb_str word, struct pdb_symbolize_mode *mode)
{
    static const char *const names[] = {
        [PDB_DEMANGLE_DEFAULT] = "demangle=default",
        [PDB_DEMANGLE_TEMPLATES] = "demangle=templates",
        [PDB_DEMANGLE_FULL] = "demangle=full",
        [PDB_DEMANGLE_NONE] = "demangle=none",
    };
    for (size_t i = 0; i < PDB_COUNT_OF(names); i++) {
        if (pdb_str_is(word, names[i])) {
            mode->demangle = (enum pdb_demangle_mode)i;
            mode->resets_names |= i != PDB_DEMANGLE_DEFAULT;
            return true;
        }
    }
    return false;
}

static struct pdb_error *parse_mode(const struct pdb_option_value *value, void *field)
{
    struct pdb_symbolize_mode *mode = field;
    *mode = (struct pdb_symbolize_mode){0};
    for (struct pdb_str rest = value->text, word; pdb_str_split(&rest, ':', &word);) {
        if (pdb_str_is(word, "none") || pdb_str_is(word, "no"))
            mode->is_off = true;
        else if (pdb_str_is(word, "local") || pdb_str_is(word, "remote"))
            mode->skips_binaries = pdb_str_is(word, "remote");
        else if (pdb_str_is(word, "fastlocal"))
            mode->skips_lines = true;
        else if (pdb_str_is(word, "force"))
            mode->is_forced = mode->resets_names = true;
        else if (word.len && !parse_demangle(word, mode))
            return pdb_error_new(PDB_USAGE,
                                 "unknown mode \"%.*s\"; use none, local, fastlocal, remote, force or "
                                 "demangle=default|templates|full|none, joined by colons",
                                 PDB_STR_ARG(word));
    }
    return NULL;
}

#define FIELD(name) offsetof(struct pdb_symbolize_options, name)

static const struct pdb_option options[] = {
    {.name = "symbolize",
     .value_name = "MODE",
     .parse = parse_mode,
     .field = FIELD(mode),
     .help = "none, fastlocal (names without lines), force, or demangle=templates|full|none; join them with colons"},
    {.name = "binary",
     .value_name = "FILE",
     .parse = pdb_parse_text,
     .field = FIELD(binary),
     .flags = PDB_OPTION_LOCAL,
     .help = "The main program, in place of the file that the profile names"},
    {.name = "binary-path",
     .value_name = "DIRS",
     .parse = pdb_parse_text,
     .field = FIELD(binary_path),
     .flags = PDB_OPTION_LOCAL,
     .help = "Where to look for binaries, with colons between folders; by default $PPROF_BINARY_PATH"},
};

const struct pdb_option_group pdb_symbolize_group = PDB_OPTION_GROUP("Symbols", options, struct pdb_symbolize_options);

const struct pdb_symbolize_options *pdb_symbolize_options(const struct pdb_context *context)
{
    static const struct pdb_symbolize_options defaults;
    const struct pdb_symbolize_options *given = pdb_request_options(context->request, &pdb_symbolize_group);
    return given ? given : &defaults;
}
