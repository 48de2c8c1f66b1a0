/* Where the daemon speaks HTTP, and with which tokens and certificate. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/http/server.h"
#include "daemon/log.h"
#include "daemon/routes/tokens.h"
#include "daemon/services/services.h"
#include "store/location.h"

struct places {
    struct pdb_str socket; /* Empty for none. */
    bool has_endpoint;
    struct pdb_endpoint endpoint;
};

struct secrets {
    struct pdb_tokens tokens;
    struct pdb_certificate *certificate; /* NULL without TLS. */
};

struct http_service {
    struct pdb_daemon *daemon;
    struct pdb_http *http;
    struct secrets secrets;
};

static struct pdb_error *default_socket(struct pdb_arena *arena, const struct pdb_config *config, struct pdb_str *out)
{
    const char *folder = getenv("XDG_RUNTIME_DIR");
    if (folder && *folder)
        return pdb_str_format(arena, out, "%s/profdb.sock", folder);
    return pdb_location_is_cluster(config->database) ? NULL : pdb_str_format(arena, out, "%s.sock", config->database);
}

static struct pdb_error *choose_places(struct pdb_arena *arena, const struct pdb_config *config, struct places *out)
{
    struct pdb_str listen = config->options->listen;
    *out = (struct places){.socket = config->options->socket};
    if (out->socket.len == 0 && listen.len == 0) {
        listen = PDB_STR(PDB_DEFAULT_LISTEN);
        PDB_TRY(default_socket(arena, config, &out->socket));
    }
    if (out->socket.len > 0)
        PDB_TRY(pdb_socket_check_path(out->socket.data));
    out->has_endpoint = listen.len > 0;
    return out->has_endpoint ? pdb_error_wrap(pdb_endpoint_parse(listen, &out->endpoint), "--listen") : NULL;
}

static bool is_public(const struct places *places)
{
    return places->has_endpoint && !places->endpoint.is_loopback;
}

static struct pdb_error *check_access(const struct pdb_serve_options *options, const struct places *places)
{
    bool is_decided = options->token_file.len > 0 || options->no_auth;
    if (options->token_file.len > 0 && options->no_auth)
        return pdb_error_new(PDB_USAGE, "give --token-file or --no-auth, not both");
    if (is_public(places) && !is_decided)
        return pdb_error_new(PDB_USAGE,
                             "--listen %s: beyond loopback the daemon needs --token-file, or --no-auth to let everyone "
                             "read, write and remove",
                             options->listen.data);
    /* As from a variable that is not set. */
    if (options->token_file.data && !is_decided)
        return pdb_error_new(PDB_USAGE, "--token-file names no file; to ask for no tokens, leave it out");
    if (options->socket_mode & S_IRWXO && !is_decided)
        return pdb_error_new(PDB_USAGE, "a --socket-mode that admits every user needs --token-file or --no-auth");
    if ((options->tls_cert.len > 0) != (options->tls_key.len > 0))
        return pdb_error_new(PDB_USAGE, "--tls-cert and --tls-key go together");
    if (options->tls_cert.len > 0 && !places->has_endpoint)
        return pdb_error_new(PDB_USAGE, "--tls-cert needs --listen: a Unix socket has no TLS");
    return NULL;
}

static void release_secrets(void *object)
{
    struct secrets *secrets = object;
    pdb_arena_release(&secrets->tokens.arena);
    pdb_certificate_release(secrets->certificate);
}

/* These two keep what the secrets hold if a file is bad. */
static struct pdb_error *load_tokens(const struct pdb_serve_options *options, struct secrets *secrets)
{
    struct pdb_tokens fresh = {0};
    struct pdb_error *err = options->token_file.len > 0 ? pdb_tokens_load(options->token_file.data, &fresh) : NULL;
    pdb_arena_release(err ? &fresh.arena : &secrets->tokens.arena);
    if (!err)
        secrets->tokens = fresh;
    return err;
}

static struct pdb_error *load_certificate(const struct pdb_serve_options *options, struct secrets *secrets)
{
    struct pdb_certificate *fresh = NULL;
    if (options->tls_cert.len > 0)
        PDB_TRY(pdb_certificate_load(options->tls_cert.data, options->tls_key.data, &fresh));
    /* One that is out of date is better than none, but must not replace another. */
    struct pdb_error *err =
        fresh && (secrets->certificate || options->check) ? pdb_certificate_check_dates(fresh) : NULL;
    pdb_certificate_release(err ? fresh : secrets->certificate);
    if (!err)
        secrets->certificate = fresh;
    return pdb_error_wrap(err, "--tls-cert: %s", options->tls_cert.data);
}

static struct pdb_error *load_secrets(const struct pdb_serve_options *options, struct secrets *secrets)
{
    struct pdb_error *err = load_tokens(options, secrets);
    return pdb_error_first(err, load_certificate(options, secrets));
}

static void warn_if_readable(struct pdb_str path)
{
    struct stat status;
    if (path.len > 0 && stat(path.data, &status) == 0 && status.st_mode & S_IROTH)
        pdb_log_warning("every user of this machine may read %s", path.data);
}

static void warn(const struct pdb_serve_options *options, const struct places *places,
                 const struct pdb_certificate *certificate)
{
    warn_if_readable(options->token_file);
    warn_if_readable(options->tls_key);
    if (is_public(places) && options->no_auth)
        pdb_log_warning("whoever can reach %s may read, write and remove", options->listen.data);
    else if (is_public(places) && !certificate)
        pdb_log_warning("without --tls-cert, tokens cross the network in the clear");
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = certificate ? pdb_certificate_check_dates(certificate) : NULL;
    if (err)
        pdb_log_warning("%s: %s", options->tls_cert.data, pdb_error_message(err));
}

/* No error, as a supervisor may make the folder when it starts the daemon. */
static void warn_if_folder_is_absent(struct pdb_arena *arena, struct pdb_str socket)
{
    size_t slash = pdb_str_find_last(socket, '/');
    if (slash == PDB_NOWHERE)
        return;
    struct pdb_str folder;
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_str_copy(arena, pdb_str_slice(socket, 0, slash + 1), &folder);
    if (!err && access(folder.data, F_OK) != 0)
        pdb_log_warning("the socket's folder %s: %s", folder.data, strerror(errno));
}

static struct pdb_error *check(const struct pdb_config *config)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct places places;
    PDB_TRY(choose_places(&arena, config, &places));
    PDB_TRY(check_access(config->options, &places));
    if (!config->options->check)
        return NULL;
    struct secrets *secrets;
    PDB_TRY(PDB_NEW(&arena, 1, &secrets));
    PDB_TRY(pdb_arena_defer(&arena, release_secrets, secrets));
    PDB_TRY(load_secrets(config->options, secrets));
    warn(config->options, &places, secrets->certificate);
    warn_if_folder_is_absent(&arena, config->options->socket);
    return NULL;
}

static struct pdb_error *serve_on(struct http_service *service, struct pdb_socket *socket)
{
    struct pdb_daemon *daemon = service->daemon;
    bool has_tls = service->secrets.certificate && !socket->is_unix;
    const char *scheme = socket->is_unix ? "unix:" : has_tls ? "https://" : "http://";
    struct pdb_str address;
    PDB_TRY(pdb_str_format(daemon->arena, &address, "%s%s", scheme, socket->address));
    if (socket->is_trusted || !daemon->hand_over_address)
        daemon->hand_over_address = address.data;
    if (!socket->is_trusted)
        PDB_TRY(PDB_VEC_PUSH(daemon->arena, &daemon->addresses, address));
    return pdb_http_listen(service->http, socket, has_tls ? &service->secrets.certificate : NULL);
}

/* A command line that finds the database locked has neither a token nor our CA. It gets a socket of its own, which only
 * the database's owner can open, who could as well write to the file. */
static struct pdb_error *serve_owner(struct http_service *service)
{
    struct pdb_daemon *daemon = service->daemon;
    struct pdb_str path;
    struct pdb_socket *socket;
    PDB_TRY(pdb_str_format(daemon->arena, &path, "%s-socket", daemon->config->database));
    PDB_TRY(pdb_socket_listen_unix(daemon->arena, path.data, S_IRUSR | S_IWUSR, &socket));
    socket->is_trusted = true;
    return serve_on(service, socket);
}

static struct pdb_error *open_sockets(struct http_service *service, const struct places *places)
{
    struct pdb_daemon *daemon = service->daemon;
    const struct pdb_config *config = daemon->config;
    struct pdb_socket *tcp = NULL, *local = NULL;
    if (places->has_endpoint)
        PDB_TRY(pdb_socket_listen_tcp(daemon->arena, &places->endpoint, &tcp));
    if ((daemon->tokens || service->secrets.certificate) && !pdb_location_is_cluster(config->database)) {
        PDB_SCOPED(pdb_error_release) struct pdb_error *err = serve_owner(service);
        if (err)
            pdb_log_warning("commands with --db cannot write while this daemon runs: %s", pdb_error_message(err));
    }
    /* This socket's file appears last, as scripts take that for a sign that all is ready. */
    if (places->socket.len > 0) {
        PDB_TRY(pdb_socket_listen_unix(daemon->arena, places->socket.data, config->options->socket_mode, &local));
        PDB_TRY(serve_on(service, local));
    }
    return tcp ? serve_on(service, tcp) : NULL;
}

static struct pdb_error *start(struct pdb_daemon *daemon, void **state)
{
    const struct pdb_config *config = daemon->config;
    struct places places;
    struct http_service *service;
    PDB_TRY(choose_places(daemon->arena, config, &places));
    PDB_TRY(PDB_NEW(daemon->arena, 1, &service));
    service->daemon = daemon;
    PDB_TRY(pdb_arena_defer(daemon->arena, release_secrets, &service->secrets));
    PDB_TRY(load_secrets(config->options, &service->secrets));
    if (config->options->token_file.len > 0)
        daemon->tokens = &service->secrets.tokens;
    warn(config->options, &places, service->secrets.certificate);
    PDB_TRY(pdb_http_new(daemon, &service->http));
    *state = service;
    return open_sockets(service, &places);
}

static struct pdb_error *reload(void *state)
{
    struct http_service *service = state;
    return load_secrets(service->daemon->config->options, &service->secrets);
}

static void stop(void *state)
{
    pdb_http_stop(((struct http_service *)state)->http);
}

static void expose(void *state, struct pdb_exposition *metrics)
{
    const struct pdb_certificate *certificate = ((const struct http_service *)state)->secrets.certificate;
    if (!certificate)
        return;
    pdb_exposition_family(metrics, "tls_expiry_seconds", "gauge", "When the certificate expires, in Unix time.");
    pdb_exposition_int(metrics, certificate->expires);
}

const struct pdb_service pdb_http_service = {
    .check = check, .start = start, .reload = reload, .stop = stop, .expose = expose};
