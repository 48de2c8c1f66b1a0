/* The server's certificate, on GnuTLS, which is loaded on first use. For the loop's thread. */
#pragma once

#include "base/str.h"

#define PDB_TLS_PRIORITIES "NORMAL:-VERS-TLS1.1:-VERS-TLS1.0"

/** A chain and its key. Connections hold references, so it can be replaced under them. */
struct pdb_certificate {
    struct pdb_arena arena;
    struct pdb_str chain, key; /* PEM, followed by a NUL. */
    int64_t starts, expires;   /* In Unix seconds. */
    void *credentials;
    size_t references;
};

/** Reads two PEM files, and makes sure that the key is the certificate's. */
struct pdb_error *pdb_certificate_load(const char *chain_path, const char *key_path, struct pdb_certificate **out);
/** Fails if clients would refuse it for its dates. */
struct pdb_error *pdb_certificate_check_dates(const struct pdb_certificate *certificate);
/** Has a session that is yet to shake hands present it, and takes a reference. False if there is no memory. */
bool pdb_certificate_attach(struct pdb_certificate *certificate, void *session);
void pdb_certificate_release(struct pdb_certificate *certificate);

/** Sends what fits one record, if it can without waiting. */
void pdb_tls_send(void *session, struct pdb_str bytes);
