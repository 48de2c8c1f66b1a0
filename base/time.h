/* Times are nanoseconds since the Unix epoch, and durations are nanoseconds. */
#pragma once

#include "base/sum.h"

#define PDB_MICROSECOND INT64_C(1000)
#define PDB_MILLISECOND (1000 * PDB_MICROSECOND)
#define PDB_SECOND (1000 * PDB_MILLISECOND)
#define PDB_MINUTE (60 * PDB_SECOND)
#define PDB_HOUR (60 * PDB_MINUTE)
#define PDB_DAY (24 * PDB_HOUR)

/** From `from` up to, and not including, `to`. */
struct pdb_range {
    int64_t from, to;
};
#define PDB_ALL_TIME ((struct pdb_range){INT64_MIN, INT64_MAX})

/** The number of the step in which a time lies. Steps are counted from the epoch. */
static inline int64_t pdb_time_step(int64_t time, int64_t step)
{
    return time / step - (time % step < 0);
}

int64_t pdb_time_now(void);
/** For deadlines and timings: never goes back, and has no fixed origin. */
int64_t pdb_time_monotonic(void);

/** Reads RFC 3339, a date, a date and time with a space, Unix time (s, ms, us or ns, by its length), "now",
 * "now-90m" or "-2d". Without a zone it is UTC. */
struct pdb_error *pdb_time_parse(struct pdb_str text, int64_t now, int64_t *out);
/** Reads "90m", "1h30m" or "0.5s", in the units ns, us, ms, s, m, h, d, w and y (365 days). */
struct pdb_error *pdb_duration_parse(struct pdb_str text, int64_t *out);
/** RFC 3339 in UTC, with a fraction only if there is one. */
struct pdb_short_text pdb_time_text(int64_t time);
/** The same without the fraction, for tables. */
static inline struct pdb_short_text pdb_time_text_in_seconds(int64_t time)
{
    return pdb_time_text(time - time % PDB_SECOND);
}
