#include "base/vector.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_CAPACITY = 8 };

struct pdb_error *pdb_vector_grow(struct pdb_arena *arena, void *items, size_t *cap, size_t len, size_t extra,
                                  size_t item_size)
{
    if (extra > SIZE_MAX / 4 / item_size - len)
        return pdb_error_no_memory();
    size_t capacity = PDB_MAX(len + extra, PDB_MAX(2 * *cap, MIN_CAPACITY));
    PDB_TRY(pdb_arena_grow(arena, items, *cap * item_size, capacity * item_size));
    *cap = capacity;
    return NULL;
}

struct pdb_error *pdb_vector_resize(struct pdb_arena *arena, void *items, size_t *cap, size_t *len, size_t length,
                                    size_t item_size)
{
    if (length > *cap)
        PDB_TRY(pdb_vector_grow(arena, items, cap, *len, length - *len, item_size));
    if (length > *len) {
        char *bytes;
        memcpy(&bytes, items, sizeof bytes);
        memset(bytes + *len * item_size, 0, (length - *len) * item_size);
    }
    *len = length;
    return NULL;
}

void pdb_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *, void *),
              const void *context)
{
    if (count > 1)
        qsort_r(items, count, item_size, compare, (void *)context);
}
