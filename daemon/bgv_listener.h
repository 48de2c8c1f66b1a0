/* Receives compiler graph dumps from running JVMs over TCP. */
#pragma once

#include "schema/labels.h"
#include "store/writer.h"

struct pdb_bgv_listener;

struct pdb_bgv_settings {
    int socket; /* Bound and listening. The listener closes it, even if it fails to start. */
    struct pdb_writer *writer;
    struct pdb_labels labels; /* Must outlive the listener. */
    int64_t timeout;          /* How long a sender may stall inside a record. */
    /** Takes a line for the daemon's log, not yet escaped. Called from the listener's threads. */
    void (*log)(struct pdb_str message);
};

struct pdb_error *pdb_bgv_listener_start(const struct pdb_bgv_settings *settings, struct pdb_bgv_listener **out);
/** Stores the graphs that have arrived, closes every connection and frees the listener. Accepts NULL. */
void pdb_bgv_listener_stop(struct pdb_bgv_listener *listener);
