/* Where the daemon speaks HTTP. */
#include <stdlib.h>

#include "daemon/http.h"
#include "daemon/services.h"

struct places {
    struct pdb_str socket; /* Empty for none. */
    bool has_endpoint;
    struct pdb_endpoint endpoint;
};

static struct pdb_error *default_socket(const struct pdb_config *config, struct pdb_str *out)
{
    const char *folder = getenv("XDG_RUNTIME_DIR");
    if (folder && *folder)
        return pdb_str_format(config->request.arena, out, "%s/profdb.sock", folder);
    return pdb_str_format(config->request.arena, out, "%s.sock", config->database);
}

static struct pdb_error *choose_places(const struct pdb_config *config, struct places *out)
{
    struct pdb_str listen = config->options->listen;
    *out = (struct places){.socket = config->options->socket};
    if (out->socket.len == 0 && listen.len == 0) {
        listen = PDB_STR(PDB_DEFAULT_LISTEN);
        PDB_TRY(default_socket(config, &out->socket));
    }
    if (out->socket.len > 0)
        PDB_TRY(pdb_socket_check_path(out->socket.data));
    if (listen.len == 0)
        return NULL;
    out->has_endpoint = true;
    PDB_TRY(pdb_error_wrap(pdb_endpoint_parse(listen, &out->endpoint), "--listen"));
    if (!out->endpoint.is_loopback)
        return pdb_error_new(PDB_USAGE, "--listen %s: the daemon has no authentication, so it listens on loopback only",
                             listen.data);
    return NULL;
}

static struct pdb_error *check(const struct pdb_config *config)
{
    struct places places;
    return choose_places(config, &places);
}

static struct pdb_error *serve_on(struct pdb_daemon *daemon, struct pdb_http *http, struct pdb_socket *socket)
{
    struct pdb_str address;
    PDB_TRY(pdb_str_format(daemon->arena, &address, "%s%s", socket->is_unix ? "unix:" : "http://", socket->address));
    PDB_TRY(PDB_VEC_PUSH(daemon->arena, &daemon->addresses, address));
    return pdb_http_listen(http, socket);
}

static struct pdb_error *start(struct pdb_daemon *daemon, void **state)
{
    struct places places;
    struct pdb_http *http;
    PDB_TRY(choose_places(daemon->config, &places));
    PDB_TRY(pdb_http_new(daemon, &http));
    *state = http;

    /* The socket's file appears last, as scripts take that for a sign that all is ready. */
    struct pdb_socket *tcp = NULL, *local = NULL;
    if (places.has_endpoint)
        PDB_TRY(pdb_socket_listen_tcp(daemon->arena, &places.endpoint, &tcp));
    if (places.socket.len > 0) {
        PDB_TRY(pdb_socket_listen_unix(daemon->arena, places.socket.data, &local));
        PDB_TRY(serve_on(daemon, http, local));
    }
    return tcp ? serve_on(daemon, http, tcp) : NULL;
}

static void stop(void *http)
{
    pdb_http_stop(http);
}

const struct pdb_service pdb_http_service = {.check = check, .start = start, .stop = stop};
