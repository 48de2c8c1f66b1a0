/* What the call graph's end-to-end tests cannot arrange. */
#include "query/graph/edges.h"
#include "tests/unit/support.h"

static bool is_cancelled(PDB_UNUSED const struct pdb_context *context)
{
    return true;
}

static void test_the_search_for_redundant_edges_can_be_cancelled(void **state)
{
    const struct pdb_host host = {.is_cancelled = is_cancelled};
    const struct pdb_context context = {.arena = *state, .host = &host};
    struct pdb_graph graph = {.context = &context, .arena = *state};
    assert_ok(PDB_VEC_RESIZE(graph.arena, &graph.vertices, 2));
    struct pdb_vertex *caller = &graph.vertices.items[0], *callee = &graph.vertices.items[1];
    struct pdb_edge edge = {.caller = caller, .callee = callee, .is_residual = true}, *edges[] = {&edge};
    caller->out = callee->in = (struct pdb_edge_list){edges, 1};
    assert_ok(PDB_VEC_PUSH(graph.arena, &graph.listed, callee));
    assert_fails(pdb_edges_remove_redundant(&graph), PDB_CANCELLED, "interrupted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {arena_test(test_the_search_for_redundant_edges_can_be_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
