#include "base/budget.h"

#include <stdint.h>

static _Thread_local struct budget {
    size_t limit; /* 0 for none. */
    ptrdiff_t left;
} budget;

void pdb_budget_begin(size_t limit, size_t cache)
{
    size_t most = PTRDIFF_MAX / 4;
    budget = (struct budget){limit, (ptrdiff_t)(PDB_MIN(limit, most) + PDB_MIN(cache, most))};
}

void pdb_budget_end(void)
{
    budget = (struct budget){0};
}

size_t pdb_budget_passed_by(size_t extra)
{
    return extra > (size_t)budget.left ? budget.limit : 0;
}

void pdb_budget_count(ptrdiff_t change)
{
    if (budget.limit)
        budget.left -= change;
}
