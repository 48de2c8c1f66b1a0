/* Myers's greedy algorithm. Its time and memory grow with the square of the number of edits, so it takes at most
 * MAX_EDITS at a time, commits to the path that got furthest, and goes on from there. */
#include "query/compare/align.h"

#include <inttypes.h>

#include "base/escape.h"

enum { MAX_EDITS = 1000, NOT_REACHED = -1 };

struct aligner {
    struct pdb_arena *arena;
    const pdb_strs *base, *new;
    int64_t base_done, new_done; /* Lines that are in the result. */
    int32_t *reach;              /* After d edits, the base's lines that the best path on each diagonal has passed. */
    pdb_alignment *result;
};

/** A diagonal is the base's lines passed less the new text's: from -edits to edits, in steps of two. */
static int32_t *reach_of(const struct aligner *aligner, int32_t edits, int32_t diagonal)
{
    return &aligner->reach[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

/** The diagonal from which the last edit leads furthest on this one, and where that edit ends. */
static int32_t last_edit(const struct aligner *aligner, int32_t edits, int32_t diagonal, int32_t *x)
{
    int32_t removing = diagonal > -edits ? *reach_of(aligner, edits - 1, diagonal - 1) : NOT_REACHED;
    int32_t adding = diagonal < edits ? *reach_of(aligner, edits - 1, diagonal + 1) : NOT_REACHED;
    removing = removing != NOT_REACHED && aligner->base_done + removing < (int64_t)aligner->base->len ? removing + 1
                                                                                                      : NOT_REACHED;
    if (aligner->new_done + adding - diagonal > (int64_t)aligner->new->len)
        adding = NOT_REACHED;
    *x = PDB_MAX(removing, adding);
    return adding >= removing ? diagonal + 1 : diagonal - 1;
}

static int32_t follow_equal_lines(const struct aligner *aligner, int32_t x, int32_t diagonal)
{
    size_t base = (size_t)(aligner->base_done + x), new = (size_t)(aligner->new_done + x - diagonal);
    while (base < aligner->base->len && new < aligner->new->len &&
           pdb_str_equal(pdb_str_trim(aligner->base->items[base++]), pdb_str_trim(aligner->new->items[new ++])))
        x++;
    return x;
}

/** Gives the number of edits, and the diagonal, of the path to commit to. */
static int32_t search(const struct aligner *aligner, int32_t *best)
{
    int64_t left = (int64_t)(aligner->base->len + aligner->new->len) - aligner->base_done - aligner->new_done;
    for (int32_t edits = 0;; edits++) {
        int32_t furthest = NOT_REACHED;
        for (int32_t diagonal = -edits; diagonal <= edits; diagonal += 2) {
            int32_t *x = reach_of(aligner, edits, diagonal);
            *x = 0;
            if (edits > 0)
                last_edit(aligner, edits, diagonal, x);
            if (*x == NOT_REACHED)
                continue;
            *x = follow_equal_lines(aligner, *x, diagonal);
            if (2 * *x - diagonal > furthest) {
                furthest = 2 * *x - diagonal;
                *best = diagonal;
            }
        }
        if (furthest == left || edits == MAX_EDITS)
            return edits;
    }
}

static struct pdb_error *take_line(struct aligner *aligner, bool of_base, bool of_new)
{
    aligner->base_done += of_base;
    aligner->new_done += of_new;
    struct pdb_aligned_line line = {{of_base ? aligner->base_done : 0, of_new ? aligner->new_done : 0},
                                    of_new ? aligner->new->items[aligner->new_done - 1]
                                           : aligner->base->items[aligner->base_done - 1]};
    return PDB_VEC_PUSH(aligner->arena, aligner->result, line);
}

static struct pdb_error *commit_path(struct aligner *aligner)
{
    int32_t diagonals[MAX_EDITS + 1], last = 0, x;
    int32_t edits = search(aligner, &last);
    diagonals[edits] = last;
    for (int32_t i = edits; i > 0; i--)
        diagonals[i - 1] = last_edit(aligner, i, diagonals[i], &x);
    int64_t start = aligner->base_done;
    for (int32_t i = 0; i <= edits; i++) {
        if (i > 0)
            PDB_TRY(take_line(aligner, diagonals[i] > diagonals[i - 1], diagonals[i] < diagonals[i - 1]));
        while (aligner->base_done < start + *reach_of(aligner, i, diagonals[i]))
            PDB_TRY(take_line(aligner, true, true));
    }
    return NULL;
}

struct pdb_error *pdb_align(struct pdb_arena *arena, const struct pdb_source_text *const texts[PDB_SIDES],
                            pdb_alignment *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct aligner aligner = {arena, &texts[PDB_BEFORE]->lines, &texts[PDB_AFTER]->lines, .result = out};
    *out = (pdb_alignment){0};
    PDB_TRY(
        pdb_arena_alloc_raw(&scratch, (MAX_EDITS + 1) * (MAX_EDITS + 2) / 2, sizeof *aligner.reach, &aligner.reach));
    while (aligner.base_done < (int64_t)aligner.base->len || aligner.new_done < (int64_t)aligner.new->len)
        PDB_TRY(commit_path(&aligner));
    return NULL;
}

void pdb_aligned_write(const struct pdb_aligned_line *line, struct pdb_out *out)
{
    /* A precision of 0 prints nothing for the number 0. */
    pdb_out_printf(out, "%5.0" PRId64 " %5.0" PRId64 " %c", line->numbers[PDB_BEFORE], line->numbers[PDB_AFTER],
                   pdb_aligned_mark(line));
    pdb_out_text(out, line->text.len ? " " : "");
    pdb_escape_text(out, line->text);
    pdb_out_char(out, '\n');
}

void pdb_aligned_write_json(const struct pdb_aligned_line *line, struct pdb_json *json)
{
    char mark = pdb_aligned_mark(line);
    pdb_json_int(json, "base_line", line->numbers[PDB_BEFORE]);
    pdb_json_int(json, "line", line->numbers[PDB_AFTER]);
    pdb_json_text(json, "change", mark == '-' ? "removed" : mark == '+' ? "added" : "same");
    pdb_json_str(json, "text", line->text);
}
