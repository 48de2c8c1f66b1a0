#include "daemon/http/tls.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <stdlib.h>

#include "base/library.h"
#include "base/time.h"
#include "store/ingest/decode/text.h"
#include "store/ingest/input.h"

// clang-format off
#define FUNCTIONS(X) \
    X(gnutls_certificate_allocate_credentials) X(gnutls_certificate_free_credentials) \
    X(gnutls_certificate_set_x509_key_mem) X(gnutls_credentials_set) \
    X(gnutls_record_send) X(gnutls_strerror) X(gnutls_x509_crt_deinit) X(gnutls_x509_crt_get_activation_time) \
    X(gnutls_x509_crt_get_expiration_time) X(gnutls_x509_crt_import) X(gnutls_x509_crt_init)
// clang-format on
PDB_LIBRARY(tls, "libgnutls.so.30", "libgnutls30", FUNCTIONS);

enum { MAX_PEM_SIZE = 1 << 20 };

static struct pdb_error *check(int status)
{
    return status >= 0 ? NULL : pdb_error_new(PDB_USAGE, "%s", tls.gnutls_strerror(status));
}

static void free_credentials(void *credentials)
{
    tls.gnutls_certificate_free_credentials(credentials);
}

static void free_leaf(void *leaf)
{
    tls.gnutls_x509_crt_deinit(leaf);
}

static struct pdb_error *read_pem(struct pdb_arena *arena, const char *path, const char *label, struct pdb_str *out)
{
    struct pdb_file file;
    PDB_TRY(pdb_file_read(arena, path, MAX_PEM_SIZE, &file));
    PDB_TRY(pdb_error_wrap(pdb_text_decode(arena, file.bytes, out), "%s", path));
    PDB_TRY(pdb_str_copy(arena, *out, out));
    return strstr(out->data, label) ? NULL : pdb_error_new(PDB_USAGE, "%s holds no %s in PEM form", path, label);
}

static gnutls_datum_t datum_of(struct pdb_str text)
{
    return (gnutls_datum_t){(unsigned char *)text.data, (unsigned)text.len};
}

static struct pdb_error *parse(struct pdb_certificate *certificate)
{
    gnutls_datum_t chain = datum_of(certificate->chain), key = datum_of(certificate->key);
    gnutls_x509_crt_t leaf;
    PDB_TRY(check(tls.gnutls_x509_crt_init(&leaf)));
    PDB_TRY(pdb_arena_defer(&certificate->arena, free_leaf, leaf));
    PDB_TRY(check(tls.gnutls_x509_crt_import(leaf, &chain, GNUTLS_X509_FMT_PEM)));
    certificate->starts = tls.gnutls_x509_crt_get_activation_time(leaf);
    certificate->expires = tls.gnutls_x509_crt_get_expiration_time(leaf);

    gnutls_certificate_credentials_t credentials;
    PDB_TRY(check(tls.gnutls_certificate_allocate_credentials(&credentials)));
    PDB_TRY(pdb_arena_defer(&certificate->arena, free_credentials, credentials));
    certificate->credentials = credentials;
    return check(tls.gnutls_certificate_set_x509_key_mem(credentials, &chain, &key, GNUTLS_X509_FMT_PEM));
}

static struct pdb_error *load(struct pdb_certificate *certificate, const char *chain_path, const char *key_path)
{
    PDB_TRY(PDB_LIBRARY_LOAD(tls));
    PDB_TRY(
        pdb_error_wrap(read_pem(&certificate->arena, chain_path, "CERTIFICATE", &certificate->chain), "--tls-cert"));
    PDB_TRY(pdb_error_wrap(read_pem(&certificate->arena, key_path, "PRIVATE KEY", &certificate->key), "--tls-key"));
    if (strstr(certificate->key.data, "ENCRYPTED"))
        return pdb_error_new(PDB_USAGE, "--tls-key: %s needs a passphrase, which a daemon cannot ask for", key_path);
    return pdb_error_wrap(parse(certificate), "the certificate %s with the key %s", chain_path, key_path);
}

struct pdb_error *pdb_certificate_load(const char *chain_path, const char *key_path, struct pdb_certificate **out)
{
    struct pdb_certificate *certificate = malloc(sizeof *certificate);
    if (!certificate)
        return pdb_error_no_memory();
    *certificate = (struct pdb_certificate){.references = 1};
    struct pdb_error *err = load(certificate, chain_path, key_path);
    if (err)
        pdb_certificate_release(certificate);
    else
        *out = certificate;
    return err;
}

struct pdb_error *pdb_certificate_check_dates(const struct pdb_certificate *certificate)
{
    int64_t now = pdb_time_now() / PDB_SECOND;
    if (now >= certificate->starts && now <= certificate->expires)
        return NULL;
    bool is_over = now > certificate->expires;
    int64_t edge = is_over ? PDB_MAX(certificate->expires, 0) : PDB_MIN(certificate->starts, INT64_MAX / PDB_SECOND);
    return pdb_error_new(PDB_USAGE, "the certificate %s %s", is_over ? "expired at" : "is not valid before",
                         pdb_time_text(edge * PDB_SECOND).text);
}

bool pdb_certificate_attach(struct pdb_certificate *certificate, void *session)
{
    certificate->references++;
    return tls.gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, certificate->credentials) >= 0;
}

void pdb_certificate_release(struct pdb_certificate *certificate)
{
    if (!certificate || --certificate->references > 0)
        return;
    pdb_arena_release(&certificate->arena);
    free(certificate);
}

void pdb_tls_send(void *session, struct pdb_str bytes)
{
    tls.gnutls_record_send(session, bytes.data, bytes.len);
}
