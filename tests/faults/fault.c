/* The count of calls, and the stand-ins for those that allocate. The program's own malloc comes before the C library's
 * for shared libraries too; the linker's --wrap diverts the calls between our own files. */
#include "tests/faults/fault.h"

#include <dlfcn.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>

#include "base/arena.h"
#include "store/sqlite/connection.h"

static const struct pdb_fault *armed;
static unsigned counted, failing;

void pdb_fault_arm(const struct pdb_fault *fault, unsigned nth)
{
    armed = fault;
    counted = 0;
    failing = nth;
}

unsigned pdb_fault_disarm(void)
{
    armed = NULL;
    return counted;
}

bool pdb_fault_has_struck(void)
{
    return failing > 0 && counted >= failing;
}

bool pdb_fault_strikes(enum pdb_site site)
{
    if (!armed)
        return false;
    bool strikes = pdb_fault_has_struck() ? armed->later_sites & site : armed->sites & site && ++counted == failing;
    if (strikes)
        errno = armed->error_number;
    return strikes;
}

static enum pdb_site heap_site = PDB_SITE_HEAP;

/* The C library's function of this name, or a sanitizer's. */
#define NEXT(name)                          \
    ({                                      \
        static __typeof__(name) *next;      \
        if (!next)                          \
            next = dlsym(RTLD_NEXT, #name); \
        next;                               \
    })

void *malloc(size_t size)
{
    return pdb_fault_strikes(heap_site) ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return pdb_fault_strikes(heap_site) ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return pdb_fault_strikes(heap_site) ? NULL : NEXT(realloc)(ptr, size);
}

/* That of glibc 2.36 does not check one of its allocations, so it is spared. */
__typeof__(fts_open) REAL(fts_open), WRAP(fts_open);
FTS *WRAP(fts_open)(char *const *roots, int options, int (*compare)(const FTSENT **, const FTSENT **))
{
    const struct pdb_fault *fault = armed;
    armed = NULL;
    FTS *walk = REAL(fts_open)(roots, options, compare);
    armed = fault;
    return walk;
}

static sqlite3_mem_methods standard;

static void *allocate_for_sqlite(int size)
{
    heap_site = PDB_SITE_SQLITE;
    void *memory = standard.xMalloc(size);
    heap_site = PDB_SITE_HEAP;
    return memory;
}

static void *resize_for_sqlite(void *memory, int size)
{
    heap_site = PDB_SITE_SQLITE;
    void *moved = standard.xRealloc(memory, size);
    heap_site = PDB_SITE_HEAP;
    return moved;
}

void pdb_fault_install(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &standard);
    sqlite3_mem_methods marked = standard;
    marked.xMalloc = allocate_for_sqlite;
    marked.xRealloc = resize_for_sqlite;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &marked);
    pdb_sqlite_init();
}

#define WRAP_ARENA(name, parameters, arguments)                                                  \
    __typeof__(name) REAL(name), WRAP(name);                                                     \
    struct pdb_error *WRAP(name) parameters                                                      \
    {                                                                                            \
        return pdb_fault_strikes(PDB_SITE_ARENA) ? pdb_error_no_memory() : REAL(name) arguments; \
    }

WRAP_ARENA(pdb_arena_alloc, (struct pdb_arena * arena, size_t count, size_t size, void *out), (arena, count, size, out))
WRAP_ARENA(pdb_arena_alloc_raw, (struct pdb_arena * arena, size_t count, size_t size, void *out),
           (arena, count, size, out))
WRAP_ARENA(pdb_arena_copy, (struct pdb_arena * arena, const void *items, size_t count, size_t size, void *out),
           (arena, items, count, size, out))
WRAP_ARENA(pdb_arena_grow, (struct pdb_arena * arena, void *memory, size_t old_size, size_t new_size),
           (arena, memory, old_size, new_size))
