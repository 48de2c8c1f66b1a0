#include "store/ingest/decode/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#define UTF8_MARK PDB_STR("\xef\xbb\xbf")

static bool is_utf16(struct pdb_str bytes)
{
    return pdb_str_starts_with(bytes, PDB_STR("\xff\xfe")) || pdb_str_starts_with(bytes, PDB_STR("\xfe\xff"));
}

bool pdb_text_has_mark(struct pdb_str bytes)
{
    return is_utf16(bytes) || pdb_str_starts_with(bytes, UTF8_MARK);
}

static struct pdb_error *convert_utf16(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_str *out)
{
    size_t room = bytes.len / 2 * 3, left = bytes.len;
    char *text;
    PDB_TRY(pdb_arena_alloc_raw(arena, room, 1, &text));
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return pdb_error_system(errno, "cannot convert UTF-16");
    char *from = (char *)bytes.data, *to = text;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    if (left)
        return pdb_error_new(PDB_MALFORMED, "byte %zu: the UTF-16 text is cut short or damaged", bytes.len - left);
    *out = (struct pdb_str){text, (size_t)(to - text)};
    return NULL;
}

struct pdb_error *pdb_text_decode(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_str *out)
{
    if (is_utf16(bytes))
        PDB_TRY(convert_utf16(arena, bytes, &bytes));
    while (pdb_str_skip(&bytes, UTF8_MARK))
        continue;
    *out = bytes;
    return NULL;
}

bool pdb_text_is_binary(struct pdb_str bytes)
{
    for (size_t i = 0; i < PDB_MIN(bytes.len, 256); i++)
        if ((uint8_t)bytes.data[i] < '\a')
            return true;
    return false;
}

struct pdb_str pdb_text_start(struct pdb_str bytes)
{
    return pdb_str_slice(bytes, 0, pdb_text_is_binary(bytes) ? 0 : 4 << 20);
}

struct pdb_lines pdb_lines_of(struct pdb_str text)
{
    return (struct pdb_lines){.rest = text, .terminator = text.len && memchr(text.data, '\n', text.len) ? '\n' : '\r'};
}

bool pdb_lines_next(struct pdb_lines *lines, struct pdb_str *line)
{
    if (!pdb_str_split(&lines->rest, lines->terminator, line))
        return false;
    lines->number++;
    /* Besides CR, the end-of-file mark of DOS. */
    while (line->len && (pdb_is_blank(line->data[line->len - 1]) || line->data[line->len - 1] == '\r' ||
                         line->data[line->len - 1] == '\x1a'))
        line->len--;
    if (line->len && line->data[0] == UTF8_MARK.data[0]) /* Where files were joined. */
        pdb_str_skip(line, UTF8_MARK);
    return true;
}

bool pdb_text_is_digits(struct pdb_str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!pdb_is_digit(text.data[i]))
            return false;
    return text.len > 0;
}

bool pdb_text_word(struct pdb_str *rest, struct pdb_str *word)
{
    size_t start = 0;
    while (start < rest->len && pdb_is_blank(rest->data[start]))
        start++;
    size_t end = start;
    while (end < rest->len && !pdb_is_blank(rest->data[end]))
        end++;
    *word = pdb_str_slice(*rest, start, end);
    *rest = pdb_str_slice(*rest, end, rest->len);
    return word->len > 0;
}

bool pdb_text_last_word(struct pdb_str *rest, struct pdb_str *word)
{
    size_t start = rest->len;
    while (start && !pdb_is_blank(rest->data[start - 1]))
        start--;
    *word = pdb_str_slice(*rest, start, rest->len);
    while (start && pdb_is_blank(rest->data[start - 1]))
        start--;
    rest->len = start;
    return word->len > 0;
}

struct pdb_str pdb_text_take_hex(struct pdb_str *rest)
{
    size_t length = 0;
    while (length < rest->len && isxdigit((unsigned char)rest->data[length]))
        length++;
    struct pdb_str digits = pdb_str_slice(*rest, 0, length);
    *rest = pdb_str_slice(*rest, length, rest->len);
    return digits;
}

bool pdb_text_cut_brackets(struct pdb_str *text, struct pdb_str *inside)
{
    if (!pdb_str_ends_with(*text, PDB_STR(")")))
        return false;
    for (size_t at = text->len - 1; at-- > 1;) {
        if (text->data[at] == '(' && pdb_is_blank(text->data[at - 1])) {
            *inside = pdb_str_slice(*text, at + 1, text->len - 1);
            *text = pdb_str_trim(pdb_str_slice(*text, 0, at));
            return true;
        }
    }
    return false;
}
