/* The few compiler extensions and small macros that every layer uses. */
#pragma once

/** Calls release(&variable) when the variable leaves its scope, which makes early returns safe. */
#define PDB_SCOPED(release) __attribute__((cleanup(release)))
#define PDB_PRINTF(format_index, first_argument) __attribute__((format(printf, format_index, first_argument)))
#define PDB_UNUSED __attribute__((unused))

#define PDB_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate their arguments twice. */
#define PDB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PDB_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, as a comparison function returns. */
#define PDB_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
