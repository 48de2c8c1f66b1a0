/* Duties: background work that one daemon of a cluster does for all, such as scraping one target. Each service names
 * its duties, and asks before each round whether one is this daemon's. On a SQLite file they all are.
 *
 * A duty may move on while its round still runs, so two rounds that overlap must do no harm. Any thread may call these.
 */
#pragma once

#include "base/str.h"

struct pdb_duties;

/** There are no duties at first. `kind` is a literal such as "scrape targets". All are given up with the arena. */
struct pdb_error *pdb_duties_new(struct pdb_arena *arena, const char *database, const char *kind,
                                 struct pdb_duties **out);
/** Replaces the list. Daemons mean the same duty by the same kind and name. */
struct pdb_error *pdb_duties_set(struct pdb_duties *duties, const struct pdb_str *names, size_t count);

/** 0 if the duty is not ours. Otherwise a number that stays the same for as long as nobody else can have had it. */
uint64_t pdb_duty_tenure(struct pdb_duties *duties, struct pdb_str name);
/** Whether the present list has been shared out once, or that has failed. */
bool pdb_duties_are_settled(struct pdb_duties *duties);
/** For workers: first waits for that. */
bool pdb_duty_is_ours(struct pdb_duties *duties, struct pdb_str name);
