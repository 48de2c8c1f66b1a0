#include "query/compare/generated.h"
#include "tests/unit/support.h"

static void test_only_generated_numbers_go(void **state)
{
    static const char *const cases[][2] = {
        {"a.B$$Lambda$55+0x00007f1801043110.1493625803.accept", "a.B$$Lambda.accept"},
        {"a.B$$Lambda$22/0x00007fe7a900c458.add(I)V", "a.B$$Lambda.add(I)V"},
        {"a.B$$Lambda/0x00007f", "a.B$$Lambda"},
        {"jdk.GeneratedMethodAccessor12.invoke", "jdk.GeneratedMethodAccessor.invoke"},
        {"a.B$$EnhancerBySpringCGLIB$$fe12ab.face", "a.B$$EnhancerBySpringCGLIB$$.face"},
        {"a.B$ProxyFactory.make", "a.B$ProxyFactory.make"},
        {"a.B.lambda$main$0", "a.B.lambda$main$0"},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_str name;
        assert_ok(pdb_name_without_generated_tail(*state, pdb_str_of(cases[i][0]), &name));
        assert_str(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {arena_test(test_only_generated_numbers_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
