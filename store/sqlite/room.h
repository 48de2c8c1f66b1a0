/* Room on the disk: keeps the log short, and keeps a full disk from becoming a dead end.
 *
 * Removing data needs room in the log, and the log can be reused only after the database has grown to take its pages.
 * So a commit first allocates that growth, and is refused unless the reserve is in place too. The reserve is an empty
 * file that holds disk blocks, and gives them up only to let a removal or a reader through. */
#pragma once

#include <sqlite3.h>

#include "store/db.h"

/** The writer's. Start it as {0}. */
struct pdb_room {
    struct pdb_db *db;
    sqlite3 *handle;
    int reserve;     /* A descriptor. */
    bool is_lent;    /* The reserve has been given up, and transactions should be as small as they can. */
    int64_t size;    /* Of the database, at the last commit. */
    bool may_shrink; /* The file is longer than that, until a checkpoint. */
    int log_pages, log_limit;
};

/** Before any connection: on a full disk, frees the little that the log's index needs. */
void pdb_room_admit(const char *database);
struct pdb_error *pdb_room_open(struct pdb_room *room, struct pdb_db *db);
void pdb_room_close(struct pdb_room *room);

/** Gives free pages back, commits, and looks after the log. PDB_UNAVAILABLE if there is no room. */
struct pdb_error *pdb_room_commit(struct pdb_room *room);
/** After a transaction has failed: it may have been for want of a longer log. */
void pdb_room_recover(struct pdb_room *room);
/** Gives the reserve up, until a commit finds room for it again. */
void pdb_room_lend(struct pdb_room *room);
