/* Finds the class and the package in a function's name. A profile does not say which language it is in, so the
 * spelling decides: "::" as in C++ and Rust, then the marks of Go, and otherwise dots as in Java. */
#include "query/graph/names.h"

#include <ctype.h>

#define NO_CLASS PDB_STR("<no class>")
#define NO_PACKAGE PDB_STR("<unnamed package>")

/* The offset of the last separator outside brackets, or PDB_NOWHERE. */
static size_t find_last_outside(struct pdb_str name, struct pdb_str separator)
{
    size_t found = PDB_NOWHERE;
    size_t depth = 0;
    for (size_t at = 0; at < name.len; at++) {
        char byte = name.data[at];
        if (byte == '<' || byte == '(' || byte == '[' || byte == '{')
            depth++;
        else if (depth && (byte == '>' || byte == ')' || byte == ']' || byte == '}'))
            depth--;
        else if (!depth && byte == separator.data[0] &&
                 pdb_str_starts_with(pdb_str_slice(name, at, name.len), separator))
            found = at;
    }
    return found;
}

static struct pdb_str before_last(struct pdb_str name, struct pdb_str separator)
{
    size_t at = find_last_outside(name, separator);
    return pdb_str_slice(name, 0, at == PDB_NOWHERE ? 0 : at);
}

static struct pdb_str after_last(struct pdb_str name, struct pdb_str separator)
{
    size_t at = find_last_outside(name, separator);
    return at == PDB_NOWHERE ? name : pdb_str_slice(name, at + separator.len, name.len);
}

static bool starts_with_a(struct pdb_str text, int (*is_kind)(int))
{
    return text.len && is_kind((unsigned char)text.data[0]);
}

/* What Go calls a closure or a wrapper, or the number of an init function. */
static bool is_go_suffix(struct pdb_str part)
{
    (void)(pdb_str_skip(&part, PDB_STR("func")) || pdb_str_skip(&part, PDB_STR("gowrap")) ||
           pdb_str_skip(&part, PDB_STR("deferwrap")));
    return starts_with_a(part, isdigit);
}

static bool is_go(const struct pdb_function *function)
{
    if (pdb_str_ends_with(function->file, PDB_STR(".go")) || pdb_str_contains(function->name, PDB_STR(".(*")))
        return true;
    bool has_descriptor =
        pdb_str_contains(function->system_name, PDB_STR("(")) && !pdb_str_contains(function->name, PDB_STR("("));
    if (has_descriptor || pdb_str_contains(function->name, PDB_STR("$")))
        return false;
    struct pdb_str last = after_last(function->name, PDB_STR("/"));
    struct pdb_str owner = before_last(last, PDB_STR("."));
    if (!starts_with_a(owner, islower))
        return false;
    bool is_closure = starts_with_a(after_last(last, PDB_STR(".")), islower) &&
                      is_go_suffix(after_last(last, PDB_STR("."))) &&
                      !starts_with_a(after_last(owner, PDB_STR(".")), isupper);
    return last.len < function->name.len || !pdb_str_contains(owner, PDB_STR(".")) || is_closure;
}

static struct pdb_str go_package(struct pdb_str name)
{
    struct pdb_str last = after_last(name, PDB_STR("/"));
    size_t dot = pdb_str_find(last, PDB_STR("."));
    return pdb_str_slice(name, 0, dot == PDB_NOWHERE ? 0 : name.len - last.len + dot);
}

/* The type in "pkg.(*T).Method" or "pkg.T[...].Method", without its parameters; empty for "pkg.F" and "pkg.F.func1". */
static struct pdb_str go_receiver(struct pdb_str name)
{
    struct pdb_str rest = pdb_str_slice(name, go_package(name).len + 1, name.len);
    bool is_pointer = pdb_str_skip(&rest, PDB_STR("(*"));
    size_t end = 0;
    while (end < rest.len && rest.data[end] != '.' && rest.data[end] != '[' && rest.data[end] != ')')
        end++;
    struct pdb_str type = pdb_str_slice(rest, 0, end);
    if (is_pointer)
        return type;
    for (size_t depth = 0; end < rest.len && (depth || rest.data[end] != '.'); end++)
        depth += (size_t)((rest.data[end] == '[') - (rest.data[end] == ']'));
    struct pdb_str method = pdb_str_slice(rest, end + 1, rest.len);
    return method.len && method.data[0] != '.' && !is_go_suffix(method) ? type : PDB_STR("");
}

static struct pdb_str cpp_class(struct pdb_str name)
{
    /* An operator's brackets need not balance, and the type that it converts to may hold "::". */
    size_t at = pdb_str_find(name, PDB_STR("::operator "));
    if (at != PDB_NOWHERE)
        name = pdb_str_slice(name, 0, at + strlen("::"));
    struct pdb_str ruby_class = before_last(name, PDB_STR("#"));
    return ruby_class.len ? ruby_class : before_last(name, PDB_STR("::"));
}

static struct pdb_str cpp_package(struct pdb_str class_name)
{
    struct pdb_str outer = before_last(class_name, PDB_STR("::"));
    return outer.len || !starts_with_a(class_name, islower) ? outer : class_name;
}

static struct pdb_str dotted_class(struct pdb_str name)
{
    /* A compiler's copy of a C function, such as "f.constprop.0". */
    if (starts_with_a(after_last(name, PDB_STR(".")), isdigit))
        return PDB_STR("");
    return before_last(name, PDB_STR("."));
}

static struct pdb_str dotted_package(struct pdb_str class_name)
{
    /* A generated class may end in a slash and its address. Otherwise slashes are the JVM's own spelling of dots. */
    if (starts_with_a(after_last(class_name, PDB_STR("/")), isdigit))
        class_name = before_last(class_name, PDB_STR("/"));
    return before_last(class_name, pdb_str_contains(class_name, PDB_STR(".")) ? PDB_STR(".") : PDB_STR("/"));
}

struct pdb_error *pdb_function_class(struct pdb_arena *arena, const struct pdb_function *function, struct pdb_str *out)
{
    *out = cpp_class(function->name);
    if (!out->len && is_go(function)) {
        struct pdb_str parts[] = {go_package(function->name), go_receiver(function->name)};
        PDB_TRY(pdb_str_join(arena, parts, parts[1].len ? 2 : 1, PDB_STR("."), out));
    } else if (!out->len) {
        *out = dotted_class(function->name);
    }
    *out = out->len ? *out : NO_CLASS;
    return NULL;
}

struct pdb_str pdb_function_package(const struct pdb_function *function)
{
    struct pdb_str class_name = cpp_class(function->name);
    struct pdb_str package = class_name.len    ? cpp_package(class_name)
                             : is_go(function) ? go_package(function->name)
                                               : dotted_package(dotted_class(function->name));
    return package.len ? package : NO_PACKAGE;
}
