/* The HTTP server: libmicrohttpd, driven by the daemon's loop. It receives a request whole, has its route answer it,
 * and sends the response. Everything here runs on the loop's thread. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/http/tls.h"
#include "daemon/sockets.h"

struct pdb_http;

/** Lives in the daemon's arena. */
struct pdb_error *pdb_http_new(struct pdb_daemon *daemon, struct pdb_http **out);
/** With a certificate it speaks TLS, and gives each new connection the one that the pointer holds at the time. */
struct pdb_error *pdb_http_listen(struct pdb_http *http, struct pdb_socket *socket,
                                  struct pdb_certificate *const *certificate);
/** Closes the sockets at once, and the rest when the open requests are answered or the time for that is up. */
void pdb_http_stop(struct pdb_http *http);
