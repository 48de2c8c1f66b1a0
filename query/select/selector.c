#include "query/select/selector.h"

#include <ctype.h>

#include "base/escape.h"

enum { MAX_MATCHERS = 1000 };

struct parser {
    struct pdb_arena *arena;
    struct pdb_str text, rest;
};

static struct pdb_error *expected(const struct parser *parser, const char *what)
{
    return pdb_error_new(PDB_USAGE, "bad selector %.*s: expected %s at position %zu", PDB_STR_ARG(parser->text), what,
                         parser->text.len - parser->rest.len + 1);
}

static struct pdb_str take(struct parser *parser, size_t count)
{
    struct pdb_str taken = pdb_str_slice(parser->rest, 0, count);
    parser->rest = pdb_str_slice(parser->rest, count, parser->rest.len);
    return taken;
}

static void skip_spaces(struct parser *parser)
{
    while (parser->rest.len && isspace((unsigned char)parser->rest.data[0]))
        take(parser, 1);
}

static bool accept(struct parser *parser, const char *token)
{
    skip_spaces(parser);
    return pdb_str_skip(&parser->rest, pdb_str_of(token));
}

static bool at_one_of(const struct parser *parser, const char *bytes)
{
    return parser->rest.len && parser->rest.data[0] && strchr(bytes, parser->rest.data[0]);
}

static bool at_quote(struct parser *parser)
{
    skip_spaces(parser);
    return at_one_of(parser, "\"'`");
}

/** Takes `digits` digits, if they are there. */
static bool take_number(struct parser *parser, size_t digits, unsigned base, uint64_t *out)
{
    if (parser->rest.len < digits || !pdb_str_to_uint(pdb_str_slice(parser->rest, 0, digits), base, out))
        return false;
    take(parser, digits);
    return true;
}

/** Reads what follows a backslash. An unknown escape keeps it, so that "\d" in a pattern means what it seems to. */
static void read_escape(struct parser *parser, struct pdb_out *out)
{
    static const char letters[] = "abfnrtv\\\"'", meanings[] = "\a\b\f\n\r\t\v\\\"'";
    struct pdb_str start = parser->rest;
    const char *letter = start.len ? memchr(letters, start.data[0], sizeof letters - 1) : NULL;
    uint64_t code;
    if (letter) {
        take(parser, 1);
        pdb_out_char(out, meanings[letter - letters]);
    } else if (take_number(parser, 3, 8, &code) ||
               (pdb_str_skip(&parser->rest, PDB_STR("x")) && take_number(parser, 2, 16, &code))) {
        pdb_out_char(out, (char)code);
    } else if (((pdb_str_skip(&parser->rest, PDB_STR("u")) && take_number(parser, 4, 16, &code)) ||
                (pdb_str_skip(&parser->rest, PDB_STR("U")) && take_number(parser, 8, 16, &code))) &&
               code <= 0x10ffff) {
        pdb_utf8_encode(out, (uint32_t)code);
    } else {
        parser->rest = start;
        pdb_out_char(out, '\\');
    }
}

static struct pdb_error *read_string(struct parser *parser, struct pdb_str *value)
{
    char quote = take(parser, 1).data[0];
    struct pdb_out out = {.arena = parser->arena};
    while (parser->rest.len && parser->rest.data[0] != quote) {
        char byte = take(parser, 1).data[0];
        if (byte == '\\' && quote != '`')
            read_escape(parser, &out);
        else
            pdb_out_char(&out, byte);
    }
    PDB_TRY(pdb_out_take(&out, value));
    return take(parser, 1).len ? NULL : expected(parser, "a closing quote");
}

static size_t plain_name_length(struct pdb_str text)
{
    size_t length = 0;
    while (length < text.len && (isalnum((unsigned char)text.data[length]) || text.data[length] == '_'))
        length++;
    return length;
}

static struct pdb_error *read_key(struct parser *parser, struct pdb_str *key)
{
    if (at_quote(parser))
        return read_string(parser, key);
    *key = take(parser, plain_name_length(parser->rest));
    if (key->len && at_one_of(parser, ".-/"))
        return expected(parser, "quotes around a name like \"k8s.zone\"");
    return key->len ? NULL : expected(parser, "a label's name");
}

static struct pdb_error *read_matcher(struct parser *parser, struct pdb_matcher *matcher)
{
    PDB_TRY(read_key(parser, &matcher->key));
    bool is_pattern = accept(parser, "=~");
    if (!is_pattern && !accept(parser, "=")) {
        matcher->is_negated = true;
        is_pattern = accept(parser, "!~");
        if (!is_pattern && !accept(parser, "!="))
            return expected(parser, "=, !=, =~ or !~");
    }
    if (!at_quote(parser))
        return expected(parser, "a value in quotes (and put the whole selector in single quotes for the shell)");
    PDB_TRY(read_string(parser, &matcher->value));
    return is_pattern ? pdb_regex_compile(parser->arena, matcher->value, PDB_MATCH_WHOLE, &matcher->regex) : NULL;
}

struct pdb_error *pdb_selector_parse(struct pdb_arena *arena, struct pdb_str text, pdb_selector *selector)
{
    struct parser parser = {arena, text, text};
    struct pdb_str service = pdb_str_trim(take(&parser, pdb_str_find(text, PDB_STR("{"))));
    if (service.len)
        PDB_TRY(
            PDB_VEC_PUSH(arena, selector, (struct pdb_matcher){.key = PDB_STR(PDB_SERVICE_LABEL), .value = service}));
    if (!accept(&parser, "{"))
        return service.len ? NULL : expected(&parser, "a service's name or {");

    for (size_t count = 0; !accept(&parser, "}"); count++) {
        if (count == MAX_MATCHERS)
            return pdb_error_new(PDB_USAGE, "the selector is past the limit of %d matchers", MAX_MATCHERS);
        struct pdb_matcher matcher = {0};
        PDB_TRY(parser.rest.len ? read_matcher(&parser, &matcher) : expected(&parser, "}"));
        PDB_TRY(PDB_VEC_PUSH(arena, selector, matcher));
        if (!accept(&parser, ",") && !pdb_str_starts_with(parser.rest, PDB_STR("}")))
            return expected(&parser, "a comma or }");
    }
    skip_spaces(&parser);
    return parser.rest.len ? expected(&parser, "nothing more") : NULL;
}

static struct pdb_error *value_fits(const struct pdb_matcher *matcher, struct pdb_str value, bool *fits)
{
    if (matcher->regex)
        return pdb_regex_match(matcher->regex, value, fits);
    *fits = pdb_str_equal(value, matcher->value);
    return NULL;
}

struct pdb_error *pdb_matcher_test(const struct pdb_matcher *matcher, struct pdb_labels labels, bool *passes)
{
    bool has_key = false, fits = false;
    for (size_t i = 0; i < labels.len && !fits; i++) {
        if (!pdb_str_equal(labels.items[i].key, matcher->key))
            continue;
        struct pdb_short_text buffer;
        PDB_TRY(value_fits(matcher, pdb_label_value(&labels.items[i], &buffer), &fits));
        has_key = true;
    }
    if (!has_key)
        PDB_TRY(value_fits(matcher, PDB_STR(""), &fits));
    *passes = fits != matcher->is_negated;
    return NULL;
}

struct pdb_error *pdb_selector_test(const pdb_selector *selector, struct pdb_labels labels, bool *passes)
{
    *passes = true;
    for (size_t i = 0; i < selector->len && *passes; i++)
        PDB_TRY(pdb_matcher_test(&selector->items[i], labels, passes));
    return NULL;
}

static void write_quoted(struct pdb_out *out, struct pdb_str text)
{
    pdb_out_char(out, '"');
    size_t start = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\') {
            pdb_escape_text(out, pdb_str_slice(text, start, i));
            pdb_out_char(out, '\\');
            start = i;
        }
    }
    pdb_escape_text(out, pdb_str_slice(text, start, text.len));
    pdb_out_char(out, '"');
}

void pdb_selector_write(struct pdb_out *out, struct pdb_labels labels)
{
    /* The short form is for names that cannot be taken for a path, an id or an option. */
    struct pdb_str service = pdb_labels_text(labels, PDB_STR(PDB_SERVICE_LABEL));
    bool is_short = plain_name_length(service) > 0;
    for (size_t i = 0; i < service.len; i++)
        is_short &= isalnum((unsigned char)service.data[i]) || service.data[i] == '_' || service.data[i] == '-';
    if (is_short)
        pdb_out_str(out, service);
    if (is_short && labels.len == 1)
        return;

    pdb_out_char(out, '{');
    const char *separator = "";
    for (const struct pdb_label *label = labels.items; label && label < labels.items + labels.len; label++) {
        if (is_short && pdb_str_is(label->key, PDB_SERVICE_LABEL))
            continue;
        pdb_out_text(out, separator);
        if (label->key.len && plain_name_length(label->key) == label->key.len)
            pdb_out_str(out, label->key);
        else
            write_quoted(out, label->key);
        pdb_out_char(out, '=');
        struct pdb_short_text buffer;
        write_quoted(out, pdb_label_value(label, &buffer));
        separator = ",";
    }
    pdb_out_char(out, '}');
}
