#include "base/escape.h"

#include <ctype.h>

/* Stands for a byte that starts no character. */
enum { INVALID = 0x110000 };

size_t pdb_utf8_decode(struct pdb_str str, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = str.len ? (uint8_t)str.data[0] : 0xff;
    size_t length = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf8 ? 4 : 0;
    if (length == 0 || length > str.len)
        return 0;
    uint32_t value = length == 1 ? lead : lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (((uint8_t)str.data[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | ((uint8_t)str.data[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

void pdb_utf8_encode(struct pdb_out *out, uint32_t code_point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned trailing = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
    pdb_out_char(out, (char)(leads[trailing] | code_point >> (6 * trailing)));
    while (trailing--)
        pdb_out_char(out, (char)(0x80 | (code_point >> (6 * trailing) & 0x3f)));
}

/** Takes one character, or one invalid byte, off a string that is not empty. */
static struct pdb_str next_character(struct pdb_str *rest, uint32_t *code_point)
{
    size_t length = pdb_utf8_decode(*rest, code_point);
    if (length == 0) {
        *code_point = INVALID;
        length = 1;
    }
    struct pdb_str character = {rest->data, length};
    *rest = pdb_str_slice(*rest, length, rest->len);
    return character;
}

/** What a terminal would obey, what reorders the text around it, and what XML forbids. */
static bool is_unprintable(uint32_t c)
{
    return (c < ' ' && c != '\t') || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff || c == INVALID;
}

/** How one kind of output spells text. */
struct dialect {
    const char *replacements[128]; /* For ASCII characters; NULL keeps a printable one. */
    const char *byte_format;       /* For each byte of an unprintable character; NULL for JSON's \u. */
};

static void write_unprintable(struct pdb_out *out, const struct dialect *dialect, struct pdb_str character,
                              uint32_t code_point)
{
    if (!dialect->byte_format) {
        pdb_out_printf(out, "\\u%04x", code_point == INVALID ? 0xfffd : code_point);
        return;
    }
    for (size_t i = 0; i < character.len; i++)
        pdb_out_printf(out, dialect->byte_format, (uint8_t)character.data[i]);
}

static size_t plain_prefix(const struct dialect *dialect, struct pdb_str str)
{
    size_t length = 0;
    for (uint8_t byte; length < str.len; length++) {
        byte = (uint8_t)str.data[length];
        if (byte < ' ' || byte >= 0x7f || dialect->replacements[byte])
            break;
    }
    return length;
}

static void escape(struct pdb_out *out, const struct dialect *dialect, struct pdb_str rest)
{
    for (;;) {
        size_t plain = plain_prefix(dialect, rest);
        pdb_out_str(out, (struct pdb_str){rest.data, plain});
        if (plain == rest.len)
            return;
        rest = pdb_str_slice(rest, plain, rest.len);
        uint32_t code_point;
        struct pdb_str character = next_character(&rest, &code_point);
        if (code_point < 128 && dialect->replacements[code_point])
            pdb_out_text(out, dialect->replacements[code_point]);
        else if (is_unprintable(code_point))
            write_unprintable(out, dialect, character, code_point);
        else
            pdb_out_str(out, character);
    }
}

void pdb_escape_text(struct pdb_out *out, struct pdb_str str)
{
    static const struct dialect text = {.byte_format = "\\x%02x"};
    escape(out, &text, str);
}

size_t pdb_text_width(struct pdb_str str)
{
    size_t width = 0;
    while (str.len) {
        uint32_t code_point;
        struct pdb_str character = next_character(&str, &code_point);
        width += is_unprintable(code_point) ? 4 * character.len : 1;
    }
    return width;
}

void pdb_escape_html(struct pdb_out *out, struct pdb_str str)
{
    static const struct dialect html = {
        {['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;"}, "\\x%02x"};
    escape(out, &html, str);
}

/** Whether Graphviz would read the text from this ampersand on as "&#1;" or "&amp;". */
static bool starts_entity(struct pdb_str str)
{
    size_t end = 1;
    while (end < str.len && isalnum((unsigned char)str.data[end]))
        end++;
    return end < str.len && str.data[end] == (end == 1 ? '#' : ';');
}

void pdb_escape_dot(struct pdb_out *out, struct pdb_str str)
{
    static const struct dialect dot = {{['\\'] = "\\\\", ['"'] = "\\\"", ['\n'] = "\\l"}, "\\\\x%02x"};
    size_t start = 0;
    for (size_t i = 0; i < str.len; i++) {
        if (str.data[i] != '&' || !starts_entity(pdb_str_slice(str, i, str.len)))
            continue;
        escape(out, &dot, pdb_str_slice(str, start, i));
        pdb_out_text(out, "&amp;");
        start = i + 1;
    }
    escape(out, &dot, pdb_str_slice(str, start, str.len));
}

void pdb_escape_json(struct pdb_out *out, struct pdb_str str)
{
    static const struct dialect json = {{['\\'] = "\\\\",
                                         ['"'] = "\\\"",
                                         ['\n'] = "\\n",
                                         ['\t'] = "\\t",
                                         ['<'] = "\\u003c",
                                         ['>'] = "\\u003e",
                                         ['&'] = "\\u0026"},
                                        NULL};
    pdb_out_char(out, '"');
    escape(out, &json, str);
    pdb_out_char(out, '"');
}

static bool holds_any(struct pdb_str str, struct pdb_str bytes)
{
    for (size_t i = 0; i < str.len; i++)
        if (memchr(bytes.data, str.data[i], bytes.len))
            return true;
    return false;
}

void pdb_escape_csv(struct pdb_out *out, struct pdb_str str)
{
    static const struct dialect csv = {{['"'] = "\"\"", ['\n'] = "\n"}, "\\x%02x"};
    const char *quote = holds_any(str, PDB_STR(",;\t\"\n")) ? "\"" : "";
    pdb_out_text(out, quote);
    if (holds_any(pdb_str_slice(pdb_str_trim(str), 0, 1), PDB_STR("=+-@")))
        pdb_out_char(out, '\'');
    escape(out, &csv, str);
    pdb_out_text(out, quote);
}

void pdb_escape_markdown(struct pdb_out *out, struct pdb_str str)
{
    static const struct dialect markdown = {
        .replacements = {['\\'] = "\\\\",
                         ['`'] = "\\`",
                         ['*'] = "\\*",
                         ['_'] = "\\_",
                         ['['] = "\\[",
                         [']'] = "\\]",
                         ['|'] = "\\|",
                         ['~'] = "\\~",
                         ['$'] = "\\$",
                         ['<'] = "&lt;",
                         ['>'] = "&gt;",
                         ['&'] = "&amp;"},
        .byte_format = "\\\\x%02x",
    };
    escape(out, &markdown, str);
}

void pdb_escape_url(struct pdb_out *out, struct pdb_str str)
{
    for (size_t i = 0; i < str.len; i++) {
        uint8_t byte = (uint8_t)str.data[i];
        if (isalnum(byte) || byte == '-' || byte == '.' || byte == '_' || byte == '~')
            pdb_out_char(out, (char)byte);
        else
            pdb_out_printf(out, "%%%02X", byte);
    }
}
