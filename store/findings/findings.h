/* Keeps what the daemon's rules have found, and whether the webhook has had it. */
#pragma once

#include "store/store.h"
#include "store/writer.h"

/** Only the newest so many are kept. */
enum { PDB_MAX_FINDINGS = 10000 };

enum pdb_delivery { PDB_DELIVERY_NONE, PDB_DELIVERY_PENDING, PDB_DELIVERY_DONE };

/** schema/sql/findings.sql explains the members. */
struct pdb_stored_finding {
    int64_t id;
    struct pdb_str rule, source, axis;
    int64_t found, time;
    struct pdb_str point, name, verdict, summary, members;
    enum pdb_delivery delivery;
};
typedef PDB_VEC(struct pdb_stored_finding) pdb_stored_findings;

/** The newest first. */
struct pdb_error *pdb_findings_list(struct pdb_store *store, struct pdb_arena *arena, pdb_stored_findings *out);
/* Both are durable when they return. */
struct pdb_error *pdb_findings_add(struct pdb_writer *writer, pdb_stored_findings findings);
/** Reads its newest delivery, which a snapshot or a replica may lag behind. */
struct pdb_error *pdb_findings_refresh_delivery(struct pdb_writer *writer, struct pdb_stored_finding *finding);
struct pdb_error *pdb_findings_mark_delivered(struct pdb_writer *writer, int64_t id);
