#include "query/scopes/glob.h"

#include "base/out.h"

/** The rest of a UTF-8 character whose first byte has been matched. */
#define CONTINUATION "[\\x80-\\xbf]*+"

static void write_literal(struct pdb_out *out, char byte)
{
    pdb_out_printf(out, "\\x%02x", (unsigned char)byte);
}

/** Translates the set that starts at *at, and leaves *at on its closing bracket. False if it has none. */
static bool write_set(struct pdb_out *out, struct pdb_str glob, size_t *at)
{
    size_t first = *at + 1;
    bool is_negated = first < glob.len && glob.data[first] == '!';
    first += is_negated;
    pdb_out_text(out, is_negated ? "[^" : "[");
    for (size_t i = first; i < glob.len; i++) {
        if (glob.data[i] == ']' && i > first) {
            pdb_out_text(out, "]" CONTINUATION);
            *at = i;
            return true;
        }
        if (glob.data[i] == '-')
            pdb_out_char(out, '-');
        else
            write_literal(out, glob.data[glob.data[i] == '\\' && i + 1 < glob.len ? ++i : i]);
    }
    return false;
}

/** Gives what is wrong with the pattern, or NULL; *at is then its place. */
static const char *translate(struct pdb_out *out, struct pdb_str glob, size_t *at)
{
    size_t open_braces = 0;
    pdb_out_text(out, "(?s)");
    for (*at = 0; *at < glob.len; ++*at) {
        char byte = glob.data[*at];
        if (byte == '*') {
            if (*at + 1 == glob.len || glob.data[*at + 1] != '*')
                pdb_out_text(out, ".*");
        } else if (byte == '?') {
            pdb_out_text(out, "." CONTINUATION);
        } else if (byte == '[') {
            if (!write_set(out, glob, at))
                return "[ has no ]";
        } else if (byte == '{') {
            open_braces++;
            pdb_out_text(out, "(?:");
        } else if (open_braces && (byte == ',' || byte == '}')) {
            open_braces -= byte == '}';
            pdb_out_char(out, byte == ',' ? '|' : ')');
        } else if (byte == '\\' && *at + 1 == glob.len) {
            return "\\ has nothing to quote";
        } else {
            write_literal(out, glob.data[byte == '\\' ? ++*at : *at]);
        }
    }
    return open_braces ? "{ has no }" : NULL;
}

struct pdb_error *pdb_glob_compile(struct pdb_arena *arena, struct pdb_str glob, struct pdb_regex **out)
{
    struct pdb_out text = {.arena = arena};
    struct pdb_str pattern;
    size_t at;
    const char *problem = translate(&text, glob, &at);
    PDB_TRY(pdb_out_take(&text, &pattern));
    if (problem)
        return pdb_error_new(PDB_USAGE, "bad pattern \"%.*s\" at position %zu: %s", PDB_STR_ARG(glob), at + 1, problem);
    return pdb_error_wrap(pdb_regex_compile(arena, pattern, PDB_MATCH_WHOLE, out), "bad pattern \"%.*s\"",
                          PDB_STR_ARG(glob));
}
