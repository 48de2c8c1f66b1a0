#include "store/ingest/stacks/perf_lines.h"

#include "store/ingest/decode/text.h"

#define UNKNOWN PDB_STR("[unknown]")

static bool is_process_id(struct pdb_str word)
{
    return pdb_text_is_digits(word) || pdb_str_is(word, "-1");
}

static bool is_thread_id(struct pdb_str word)
{
    struct pdb_str process;
    return pdb_str_split(&word, '/', &process) && is_process_id(process) && (word.len == 0 || is_process_id(word));
}

static bool is_cpu(struct pdb_str word)
{
    return word.data[0] == '[' && word.data[word.len - 1] == ']' && is_process_id(pdb_str_slice(word, 1, word.len - 1));
}

static bool parse_time(struct pdb_str word, double *out)
{
    return pdb_is_digit(word.data[0]) && word.data[word.len - 1] == ':' && pdb_str_contains(word, PDB_STR(".")) &&
           pdb_str_to_double(pdb_str_slice(word, 0, word.len - 1), out);
}

/* What follows the thread. Each column is optional, but a header needs a time or an event. */
static bool parse_columns(struct pdb_str rest, struct pdb_perf_header *out)
{
    struct pdb_str word;
    if (pdb_text_word(&rest, &word) && is_cpu(word))
        pdb_text_word(&rest, &word);
    out->has_time = word.len && parse_time(word, &out->time);
    out->rest = rest;
    if (out->has_time)
        pdb_text_word(&rest, &word);
    out->has_period = pdb_str_to_uint(word, 10, &out->period);
    if (out->has_period)
        pdb_text_word(&rest, &word);
    /* A time is no event. It stands here if what was taken for the thread is still part of the command. */
    if (word.len > 1 && word.data[word.len - 1] == ':' && !parse_time(word, &(double){0})) {
        out->event = pdb_str_slice(word, 0, word.len - 1);
        out->rest = rest;
        return true;
    }
    out->has_period &= word.len == 0; /* Otherwise that was the address of a frame. */
    return out->has_time;
}

bool pdb_perf_parse_header(struct pdb_str line, struct pdb_perf_header *out)
{
    enum { MAX_COMMAND_WORDS = 16 };
    *out = (struct pdb_perf_header){0};
    struct pdb_str rest = line = pdb_str_trim(line), word;
    pdb_text_word(&rest, &word);
    for (int i = 0; i < MAX_COMMAND_WORDS && pdb_text_word(&rest, &word); i++) {
        if (!is_thread_id(word))
            continue;
        /* A command ends at its first number, but one such as "Worker 2" has the thread further on. */
        if (!out->command.len)
            out->command = pdb_str_trim(pdb_str_slice(line, 0, (size_t)(word.data - line.data)));
        if (parse_columns(rest, out))
            return true;
    }
    return false;
}

bool pdb_perf_parse_frame(struct pdb_str line, struct pdb_perf_frame *out)
{
    struct pdb_str rest = pdb_str_trim(line);
    if (!pdb_text_take_hex(&rest).len || !rest.len || !pdb_is_blank(rest.data[0]))
        return false;
    *out = (struct pdb_perf_frame){.symbol = rest, .module = UNKNOWN};
    const struct pdb_str deleted = PDB_STR(" (deleted))");
    if (pdb_str_ends_with(rest, deleted)) {
        size_t open = pdb_str_find_last(pdb_str_slice(rest, 0, rest.len - deleted.len), '(');
        out->module = pdb_str_slice(rest, open == PDB_NOWHERE ? 0 : open + 1, rest.len - deleted.len);
        out->symbol = pdb_str_slice(rest, 0, open);
    } else if (!pdb_text_cut_brackets(&out->symbol, &out->module) && line.data[0] != '\t') {
        return false; /* Without the module column, only the tab tells a frame. */
    }
    out->symbol = pdb_str_trim(out->symbol);
    size_t plus = pdb_str_find_last(out->symbol, '+');
    struct pdb_str offset = pdb_str_slice(out->symbol, plus, out->symbol.len);
    if (pdb_str_skip(&offset, PDB_STR("+0x")) && pdb_text_take_hex(&offset).len && offset.len == 0)
        out->symbol.len = plus;
    return true;
}

/* Go's "pkg.(*Type).Method" has brackets that are no parameters. */
static struct pdb_str without_parameters(struct pdb_str name)
{
    size_t receiver = pdb_str_find(name, PDB_STR(".("));
    if (pdb_str_contains(pdb_str_slice(name, receiver, name.len), PDB_STR(").")))
        return name;
    for (size_t i = 0; i < name.len; i++)
        if (name.data[i] == '(' &&
            !pdb_str_starts_with(pdb_str_slice(name, i, name.len), PDB_STR("(anonymous namespace)")))
            return pdb_str_slice(name, 0, i);
    return name;
}

static void write_clean(struct pdb_out *out, struct pdb_str name)
{
    size_t start = 0;
    for (size_t i = 0; i < name.len; i++) {
        if (name.data[i] != ';' && name.data[i] != '"' && name.data[i] != '\'')
            continue;
        pdb_out_str(out, pdb_str_slice(name, start, i));
        pdb_out_text(out, name.data[i] == ';' ? ":" : "");
        start = i + 1;
    }
    pdb_out_str(out, pdb_str_slice(name, start, name.len));
}

void pdb_perf_write_name(struct pdb_out *out, struct pdb_str function, struct pdb_str module, bool is_java)
{
    if (pdb_str_equal(function, UNKNOWN) && !pdb_str_equal(module, UNKNOWN)) {
        pdb_out_char(out, '[');
        write_clean(out, pdb_str_base_name(module));
        pdb_out_char(out, ']');
        return;
    }
    function = without_parameters(function);
    if (is_java && pdb_str_contains(function, PDB_STR("/")))
        pdb_str_skip(&function, PDB_STR("L"));
    write_clean(out, function);
}
