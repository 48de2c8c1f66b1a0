/* A typed, growable array in an arena; it starts as {0}. Growth moves the items, so refer to them by index. The
 * macros take a pointer to the vector, evaluate it more than once, and return an error. */
#pragma once

#include "base/arena.h"

#define PDB_VEC(type)    \
    struct {             \
        type *items;     \
        size_t len, cap; \
    }

/** Makes room for `extra` more items. */
#define PDB_VEC_RESERVE(arena, vec, extra) \
    ((vec)->cap - (vec)->len >= (extra)    \
         ? NULL                            \
         : pdb_vector_grow((arena), &(vec)->items, &(vec)->cap, (vec)->len, (extra), sizeof *(vec)->items))

/** Appends one item, which may be a compound literal. */
#define PDB_VEC_PUSH(arena, vec, ...)                                 \
    ({                                                                \
        struct pdb_error *push_err_ = PDB_VEC_RESERVE(arena, vec, 1); \
        if (!push_err_) {                                             \
            (vec)->items[(vec)->len] = (__VA_ARGS__);                 \
            (vec)->len++;                                             \
        }                                                             \
        push_err_;                                                    \
    })

/** Sets the length; new items are zeroed. */
#define PDB_VEC_RESIZE(arena, vec, length) \
    pdb_vector_resize((arena), &(vec)->items, &(vec)->cap, &(vec)->len, (length), sizeof *(vec)->items)

/** Gives a vector that was copied by assignment items of its own. */
#define PDB_VEC_CLONE(arena, vec) ((vec)->cap = (vec)->len, PDB_COPY((arena), (vec)->items, (vec)->len, &(vec)->items))

/** Sorts count items, which may be NULL if there are none. The sort is not stable. */
#define PDB_SORT(items, count, compare, context) pdb_sort((items), (count), sizeof *(items), (compare), (context))

struct pdb_error *pdb_vector_grow(struct pdb_arena *arena, void *items, size_t *cap, size_t len, size_t extra,
                                  size_t item_size);
struct pdb_error *pdb_vector_resize(struct pdb_arena *arena, void *items, size_t *cap, size_t *len, size_t length,
                                    size_t item_size);
void pdb_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *, void *),
              const void *context);
