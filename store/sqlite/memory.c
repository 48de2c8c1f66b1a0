/* SQLite's own heap limit holds for the whole process, so a greedy query would starve the writer. This one holds for a
 * thread. */
#include <pthread.h>

#include "store/sqlite/connection.h"

static sqlite3_mem_methods standard;
static _Thread_local int64_t budget = PDB_NO_BUDGET;
static _Thread_local bool was_over_budget;

static bool may_take(int size)
{
    was_over_budget |= size > PDB_MAX(budget, 0);
    return size <= PDB_MAX(budget, 0);
}

static void *allocate(int size)
{
    void *memory = may_take(size) ? standard.xMalloc(size) : NULL;
    if (memory)
        budget -= standard.xSize(memory);
    return memory;
}

static void *resize(void *memory, int size)
{
    int old_size = standard.xSize(memory);
    void *moved = may_take(size - old_size) ? standard.xRealloc(memory, size) : NULL;
    if (moved)
        budget -= standard.xSize(moved) - old_size;
    return moved;
}

static void release(void *memory)
{
    budget += standard.xSize(memory);
    standard.xFree(memory);
}

static void configure(void)
{
    if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &standard) != SQLITE_OK)
        return;
    sqlite3_mem_methods counted = standard;
    counted.xMalloc = allocate;
    counted.xRealloc = resize;
    counted.xFree = release;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &counted);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* It costs a mutex for each allocation. */
}

void pdb_sqlite_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
}

void pdb_sqlite_set_budget(int64_t size)
{
    budget = size;
    was_over_budget = false;
}

bool pdb_sqlite_was_over_budget(void)
{
    return was_over_budget;
}
