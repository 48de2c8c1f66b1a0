/* A database of its own, and small profiles to put in it. Under tests/with-postgres it is one on PostgreSQL. */
#pragma once

#include "store/store.h"
#include "store/writer.h"
#include "tests/unit/support.h"

struct pdb_test_store {
    struct pdb_arena arena;
    const char *folder;
    const char *path; /* A file in that folder, or a URL. */
    struct pdb_writer *writer;
    struct pdb_store *store; /* Outside any snapshot. */
    uint64_t digests;
};

/** A test whose *state is a pdb_test_store without data. */
#define store_test(function) cmocka_unit_test_setup_teardown(function, pdb_test_new_store, pdb_test_free_store)
int pdb_test_new_store(void **state);
int pdb_test_free_store(void **state);
/** With all that it holds. Gives 0 on success. */
int pdb_test_remove_folder(const char *folder);

bool pdb_test_is_on_postgres(void);
/** On PostgreSQL, ends the test as skipped, and says why. */
void pdb_test_sqlite_only(const char *why);

/** A profile with the metrics "samples" and "cpu". */
struct pdb_profile *pdb_test_profile(struct pdb_arena *arena, int64_t time);
/** Adds a sample of 1 and `cpu` in main and then "f<leaf>", whose location has the offset `leaf`. */
void pdb_test_add_sample(struct pdb_profile *profile, uint64_t leaf, struct pdb_labels labels, pdb_sum cpu);
/** Finishes the profile, and gives it a new digest. */
struct pdb_entry pdb_test_entry(struct pdb_test_store *test, struct pdb_profile *profile, const char *service);
/** Stores a profile of one sample durably, and gives its id. */
int64_t pdb_test_store_one(struct pdb_test_store *test, const char *service, int64_t time, uint64_t leaf, pdb_sum cpu);

/** The parts of every series; the filter's own series are ignored. Inside a snapshot. */
pdb_parts pdb_test_parts(struct pdb_store *store, struct pdb_arena *arena, struct pdb_part_filter filter);
/** The one integer that a query gives. On SQLite it sees the tables as `profdb sql` shows them. */
int64_t pdb_test_select(struct pdb_test_store *test, const char *query);
/** Fails unless verification finds nothing. */
void pdb_test_verify(struct pdb_test_store *test);
