/* A simulated disk. It lies below SQLite's Unix VFS, at the system calls, so that it also sees how the store creates
 * and renames the file. The files are real, in memory; a journal of what was done to them tells what a power cut could
 * leave. */
#pragma once

#include "base/str.h"

enum pdb_disk_file { PDB_DISK_DATABASE, PDB_DISK_LOG, PDB_DISK_DRAFT, PDB_DISK_LOG_INDEX, PDB_DISK_FILES };

/** The files of a database. One that is missing has NULL data. */
struct pdb_image {
    struct pdb_str files[PDB_DISK_FILES];
};

/* Both take the path of the database. */
struct pdb_image pdb_image_load(struct pdb_arena *arena, const char *path);
void pdb_image_save(const struct pdb_image *image, const char *path);
uint64_t pdb_image_hash(const struct pdb_image *image);

/** What a power cut does with changes that were not synced. */
enum pdb_fate {
    PDB_FATE_DROPPED,
    PDB_FATE_KEPT,
    PDB_FATE_REORDERED, /* Each one is kept or not by chance, so later ones overtake earlier ones. */
    PDB_FATE_TORN,      /* The same for each sector of a write. */
};

/** Starts a new journal, in arena, of a database whose files are all synced and hold this image. */
void pdb_disk_record(struct pdb_arena *arena, const char *path, const struct pdb_image *image);
/** Makes the disk a liar, until the next journal starts. */
void pdb_disk_ignore_syncs(void);
/** The journal can still be read. */
void pdb_disk_stop(void);
/** The number of entries so far. */
size_t pdb_disk_moment(void);
/** What is left if the power goes after that many entries. The seed decides what is left to chance. */
struct pdb_image pdb_disk_cut_power(struct pdb_arena *arena, size_t moment, enum pdb_fate fate, unsigned seed);
