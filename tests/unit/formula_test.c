#include <math.h>

#include "query/scopes/formula.h"
#include "tests/unit/support.h"

static void test_values(void **state)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"12 + 0.5 + 1e-3", 12.501},
        {"1 + 2 * 3 ^ 2", 19},
        {"10 - 4 - 3", 3},
        {"8 / 4 / 2", 1},
        {"-2^2", 4},
        {"2^3^2", 64},
        {"2^-1", 0.5},
        {"1 - -1", 2},
        {"-(1 + 2)", -3},
        {"1 / 0", 0},
        {"3 == 3", 0},
        {"1 + 2 == 4", 1},
        {"if(9 == 9, 5, 6)", 5},
        {"if(1, 5, 6)", 6},
        {"if(1, 5)", 0},
        {"SUM(1, 2, 3)", 6},
        {"avg(1, 2)", 1.5},
        {"min(3, 1, 2)", 1},
        {"max(3)", 3},
        {"stdev(10, 30)", 10},
        {"abs(-2)", 2},
        {"ceil(1.2)", 2},
        {"floor(-1.2)", -2},
        {"round(-2.5)", -2},
        {"sign(-7)", -1},
        {"sqrt(9)", 3},
        {"ln(exp(2))", 2},
        {"lg(8)", 3},
        {"fact(5)", 120},
        {"log(1000)", 3},
        {"log(81, 3)", 4},
        {"pow(2, 10)", 1024},
        {"mod(-7, 4)", -3},
        {"combin(5, 2)", 10},
        {"combin(2, 5)", 0},
        {"ln(e())", 1},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_formula formula;
        assert_ok(pdb_formula_parse(*state, pdb_str_of(cases[i].text), &formula));
        double value = pdb_formula_evaluate(&formula, 0);
        if (!(fabs(value - cases[i].value) < 1e-12))
            fail_msg("%s gave %g", cases[i].text, value);
    }
}

static void test_references_read_the_row_or_the_root(void **state)
{
    struct pdb_formula formula;
    assert_ok(pdb_formula_parse(*state, PDB_STR("100 * $1 / @{CPUTIME (sec)} + $unbound"), &formula));
    assert_int_equal(formula.references.len, 3);
    assert_int_equal(formula.references.items[0].number, 1);
    assert_str(formula.references.items[1].name, "CPUTIME (sec)");
    const double values[] = {25, 9};
    formula.references.items[0].values = formula.references.items[1].values = values;
    assert_true(pdb_formula_evaluate(&formula, 1) == 36);
}

static void test_errors_give_the_position(void **state)
{
    static const char *const cases[][2] = {
        {"", "position 1: expected a number"},       {"1 +", "position 4: expected a number"},
        {"(1 + 2", "position 7: expected )"},        {"1 2", "position 3: expected an operator"},
        {"2 * cpu", "position 5: unknown function"}, {"pow(1)", "position 1: too few"},
        {"sqrt(1, 2)", "position 1: too many"},      {"max(1,)", "position 7"},
        {"max(1 2)", "position 7: expected , or )"}, {"1 + $", "position 6"},
        {"${cpu", "position 2: { has no }"},         {"1.2.3", "position 1: this is not a number"},
    };
    struct pdb_formula formula;
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++)
        assert_fails(pdb_formula_parse(*state, pdb_str_of(cases[i][0]), &formula), PDB_USAGE, cases[i][1]);
    static char deep[100000];
    memset(deep, '(', sizeof deep);
    assert_fails(pdb_formula_parse(*state, (struct pdb_str){deep, sizeof deep}, &formula), PDB_USAGE, "200 levels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_values),
        arena_test(test_references_read_the_row_or_the_root),
        arena_test(test_errors_give_the_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
