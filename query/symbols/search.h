/* Binary search in an array that is sorted by an address. */
#pragma once

#include <stddef.h>

/** The number of items whose `field` is at most `limit`. */
#define PDB_COUNT_UP_TO(items, count, field, limit)     \
    ({                                                  \
        size_t low_ = 0, high_ = (count);               \
        while (low_ < high_) {                          \
            size_t middle_ = low_ + (high_ - low_) / 2; \
            if ((items)[middle_].field <= (limit))      \
                low_ = middle_ + 1;                     \
            else                                        \
                high_ = middle_;                        \
        }                                               \
        low_;                                           \
    })
