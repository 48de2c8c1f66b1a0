/* Classes, packages, short names and trimmed paths. */
#include "query/graph/names.h"
#include "query/graph/node.h"
#include "tests/unit/support.h"

static void test_classes_and_packages(void **state)
{
    static const struct {
        const char *name, *class_name, *package, *file, *system_name;
    } cases[] = {
        {"java.util.HashMap$Node.hash", "java.util.HashMap$Node", .package = "java.util"},
        {"java.util.Map.get(java.lang.Object)", "java.util.Map", .package = "java.util"},
        {"java/util/HashMap.<init>", "java/util/HashMap", .package = "java/util"},
        {"java.lang.Thread.sleep[native]", "java.lang.Thread", .package = "java.lang"},
        {"app.Words$$Lambda$22/0x00007fe7.apply", "app.Words$$Lambda$22/0x00007fe7", .package = "app"},
        {"app.Main.func1", "app.Main", .package = "app"},
        {"Main.main", "Main", .package = "<unnamed package>"},
        {"a.b", "a", "<unnamed package>", .system_name = "a.b(I)V"},
        {"a.b.c.d", "a.b.c", .package = "a.b"},
        {"runtime.mallocgc", "runtime", .package = "runtime"},
        {"main.serve.func1", "main", .package = "main"},
        {"main.Serve.func1.2", "main", "main", .file = "main.go"},
        {"main.glob..func3", "main", "main", .file = "main.go"},
        {"net/http.(*conn).serve.func1", "net/http.conn", .package = "net/http"},
        {"x.org/a/v2/pkg.List[x.org/b.T].Len", "x.org/a/v2/pkg.List", .package = "x.org/a/v2/pkg"},
        {"slices.Sort[go.shape.int]", "slices", .package = "slices"},
        {"time.Time.Add", "time.Time", "time", .file = "time/time.go"},
        {"geo::Grid<std::pair<int, int>>::sum(std::string)", "geo::Grid<std::pair<int, int>>", .package = "geo"},
        {"geo::Grid::operator<", "geo::Grid", .package = "geo"},
        {"geo::Grid::operator std::string", "geo::Grid", .package = "geo"},
        {"(anonymous namespace)::Parser::run", "(anonymous namespace)::Parser", .package = "(anonymous namespace)"},
        {"std::sort", "std", .package = "std"},
        {"Grid::sum", "Grid", .package = "<unnamed package>"},
        {"ActiveRecord::Base#save", "ActiveRecord::Base", .package = "ActiveRecord"},
        {"malloc", "<no class>", .package = "<unnamed package>"},
        {"inflate.constprop.0", "<no class>", .package = "<unnamed package>"},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_function function = {.name = pdb_str_of(cases[i].name),
                                        .system_name = pdb_str_of(cases[i].system_name),
                                        .file = pdb_str_of(cases[i].file)};
        struct pdb_str class_name;
        assert_ok(pdb_function_class(*state, &function, &class_name));
        assert_str(class_name, cases[i].class_name);
        assert_str(pdb_function_package(&function), cases[i].package);
    }
}

static void test_short_names(void **state)
{
    static const char *const cases[][2] = {
        {"x.org/a/v2/pkg.(*T).F", "pkg.(*T).F"},
        {"x.org/mod/v12.F", "mod.F"},
        {"x.org/mod/v1.F", "v1.F"},
        {"x.org/mod/v02.F", "v02.F"},
        {"a/b.F[c/d.T]", "b.F[c/d.T]"},
        {"a/b/c", "a/b/c"},
        {"java.util.Map.get(int)", "Map.get"},
        {"app.Main$1.<init>", "Main$1.<init>"},
        {"app.Main.Run", "app.Main.Run"},
        {"a::b::Foo::bar<int>(x)", "Foo::bar<int>"},
        {"(anonymous namespace)::a::_Foo::~_Foo()", "_Foo::~_Foo"},
        {"Foo::bar(int)", "Foo::bar(int)"},
        {"", ""},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_str name;
        assert_ok(pdb_name_shorten(*state, pdb_str_of(cases[i][0]), &name));
        assert_str(name, cases[i][1]);
    }
}

static void test_trimmed_paths(void **state)
{
    static const char *const cases[][4] = {
        /* The name, --source-path, --trim-path, and the result. */
        {"/ci/proj/a/b.c", "/opt:/home/proj/", "", "a/b.c"},
        {"/ci/proj/a/b.c", "/home/proj", "/ci", "proj/a/b.c"},
        {"/city/b.c", "", "/ci", "/city/b.c"},
        {"/proc/self/cwd/./b.c", "", "", "b.c"},
        {"/../a//b/./c/../d/", "", "", "/a/b/d"},
        {"a/../../../b", "", "", "../../b"},
        {"a/..", "", "", "."},
        {"/a/..", "", "", "/"},
        {"", "", "", ""},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_node_options options = {.source_path = pdb_str_of(cases[i][1]),
                                           .trim_path = pdb_str_of(cases[i][2])};
        struct pdb_str path;
        assert_ok(pdb_node_trim_path(*state, &options, pdb_str_of(cases[i][0]), &path));
        assert_str(path, cases[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_classes_and_packages),
        arena_test(test_short_names),
        arena_test(test_trimmed_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
