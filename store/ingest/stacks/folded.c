/* Folded stacks: a line "main;parse;read 12" for each stack, or "main;parse;read 12 15" for before and after. The first
 * pass settles the number of columns and of decimals, and the second adds the counts up exactly. */
#include "store/ingest/decode/text.h"
#include "store/ingest/stacks/builder.h"

enum {
    MAX_COLUMNS = 2,
    MAX_WHOLE_DIGITS = 20,
    EXACT_DECIMALS = 9, /* More are kept only as far as they matter to the total. */
    LINES_FOR_DETECTION = 1000,
};

struct count {
    struct pdb_str whole, fraction; /* Digits, without leading and trailing zeros. */
};

struct folded_line {
    struct pdb_str stack;
    struct count counts[MAX_COLUMNS]; /* From the right, which is also the order of the metrics. */
};

/* Takes a count, and the blanks before it, from the end of the text. */
static bool take_count(struct pdb_str *text, struct count *out)
{
    size_t length = text->len;
    struct pdb_str word;
    if (!pdb_text_last_word(text, &word) || word.len == length)
        return false;
    out->fraction = word;
    pdb_str_split(&out->fraction, '.', &out->whole);
    if (!pdb_text_is_digits(out->whole) || (out->fraction.len && !pdb_text_is_digits(out->fraction)))
        return false;
    while (pdb_str_skip(&out->whole, PDB_STR("0")))
        continue;
    while (pdb_str_ends_with(out->fraction, PDB_STR("0")))
        out->fraction.len--;
    return true;
}

static bool is_comment(struct pdb_str line)
{
    return pdb_str_starts_with(line, PDB_STR("# "));
}

static bool parse_line(struct pdb_str line, int columns, struct folded_line *out)
{
    out->stack = line;
    for (int i = 0; i < columns; i++)
        if (!take_count(&out->stack, &out->counts[i]))
            return false;
    return !is_comment(line);
}

/* count x 10^decimals, rounded. */
static pdb_sum scale(struct count count, size_t decimals)
{
    pdb_sum value = 0;
    for (size_t i = 0; i < count.whole.len; i++)
        value = value * 10 + (count.whole.data[i] - '0');
    for (size_t i = 0; i < decimals; i++)
        value = value * 10 + (i < count.fraction.len ? count.fraction.data[i] - '0' : 0);
    return value + (decimals < count.fraction.len && count.fraction.data[decimals] >= '5');
}

static int count_columns(struct pdb_str text)
{
    struct pdb_lines lines = pdb_lines_of(text);
    struct folded_line parsed;
    for (struct pdb_str line; pdb_lines_next(&lines, &line);)
        if (parse_line(line, 1, &parsed) && !parse_line(line, 2, &parsed))
            return 1;
    return 2;
}

static struct pdb_error *choose_exponents(struct pdb_str text, int columns, struct pdb_metric *metrics)
{
    size_t decimals[MAX_COLUMNS] = {0}, good = 0;
    double totals[MAX_COLUMNS] = {0};
    struct pdb_lines lines = pdb_lines_of(text);
    struct folded_line parsed;
    for (struct pdb_str line; pdb_lines_next(&lines, &line);) {
        if (!parse_line(line, columns, &parsed))
            continue;
        good++;
        for (int i = 0; i < columns; i++) {
            struct count count = parsed.counts[i];
            if (count.whole.len > MAX_WHOLE_DIGITS)
                return pdb_error_new(PDB_TOO_LARGE, "line %zu: a count is past the limit of %d digits", lines.number,
                                     MAX_WHOLE_DIGITS);
            int kept = count.whole.len ? 0 : PDB_MAX_EXPONENT;
            totals[i] += pdb_sum_to_double(scale(count, (size_t)kept), -kept);
            decimals[i] = PDB_MAX(decimals[i], count.fraction.len);
        }
    }
    if (good == 0)
        return pdb_error_new(PDB_MALFORMED, "no line has the form of a folded stack, such as \"main;parse 12\"");
    for (int i = 0; i < columns; i++) {
        int needed = totals[i] > 0 ? -pdb_metric_exponent_for(totals[i]) : 0;
        metrics[i].exponent = -(int)PDB_MIN(decimals[i], (size_t)PDB_MAX(needed, EXACT_DECIMALS));
    }
    return NULL;
}

static struct pdb_error *add_line(struct pdb_stack_builder *stacks, const struct folded_line *line)
{
    pdb_id scope = 0, location;
    for (struct pdb_str rest = line->stack; rest.data && line->stack.len;) {
        const char *end = memchr(rest.data, ';', rest.len);
        size_t length = end ? (size_t)(end - rest.data) : rest.len;
        PDB_TRY(pdb_stack_builder_named(stacks, (struct pdb_str){rest.data, length}, &location));
        PDB_TRY(pdb_stack_builder_enter(stacks, location, &scope));
        rest = end ? (struct pdb_str){end + 1, rest.len - length - 1} : (struct pdb_str){0};
    }
    const struct pdb_header *header = &stacks->reading->profile->header;
    for (size_t i = 0; i < header->metrics.len; i++) {
        pdb_sum value = scale(line->counts[i], (size_t)-header->metrics.items[i].exponent);
        PDB_TRY(pdb_stack_builder_add(stacks, (struct pdb_sample){.scope = scope}, i, value));
    }
    return NULL;
}

static struct pdb_error *read_folded(struct pdb_reading *reading)
{
    struct pdb_stack_builder stacks = {.reading = reading};
    struct pdb_str text = reading->input.file.bytes;
    int columns = reading->columns ? reading->columns : count_columns(text);
    PDB_TRY(pdb_stack_builder_add_metric(&stacks, PDB_CPU_KIND, columns == 1 ? PDB_STR("samples") : PDB_STR("after"),
                                         PDB_STR("count")));
    if (columns == 2)
        PDB_TRY(pdb_stack_builder_add_metric(&stacks, PDB_CPU_KIND, PDB_STR("before"), PDB_STR("count")));
    PDB_TRY(choose_exponents(text, columns, reading->profile->header.metrics.items));

    struct pdb_lines lines = pdb_lines_of(text);
    for (struct pdb_str line; pdb_lines_next(&lines, &line);) {
        struct folded_line parsed = {0};
        if (parse_line(line, columns, &parsed))
            PDB_TRY(add_line(&stacks, &parsed));
        else if (line.len)
            pdb_stack_builder_skip_line(&stacks, lines.number);
    }
    return pdb_stack_builder_finish(&stacks);
}

static bool has_folded_name(struct pdb_str name)
{
    name = pdb_str_without_suffix(name, PDB_STR(".gz"));
    return pdb_str_ends_with(name, PDB_STR(".folded")) || pdb_str_ends_with(name, PDB_STR(".collapsed"));
}

/* Many a source file has some lines that end in a number, so most must, and one must have two frames. */
static enum pdb_likeness detect_folded(const struct pdb_input *input)
{
    struct pdb_lines lines = pdb_lines_of(pdb_text_start(input->file.bytes));
    size_t good = 0, bad = 0;
    bool has_call = false;
    for (struct pdb_str line; !(has_call && good > bad + LINES_FOR_DETECTION) && pdb_lines_next(&lines, &line);) {
        struct folded_line parsed;
        if (parse_line(line, 1, &parsed)) {
            good++;
            has_call = has_call || pdb_str_contains(parsed.stack, PDB_STR(";"));
        } else {
            bad += line.len && !is_comment(line);
        }
    }
    return (has_call && good > bad) || has_folded_name(input->file.name) ? PDB_POSSIBLE : PDB_UNLIKE;
}

const struct pdb_format pdb_folded_format = {
    .name = "folded",
    .is_text = true,
    .detect = detect_folded,
    .read = read_folded,
};
