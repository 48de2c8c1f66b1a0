/* Most of pprof's flags are our options under the same name, and are looked up among those. The tables here hold the
 * rest. As in pprof, any flag may go with any report: those that the report has no use for are left out. */
#include "query/compat/pprof_flags.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "query/idle_options.h"

struct report {
    const char *flag, *command, *format;
    bool takes_pattern;
};

static const struct report reports[] = {
    {"top", .command = "top"},
    {"text", .command = "top"},
    {"tree", .command = "tree"},
    {"traces", .command = "traces"},
    {"tags", .command = "tags"},
    {"peek", "peek", .takes_pattern = true},
    {"list", "list", .takes_pattern = true},
    {"weblist", "weblist", .takes_pattern = true},
    {"disasm", "disasm", .takes_pattern = true},
    {"dot", "graph", .format = "dot"},
    {"svg", "graph", .format = "svg"},
    {"png", "graph", .format = "png"},
    {"pdf", "graph", .format = "pdf"},
    {"gif", "graph", .format = "gif"},
    {"ps", "graph", .format = "ps"},
    {"proto", "export", .format = "pprof"},
    {"raw", "export", .format = "raw"},
    {"comments", "export", .format = "comments"},
    {"callgrind", "export", .format = "callgrind"},
};

/* Switches that stand for an option with a value. A flag may have several rows. */
static const struct {
    const char *flag, *option, *value;
} shorthands[] = {
    {"functions", "granularity", "functions"}, {"filefunctions", "granularity", "filefunctions"},
    {"files", "granularity", "files"},         {"lines", "granularity", "lines"},
    {"addresses", "granularity", "addresses"}, {"flat", "cum", "false"},
    {"inuse_space", "metric", "inuse_space"},  {"inuse_objects", "metric", "inuse_objects"},
    {"alloc_space", "metric", "alloc_space"},  {"alloc_objects", "metric", "alloc_objects"},
    {"total_delay", "metric", "delay"},        {"contentions", "metric", "contentions"},
    {"mean_delay", "metric", "delay"},         {"mean_delay", "mean", "true"},
};

#define BROWSE "for a page in the browser, run `profdb web SOURCE...`"
#define NO_VIEWER "profdb starts no viewers; write a file with -svg, -pdf, -ps or -callgrind and -output FILE"
#define FETCH_FIRST "fetch the profile into a file first"

static const struct {
    const char *flag, *advice;
} unsupported[] = {
    {"http", BROWSE},
    {"web", BROWSE},
    {"no_browser", BROWSE},
    {"eog", NO_VIEWER},
    {"evince", NO_VIEWER},
    {"gv", NO_VIEWER},
    {"kcachegrind", NO_VIEWER},
    {"topproto", "use `profdb top --json`"},
    {"tls_cert", FETCH_FIRST},
    {"tls_key", FETCH_FIRST},
    {"tls_ca", FETCH_FIRST},
    {"tools", "objdump and dot are looked up in PATH"},
    {"buildid", "name the binary before the profile"},
    {"add_comment", "label a profile when you ingest it"},
};

struct setting {
    const char *option;
    struct pdb_str value;
};

struct line {
    struct pdb_arena *arena;
    const pdb_strs *words;
    size_t next;
    const struct report *report;
    struct pdb_str pattern, output, seconds, timeout;
    PDB_VEC(struct setting) settings;
    pdb_strs sources;
};

struct flag {
    struct pdb_str name, value;
    bool has_value;
};

static const struct pdb_option *option_of(const struct report *report, struct pdb_str name)
{
    for (const struct pdb_command *const *command = pdb_commands; *command; command++)
        if (strcmp((*command)->name, report->command) == 0)
            return pdb_command_option(*command, name);
    return NULL;
}

static struct pdb_error *take_value(struct line *line, struct flag flag, struct pdb_str *out)
{
    if (!flag.has_value && line->next == line->words->len)
        return pdb_error_new(PDB_USAGE, "needs a value");
    *out = flag.has_value ? flag.value : line->words->items[line->next++];
    return NULL;
}

static struct pdb_error *read_switch(struct flag flag, bool *out)
{
    static const char *const spellings[] = {"0",     "1",    "f",     "t",    "F",     "T",
                                            "false", "true", "False", "True", "FALSE", "TRUE"};
    *out = true;
    for (size_t i = 0; i < PDB_COUNT_OF(spellings) && flag.has_value; i++) {
        if (pdb_str_is(flag.value, spellings[i])) {
            *out = i % 2;
            return NULL;
        }
    }
    return flag.has_value ? pdb_error_new(PDB_USAGE, "need true or false, not '%.*s'", PDB_STR_ARG(flag.value)) : NULL;
}

/* The last value wins, and an empty one stands for the default. */
static struct pdb_error *set(struct line *line, const char *option, struct pdb_str value)
{
    for (size_t i = 0; i < line->settings.len; i++) {
        struct setting *setting = &line->settings.items[i];
        if (strcmp(setting->option, option) != 0)
            continue;
        if (strcmp(option, "granularity") == 0 && !pdb_str_equal(setting->value, value))
            return pdb_error_new(PDB_USAGE, "conflicts with -%.*s", PDB_STR_ARG(setting->value));
        setting->value = value;
        return NULL;
    }
    return PDB_VEC_PUSH(line->arena, &line->settings, (struct setting){option, value});
}

static struct pdb_error *read_report(struct line *line, struct flag flag, const struct report *report)
{
    bool is_chosen = false;
    PDB_TRY(report->takes_pattern ? take_value(line, flag, &line->pattern) : read_switch(flag, &is_chosen));
    if (report->takes_pattern ? line->pattern.len == 0 : !is_chosen)
        return NULL;
    if (line->report && line->report != report)
        return pdb_error_new(PDB_USAGE, "conflicts with -%s; ask for one report", line->report->flag);
    line->report = report;
    return NULL;
}

static struct pdb_error *read_option(struct line *line, struct flag flag, const struct pdb_option *option)
{
    if (!option->value_name) {
        bool is_on;
        PDB_TRY(read_switch(flag, &is_on));
        return set(line, option->name, pdb_str_of(is_on ? "true" : "false"));
    }
    struct pdb_str value = {0};
    PDB_TRY(take_value(line, flag, &value));
    if (strcmp(option->name, "nodecount") == 0 && pdb_str_is(value, "-1"))
        value = PDB_STR("");
    if ((option->flags & PDB_OPTION_REPEATS) && strcmp(option->name, "metric") != 0)
        return PDB_VEC_PUSH(line->arena, &line->settings, (struct setting){option->name, value});
    return set(line, option->name, value);
}

static struct pdb_error *read_shorthands(struct line *line, struct flag flag, bool *is_known)
{
    for (size_t i = 0; i < PDB_COUNT_OF(shorthands); i++) {
        if (!pdb_str_is(flag.name, shorthands[i].flag))
            continue;
        bool is_on;
        *is_known = true;
        PDB_TRY(read_switch(flag, &is_on));
        if (is_on)
            PDB_TRY(set(line, shorthands[i].option, pdb_str_of(shorthands[i].value)));
    }
    return NULL;
}

static struct pdb_error *read_flag(struct line *line, struct flag flag)
{
    for (size_t i = 0; i < PDB_COUNT_OF(unsupported); i++)
        if (pdb_str_is(flag.name, unsupported[i].flag))
            return pdb_error_new(PDB_USAGE, "not supported: %s", unsupported[i].advice);
    for (size_t i = 0; i < PDB_COUNT_OF(reports); i++)
        if (pdb_str_is(flag.name, reports[i].flag))
            return read_report(line, flag, &reports[i]);
    if (pdb_str_is(flag.name, "output"))
        return take_value(line, flag, &line->output);
    if (pdb_str_is(flag.name, "seconds"))
        return take_value(line, flag, &line->seconds);
    if (pdb_str_is(flag.name, "timeout"))
        return take_value(line, flag, &line->timeout);
    bool is_shorthand = false;
    PDB_TRY(read_shorthands(line, flag, &is_shorthand));
    if (is_shorthand)
        return NULL;

    struct pdb_str name = pdb_str_is(flag.name, "sample_index") ? PDB_STR("metric") : flag.name;
    for (size_t i = 0; i < PDB_COUNT_OF(reports) && !pdb_str_is(name, "format"); i++) {
        const struct pdb_option *option = option_of(&reports[i], name);
        if (option && !pdb_option_is_idle(option))
            return read_option(line, flag, option);
    }
    return pdb_error_new(PDB_USAGE, "no such flag");
}

static struct pdb_error *read_words(struct line *line)
{
    bool flags_ended = false;
    while (line->next < line->words->len) {
        struct pdb_str word = line->words->items[line->next++];
        if (!flags_ended && pdb_str_is(word, "--")) {
            flags_ended = true;
        } else if (flags_ended || word.len < 2 || !pdb_str_skip(&word, PDB_STR("-"))) {
            PDB_TRY(PDB_VEC_PUSH(line->arena, &line->sources, word));
        } else {
            pdb_str_skip(&word, PDB_STR("-"));
            size_t equals = PDB_MIN(pdb_str_find(word, PDB_STR("=")), word.len);
            struct flag flag = {pdb_str_slice(word, 0, equals), pdb_str_slice(word, equals + 1, word.len),
                                equals < word.len};
            PDB_TRY(pdb_error_wrap(read_flag(line, flag), "-%.*s", PDB_STR_ARG(flag.name)));
        }
    }
    return NULL;
}

/* The path must be followed by a NUL, as every word is. */
static bool is_executable(struct pdb_str path)
{
    struct stat status;
    if (stat(path.data, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int file = open(path.data, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char magic[4];
    bool is_elf = read(file, magic, sizeof magic) == sizeof magic && memcmp(magic, "\177ELF", sizeof magic) == 0;
    close(file);
    return is_elf;
}

/* "localhost:6060/debug/pprof/heap" */
static bool is_url_without_scheme(struct pdb_str word)
{
    size_t colon = pdb_str_find(word, PDB_STR(":"));
    size_t slash = pdb_str_find(word, PDB_STR("/"));
    uint64_t port;
    return colon < slash && slash != PDB_NOWHERE && !pdb_str_contains(word, PDB_STR("{")) &&
           pdb_str_to_uint(pdb_str_slice(word, colon + 1, slash), 10, &port);
}

/* To pprof, any word that names a file is that file, where we would take "cpu" for a service. */
static struct pdb_error *spell_source(const struct line *line, struct pdb_str word, struct pdb_str *out)
{
    struct stat status;
    PDB_TRY(pdb_str_copy(line->arena, word, out));
    if (stat(out->data, &status) == 0 && !S_ISDIR(status.st_mode)) {
        bool is_plainly_a_path = memchr(word.data, '/', word.len) && word.data[0] != '-';
        return is_plainly_a_path ? NULL : pdb_str_format(line->arena, out, "./%.*s", PDB_STR_ARG(word));
    }
    if (is_url_without_scheme(word))
        PDB_TRY(pdb_str_format(line->arena, out, "http://%.*s", PDB_STR_ARG(word)));
    bool is_url = pdb_str_starts_with(*out, PDB_STR("http://")) || pdb_str_starts_with(*out, PDB_STR("https://"));
    if (!is_url || !line->seconds.len)
        return NULL;
    return pdb_str_format(line->arena, out, "%s%cseconds=%.*s", out->data, strchr(out->data, '?') ? '&' : '?',
                          PDB_STR_ARG(line->seconds));
}

static struct pdb_error *write_option(const struct line *line, const char *name, struct pdb_str value, pdb_strs *out)
{
    struct pdb_str word;
    PDB_TRY(pdb_str_format(line->arena, &word, "--%s=%.*s", name, PDB_STR_ARG(value)));
    return PDB_VEC_PUSH(line->arena, out, word);
}

static struct pdb_error *write_options(const struct line *line, pdb_strs *out)
{
    for (size_t i = 0; i < line->settings.len; i++) {
        struct setting setting = line->settings.items[i];
        const struct pdb_option *option = option_of(line->report, pdb_str_of(setting.option));
        if (!option || pdb_option_is_idle(option) || !setting.value.len)
            continue;
        if (option->flags & PDB_OPTION_IS_SOURCE)
            PDB_TRY(spell_source(line, setting.value, &setting.value));
        PDB_TRY(write_option(line, option->name, setting.value, out));
    }
    if (line->report->format)
        PDB_TRY(write_option(line, "format", pdb_str_of(line->report->format), out));
    if (!line->output.len)
        return NULL;
    PDB_TRY(PDB_VEC_PUSH(line->arena, out, PDB_STR("-o")));
    return PDB_VEC_PUSH(line->arena, out, line->output);
}

struct pdb_error *pdb_pprof_translate(struct pdb_arena *arena, const pdb_strs *words, pdb_strs *out)
{
    struct line line = {.arena = arena, .words = words};
    PDB_TRY(read_words(&line));
    if (!line.report)
        return pdb_error_new(PDB_USAGE, "there is no interactive mode: name a report, such as -top; " BROWSE);
    size_t first_source = line.sources.len > 1 && is_executable(line.sources.items[0]);
    if (first_source)
        PDB_TRY(set(&line, "binary", line.sources.items[0]));
    PDB_TRY(set(&line, "as-pprof", PDB_STR("true")));

    *out = (pdb_strs){0};
    PDB_TRY(PDB_VEC_PUSH(arena, out, pdb_str_of(line.report->command)));
    PDB_TRY(write_options(&line, out));
    PDB_TRY(PDB_VEC_PUSH(arena, out, PDB_STR("--")));
    if (line.report->takes_pattern)
        PDB_TRY(PDB_VEC_PUSH(arena, out, line.pattern));
    for (size_t i = first_source; i < line.sources.len; i++) {
        struct pdb_str source;
        PDB_TRY(spell_source(&line, line.sources.items[i], &source));
        PDB_TRY(PDB_VEC_PUSH(arena, out, source));
    }
    return NULL;
}
