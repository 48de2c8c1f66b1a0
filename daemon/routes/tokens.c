#include "daemon/routes/tokens.h"

#include "store/ingest/decode/text.h"
#include "store/ingest/input.h"

enum { MAX_FILE_SIZE = 1 << 20, MAX_TOKEN_SIZE = 1024, MAX_TOKENS = 10000 };

const char *const pdb_access_names[] = {
    [PDB_ACCESS_READ] = "read", [PDB_ACCESS_WRITE] = "write", [PDB_ACCESS_ADMIN] = "admin", NULL};

static bool read_access(struct pdb_str word, enum pdb_access *out)
{
    for (*out = PDB_ACCESS_READ; pdb_access_names[*out]; ++*out)
        if (pdb_str_is(word, pdb_access_names[*out]))
            return true;
    return false;
}

static struct pdb_error *add_line(struct pdb_tokens *tokens, struct pdb_str line)
{
    struct pdb_str level, token, comment;
    enum pdb_access access;
    if (!pdb_text_word(&line, &level) || level.data[0] == '#')
        return NULL;
    if (!read_access(level, &access) || !pdb_text_word(&line, &token) || token.data[0] == '#' ||
        (pdb_text_word(&line, &comment) && comment.data[0] != '#'))
        return pdb_error_new(PDB_USAGE, "expected read, write or admin, and then one token");
    if (token.len > MAX_TOKEN_SIZE)
        return pdb_error_new(PDB_USAGE, "a token has at most %d bytes", MAX_TOKEN_SIZE);
    for (size_t i = 0; i < token.len; i++)
        if ((uint8_t)token.data[i] < ' ' || token.data[i] == '\x7f')
            return pdb_error_new(PDB_USAGE, "the token holds a control character");
    if (tokens->list.len == MAX_TOKENS)
        return pdb_error_new(PDB_USAGE, "there may be at most %d tokens", MAX_TOKENS);

    char *padded;
    PDB_TRY(PDB_NEW(&tokens->arena, MAX_TOKEN_SIZE, &padded));
    memcpy(padded, token.data, token.len);
    tokens->width = PDB_MAX(tokens->width, token.len);
    return PDB_VEC_PUSH(&tokens->arena, &tokens->list, (struct pdb_token){padded, access});
}

static struct pdb_error *add_lines(struct pdb_tokens *tokens, struct pdb_arena *scratch, struct pdb_str text)
{
    PDB_TRY(pdb_text_decode(scratch, text, &text));
    struct pdb_lines lines = pdb_lines_of(text);
    for (struct pdb_str line; pdb_lines_next(&lines, &line);)
        PDB_TRY(pdb_error_wrap(add_line(tokens, line), "line %zu", lines.number));
    return tokens->list.len > 0 ? NULL : pdb_error_new(PDB_USAGE, "there is no token in it");
}

struct pdb_error *pdb_tokens_load(const char *path, struct pdb_tokens *tokens)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_file file;
    PDB_TRY(pdb_error_wrap(pdb_file_read(&scratch, path, MAX_FILE_SIZE, &file), "--token-file"));
    return pdb_error_wrap(add_lines(tokens, &scratch, file.bytes), "--token-file: %s", path);
}

bool pdb_tokens_find(const struct pdb_tokens *tokens, struct pdb_str given, enum pdb_access *out)
{
    char padded[MAX_TOKEN_SIZE] = {0};
    if (given.len == 0 || given.len > MAX_TOKEN_SIZE || memchr(given.data, '\0', given.len))
        return false;
    memcpy(padded, given.data, given.len);
    unsigned matches = 0; /* A bit for each level. */
    for (const struct pdb_token *token = tokens->list.items; token < tokens->list.items + tokens->list.len; token++) {
        volatile unsigned difference = given.len > tokens->width; /* Or the compiler might leave the loop early. */
        for (size_t i = 0; i < tokens->width; i++)
            difference |= (uint8_t)(padded[i] ^ token->padded[i]);
        matches |= (unsigned)(difference == 0) << token->access;
    }
    *out = matches >> PDB_ACCESS_ADMIN   ? PDB_ACCESS_ADMIN
           : matches >> PDB_ACCESS_WRITE ? PDB_ACCESS_WRITE
                                         : PDB_ACCESS_READ;
    return matches != 0;
}
