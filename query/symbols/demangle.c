/* libiberty demangles; it cannot leave out template arguments, so those are cut from its text. */
#include "query/symbols/demangle.h"

#include <ctype.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler keeps its tree on the stack, and back-references let a short name stand for an enormous one. */
enum { MAX_MANGLED_SIZE = 8192, MAX_DEMANGLED_SIZE = 1 << 16 };

struct demangled {
    jmp_buf too_long;
    size_t len;
    char text[MAX_DEMANGLED_SIZE];
};

static void append(const char *text, size_t len, void *target)
{
    struct demangled *name = target;
    if (len > sizeof name->text - name->len)
        longjmp(name->too_long, 1);
    memcpy(name->text + name->len, text, len);
    name->len += len;
}

/* The part from the mangling's own prefix on: macOS puts one more underscore before it. Empty if there is none. */
static struct pdb_str mangled_part(struct pdb_str name)
{
    if (name.len < 3 || name.len > MAX_MANGLED_SIZE || name.data[0] != '_')
        return (struct pdb_str){0};
    if (name.data[1] == '_')
        name = pdb_str_slice(name, 1, name.len);
    bool is_mangled = name.data[1] == 'Z' || name.data[1] == 'R' || pdb_str_starts_with(name, PDB_STR("_GLOBAL_"));
    return is_mangled && !memchr(name.data, 0, name.len) ? name : (struct pdb_str){0};
}

enum language { NOT_MANGLED, CPP, RUST_LEGACY, RUST_V0 };

static enum language run_demangler(struct pdb_str mangled, enum pdb_demangle_mode mode, struct demangled *out)
{
    char text[MAX_MANGLED_SIZE + 1];
    memcpy(text, mangled.data, mangled.len);
    text[mangled.len] = '\0';
    if (setjmp(out->too_long))
        return NOT_MANGLED;

    out->len = 0;
    if (rust_demangle_callback(text, DMGL_NO_OPTS, append, out))
        return text[1] == 'R' ? RUST_V0 : RUST_LEGACY;
    out->len = 0;
    if (text[1] == 'Z')
        text[strcspn(text, ".@")] = '\0'; /* A clone's suffix, or a symbol's version. */
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (mode == PDB_DEMANGLE_FULL ? DMGL_PARAMS : 0);
    return cplus_demangle_v3_callback(text, options, append, out) ? CPP : NOT_MANGLED;
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* The length of the word or arrow at `at` whose angle brackets or parentheses open and close nothing; else 0. */
static size_t atom_length(struct pdb_str name, size_t at)
{
    static const char *const atoms[] = {
        "operator<=>", "operator<<=", "operator>>=", "operator->*", "operator<<", "operator>>", "operator<=",
        "operator>=",  "operator->",  "operator()",  "operator<",   "operator>",  "->",
    };
    struct pdb_str rest = pdb_str_slice(name, at, name.len);
    if (rest.data[0] != '-' && (rest.data[0] != 'o' || (at > 0 && is_word_byte(name.data[at - 1]))))
        return 0;
    for (size_t i = 0; i < PDB_COUNT_OF(atoms); i++)
        if (pdb_str_starts_with(rest, pdb_str_of(atoms[i])))
            return strlen(atoms[i]);
    return 0;
}

/* Where the group that opens at `at` ends. Brackets inside parentheses may be comparisons, so they do not count. */
static size_t group_end(struct pdb_str name, size_t at)
{
    size_t angles = 0, parentheses = 0;
    do {
        size_t atom = atom_length(name, at);
        char byte = name.data[at];
        if (byte == '(' || byte == ')')
            parentheses += byte == '(' ? 1 : (size_t)-1;
        else if (!parentheses && (byte == '<' || byte == '>'))
            angles += byte == '<' ? 1 : (size_t)-1;
        at += atom ? atom : 1;
    } while (at < name.len && (angles || parentheses));
    return at;
}

/* The parameters of the function that encloses a local name: "f(int) const::{lambda()#1}". */
static bool encloses(struct pdb_str kept, struct pdb_str rest)
{
    if (kept.len == 0 || pdb_str_ends_with(kept, PDB_STR("::")) || strchr(" <(", kept.data[kept.len - 1]))
        return false;
    while (pdb_str_skip(&rest, PDB_STR(" const")) || pdb_str_skip(&rest, PDB_STR(" volatile")) ||
           pdb_str_skip(&rest, PDB_STR(" &")) || pdb_str_skip(&rest, PDB_STR("&"))) {
    }
    return pdb_str_starts_with(rest, PDB_STR("::"));
}

/* Drops the parameters of enclosing functions and, on request, template arguments. It only ever shortens the text. */
static void shorten(struct demangled *name, enum language language, bool keep_templates)
{
    struct pdb_str text = {name->text, name->len};
    size_t kept = 0;
    for (size_t at = 0; at < text.len;) {
        size_t length = atom_length(text, at);
        bool follows_name = kept > 0 && (language == CPP || !strchr(" <(&", text.data[kept - 1]));
        if (!length && text.data[at] == '<' && follows_name && !keep_templates) {
            at = group_end(text, at);
            if (language == CPP)
                kept -= text.data[kept - 1] == ' ';
            else
                name->text[kept++] = '<', name->text[kept++] = '>';
            continue;
        }
        if (!length && text.data[at] == '(' && language == CPP) {
            size_t end = group_end(text, at);
            if (encloses(pdb_str_slice(text, 0, kept), pdb_str_slice(text, end, text.len))) {
                name->text[kept++] = '(';
                at = end - 1;
            }
        }
        length = PDB_MAX(length, 1);
        memmove(name->text + kept, text.data + at, length);
        kept += length;
        at += length;
    }
    name->len = kept;
}

/* Leaves *out alone if the name does not demangle. */
static struct pdb_error *demangle_name(struct pdb_arena *arena, enum pdb_demangle_mode mode, struct pdb_str mangled,
                                       struct pdb_str *out)
{
    struct demangled name;
    enum language language = run_demangler(mangled, mode, &name);
    if (language == NOT_MANGLED)
        return NULL;
    if (language != RUST_LEGACY && mode != PDB_DEMANGLE_FULL)
        shorten(&name, language, mode == PDB_DEMANGLE_TEMPLATES);
    return pdb_str_copy(arena, (struct pdb_str){name.text, name.len}, out);
}

static bool holds_byte(struct pdb_str name, char byte)
{
    return memchr(name.data, byte, name.len) != NULL;
}

/* Java's ".<init>" and the methods of Go's generic types have brackets too. */
static bool has_cpp_groups(struct pdb_str name)
{
    if (!holds_byte(name, '<') && !holds_byte(name, '('))
        return false;
    bool has_marks = pdb_str_contains(name, PDB_STR("::")) || holds_byte(name, '<') || holds_byte(name, '>') ||
                     holds_byte(name, '[') || holds_byte(name, ']');
    return has_marks && !pdb_str_contains(name, PDB_STR(".<")) && !pdb_str_contains(name, PDB_STR("])."));
}

/* Removes balanced groups, up to the first closer that has no opener. Returns the new length. */
static size_t remove_groups(char *text, size_t len, char opener, char closer)
{
    size_t kept = 0, depth = 0, outermost = 0, at = 0;
    for (; at < len && (text[at] != closer || depth > 0); at++) {
        if (text[at] == opener && depth++ == 0)
            outermost = kept;
        text[kept++] = text[at];
        if (text[at] == closer && --depth == 0)
            kept = outermost;
    }
    memmove(text + kept, text + at, len - at);
    return kept + len - at;
}

/* For a C++ name that arrived readable. One that is nothing but a group, like Python's "<module>", stays. */
static struct pdb_error *simplify(struct pdb_arena *arena, enum pdb_demangle_mode mode, struct pdb_str *name)
{
    if (mode == PDB_DEMANGLE_FULL || !has_cpp_groups(*name))
        return NULL;
    char *text;
    PDB_TRY(PDB_COPY(arena, name->data, name->len, &text));
    size_t len = remove_groups(text, name->len, '(', ')');
    if (mode == PDB_DEMANGLE_DEFAULT)
        len = remove_groups(text, len, '<', '>');
    if (len > 0)
        *name = (struct pdb_str){text, len};
    return NULL;
}

struct pdb_error *pdb_demangle(struct pdb_arena *arena, enum pdb_demangle_mode mode, struct pdb_function *function)
{
    if (function->name.len == 0)
        function->name = function->system_name;
    bool has_system_name = function->system_name.len > 0;
    if (mode == PDB_DEMANGLE_NONE || (has_system_name && !pdb_str_equal(function->name, function->system_name)))
        return NULL;

    struct pdb_str mangled = mangled_part(function->name), readable = {0};
    if (mangled.len)
        PDB_TRY(demangle_name(arena, mode, mangled, &readable));
    if (readable.len) {
        function->system_name = function->name;
        function->name = readable;
        return NULL;
    }
    return has_system_name ? simplify(arena, mode, &function->name) : NULL;
}
