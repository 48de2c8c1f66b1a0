/* Lining texts up, Student's t, and names of closures. */
#include <math.h>
#include <stdlib.h>

#include "query/compare/align.h"
#include "query/compare/generated.h"
#include "query/regress/statistics.h"
#include "tests/unit/support.h"

static void make_text(struct pdb_arena *arena, size_t count, unsigned *seed, struct pdb_source_text *out)
{
    *out = (struct pdb_source_text){0};
    for (size_t i = 0; i < count; i++)
        assert_ok(PDB_VEC_PUSH(arena, &out->lines, (struct pdb_str){&"abcd"[rand_r(seed) % 4], 1}));
}

static size_t longest_common_subsequence(const pdb_strs *a, const pdb_strs *b)
{
    size_t lengths[16][16] = {0};
    for (size_t i = 0; i < a->len; i++)
        for (size_t k = 0; k < b->len; k++)
            lengths[i + 1][k + 1] = pdb_str_equal(a->items[i], b->items[k])
                                        ? lengths[i][k] + 1
                                        : PDB_MAX(lengths[i][k + 1], lengths[i + 1][k]);
    return lengths[a->len][b->len];
}

/** Checks that every line comes once and in order, and gives the number of common ones. */
static size_t align(struct pdb_arena *arena, const struct pdb_source_text texts[PDB_SIDES])
{
    pdb_alignment rows;
    size_t seen[PDB_SIDES] = {0};
    assert_ok(pdb_align(arena, (const struct pdb_source_text *const[]){&texts[0], &texts[1]}, &rows));
    for (size_t i = 0; i < rows.len; i++)
        for (size_t s = 0; s < PDB_SIDES; s++) {
            if (!rows.items[i].numbers[s])
                continue;
            assert_true(pdb_str_equal(rows.items[i].text, texts[s].lines.items[seen[s]++]));
            assert_int_equal(rows.items[i].numbers[s], seen[s]);
        }
    assert_int_equal(seen[0], texts[0].lines.len);
    assert_int_equal(seen[1], texts[1].lines.len);
    return seen[0] + seen[1] - rows.len;
}

static void test_alignment_keeps_as_many_lines_as_possible(PDB_UNUSED void **state)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_source_text texts[PDB_SIDES];
    unsigned seed = 1;
    for (size_t sizes = 0; sizes < 256; sizes++) {
        make_text(&arena, sizes / 16, &seed, &texts[0]);
        make_text(&arena, sizes % 16, &seed, &texts[1]);
        assert_int_equal(align(&arena, texts), longest_common_subsequence(&texts[0].lines, &texts[1].lines));
    }
    make_text(&arena, 5000, &seed, &texts[0]);
    make_text(&arena, 3000, &seed, &texts[1]);
    align(&arena, texts);

    /* More edits than are searched at once: every third of 3,000 distinct lines is replaced. */
    texts[0].lines.len = 3000;
    for (size_t i = 0; i < 3000; i++) {
        assert_ok(pdb_str_format(&arena, &texts[0].lines.items[i], "%zu", i));
        texts[1].lines.items[i] = i % 3 ? texts[0].lines.items[i] : PDB_STR("new");
    }
    assert_int_equal(align(&arena, texts), 2000);
}

static void test_student_agrees_with_closed_forms_and_tables(PDB_UNUSED void **state)
{
    for (int power = -3; power < 10; power++) {
        double t = ldexp(1, power);
        assert_true(fabs(pdb_student_tail(t, 1) / (1 - 2 * atan(t) / M_PI) - 1) < 1e-8);
        assert_true(fabs(pdb_student_tail(-t, 2) / (1 - t / sqrt(2 + t * t)) - 1) < 1e-8);
    }
    assert_true(fabs(pdb_student_bound(0.05, 10) - 2.228) < 1e-3);
    assert_true(fabs(pdb_student_bound(0.001, 30) - 3.646) < 1e-3);
    assert_true(fabs(pdb_student_tail(5, 1e6) / erfc(5 / sqrt(2)) - 1) < 1e-3);
}

static void test_only_made_up_numbers_are_dropped(PDB_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"main.f.func12.3", "main.f.func."},
        {"A.lambda$run$4", "A.lambda$run$"},
        {"f()::{lambda()#2}::operator()", "f()::{lambda()#}::operator()"},
        {"sha256.Sum256", "sha256.Sum256"},
    };
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_str stem;
        assert_ok(pdb_name_without_ordinals(&arena, pdb_str_of(cases[i][0]), &stem));
        assert_string_equal(stem.data, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_alignment_keeps_as_many_lines_as_possible),
        cmocka_unit_test(test_student_agrees_with_closed_forms_and_tables),
        cmocka_unit_test(test_only_made_up_numbers_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
