#include "query/scopes/formula.h"

#include <ctype.h>

#include "query/scopes/functions.h"

enum { MAX_NESTING = 200, MAX_QUOTED = 200 };

/** Pushes a number or a column's value, or replaces the top `count` values by a function of them. */
struct pdb_formula_step {
    enum { NUMBER, REFERENCE, CALL } kind;
    double number;
    size_t reference, count;
    const struct pdb_formula_function *function;
};

struct parser {
    struct pdb_arena *arena;
    struct pdb_formula *formula;
    struct pdb_str rest;
    unsigned nesting;
};

/** From the loosest to the tightest. All group to the left. */
static const char *const operators[][4] = {{"+", "-", "=="}, {"*", "/"}, {"^"}};

struct pdb_error *pdb_formula_error(const struct pdb_formula *formula, size_t offset, const char *problem)
{
    struct pdb_str quoted = pdb_str_slice(formula->text, 0, MAX_QUOTED);
    return pdb_error_new(PDB_USAGE, "bad formula \"%.*s%s\" at position %zu: %s", PDB_STR_ARG(quoted),
                         quoted.len < formula->text.len ? "..." : "", offset + 1, problem);
}

/** Skips white space, and gives the offset of what follows. */
static size_t next_offset(struct parser *parser)
{
    while (parser->rest.len && isspace((unsigned char)parser->rest.data[0]))
        parser->rest = pdb_str_slice(parser->rest, 1, parser->rest.len);
    return parser->formula->text.len - parser->rest.len;
}

static struct pdb_error *fail(struct parser *parser, const char *problem)
{
    return pdb_formula_error(parser->formula, next_offset(parser), problem);
}

static bool accept(struct parser *parser, const char *token)
{
    next_offset(parser);
    return pdb_str_skip(&parser->rest, pdb_str_of(token));
}

static int is_name_part(int byte)
{
    return isalnum(byte) || byte == '_';
}

static int is_mantissa_part(int byte)
{
    return isdigit(byte) || byte == '.';
}

static struct pdb_error *emit(struct parser *parser, struct pdb_formula_step step)
{
    return PDB_VEC_PUSH(parser->arena, &parser->formula->steps, step);
}

static struct pdb_error *emit_operator(struct parser *parser, const char *symbol)
{
    const struct pdb_formula_function *function = pdb_formula_function_find(pdb_str_of(symbol));
    return emit(parser, (struct pdb_formula_step){CALL, .function = function, .count = function->most});
}

static struct pdb_error *parse_number(struct parser *parser)
{
    size_t start = next_offset(parser);
    pdb_str_take_while(&parser->rest, is_mantissa_part);
    if (pdb_str_skip(&parser->rest, PDB_STR("e")) || pdb_str_skip(&parser->rest, PDB_STR("E"))) {
        if (!pdb_str_skip(&parser->rest, PDB_STR("-")))
            pdb_str_skip(&parser->rest, PDB_STR("+"));
        pdb_str_take_while(&parser->rest, isdigit);
    }
    struct pdb_str text = parser->formula->text;
    struct pdb_formula_step step = {.kind = NUMBER};
    if (!pdb_str_to_double(pdb_str_slice(text, start, text.len - parser->rest.len), &step.number))
        return pdb_formula_error(parser->formula, start, "this is not a number");
    return emit(parser, step);
}

static struct pdb_error *parse_reference(struct parser *parser)
{
    struct pdb_reference reference = {.offset = next_offset(parser), .sigil = parser->rest.data[0], .number = -1};
    parser->rest = pdb_str_slice(parser->rest, 1, parser->rest.len);
    if (pdb_str_skip(&parser->rest, PDB_STR("{"))) {
        if (!pdb_str_contains(parser->rest, PDB_STR("}")))
            return pdb_formula_error(parser->formula, reference.offset + 1, "{ has no }");
        pdb_str_split(&parser->rest, '}', &reference.name);
    } else {
        reference.name = pdb_str_take_while(&parser->rest, is_name_part);
        if (pdb_str_to_int(reference.name, &reference.number))
            reference.name.len = 0;
        else
            reference.number = -1;
    }
    if (reference.number < 0 && !reference.name.len)
        return pdb_formula_error(parser->formula, reference.offset + 1, "expected a column's number or name");
    PDB_TRY(emit(parser, (struct pdb_formula_step){REFERENCE, .reference = parser->formula->references.len}));
    return PDB_VEC_PUSH(parser->arena, &parser->formula->references, reference);
}

static struct pdb_error *parse_level(struct parser *parser, size_t level);

static struct pdb_error *parse_call(struct parser *parser)
{
    size_t start = next_offset(parser);
    struct pdb_formula_step step = {
        CALL, .function = pdb_formula_function_find(pdb_str_take_while(&parser->rest, is_name_part))};
    if (!step.function)
        return pdb_formula_error(parser->formula, start, "unknown function; a column is written $0 or ${NAME}");
    if (!accept(parser, "("))
        return fail(parser, "expected (");
    for (; !accept(parser, ")"); step.count++) {
        if (step.count && !accept(parser, ","))
            return fail(parser, "expected , or )");
        PDB_TRY(parse_level(parser, 0));
    }
    if (step.count < step.function->fewest || step.count > step.function->most)
        return pdb_formula_error(parser->formula, start,
                                 step.count < step.function->fewest ? "too few arguments" : "too many arguments");
    return emit(parser, step);
}

static struct pdb_error *parse_unsigned(struct parser *parser)
{
    if (accept(parser, "(")) {
        PDB_TRY(parse_level(parser, 0));
        return accept(parser, ")") ? NULL : fail(parser, "expected )");
    }
    int first = parser->rest.len ? (unsigned char)parser->rest.data[0] : 0;
    if (is_mantissa_part(first))
        return parse_number(parser);
    if (first == '$' || first == '@' || first == '#')
        return parse_reference(parser);
    return isalpha(first) ? parse_call(parser) : fail(parser, "expected a number, a column or a function");
}

/** A sign belongs to the operand after it, so -2^2 is 4. */
static struct pdb_error *parse_operand(struct parser *parser)
{
    if (++parser->nesting > MAX_NESTING)
        return fail(parser, "it is nested past the limit of 200 levels");
    bool is_negated = accept(parser, "-");
    if (!is_negated)
        accept(parser, "+");
    PDB_TRY(parse_unsigned(parser));
    parser->nesting--;
    return is_negated ? emit_operator(parser, "neg") : NULL;
}

static struct pdb_error *parse_level(struct parser *parser, size_t level)
{
    if (level == PDB_COUNT_OF(operators))
        return parse_operand(parser);
    PDB_TRY(parse_level(parser, level + 1));
    for (;;) {
        const char *const *symbol = operators[level];
        while (*symbol && !accept(parser, *symbol))
            symbol++;
        if (!*symbol)
            return NULL;
        PDB_TRY(parse_level(parser, level + 1));
        PDB_TRY(emit_operator(parser, *symbol));
    }
}

struct pdb_error *pdb_formula_parse(struct pdb_arena *arena, struct pdb_str text, struct pdb_formula *out)
{
    *out = (struct pdb_formula){.text = text};
    struct parser parser = {.arena = arena, .formula = out, .rest = text};
    PDB_TRY(parse_level(&parser, 0));
    if (next_offset(&parser) < text.len)
        return fail(&parser, "expected an operator");
    return PDB_NEW(arena, out->steps.len, &out->stack);
}

static double call(const struct pdb_formula_function *function, const double *arguments, size_t count)
{
    if (function->unary)
        return function->unary(arguments[0]);
    return function->binary ? function->binary(arguments[0], arguments[1]) : function->variadic(arguments, count);
}

double pdb_formula_evaluate(const struct pdb_formula *formula, size_t row)
{
    double *top = formula->stack;
    for (size_t i = 0; i < formula->steps.len; i++, top++) {
        const struct pdb_formula_step *step = &formula->steps.items[i];
        if (step->kind == NUMBER) {
            *top = step->number;
        } else if (step->kind == REFERENCE) {
            const struct pdb_reference *reference = &formula->references.items[step->reference];
            *top = reference->values ? reference->values[reference->sigil == '@' ? 0 : row] : 0;
        } else {
            top -= step->count;
            *top = call(step->function, top, step->count);
        }
    }
    return formula->stack[0] == 0 ? 0 : formula->stack[0]; /* Never -0. */
}

struct pdb_error *pdb_formula_evaluate_all(struct pdb_arena *arena, const struct pdb_formula *formula, size_t count,
                                           double **out)
{
    PDB_TRY(PDB_NEW(arena, count, out));
    for (size_t row = 0; row < count; row++)
        (*out)[row] = pdb_formula_evaluate(formula, row);
    return NULL;
}
