#include "daemon/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/descriptor.h"

enum { LOOPBACK_NETWORK = 127, SOCKET_FLAGS = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

static bool parse_host(struct pdb_str host, uint16_t port, struct pdb_endpoint *out)
{
    bool is_bracketed = pdb_str_starts_with(host, PDB_STR("[")) && pdb_str_ends_with(host, PDB_STR("]"));
    if (is_bracketed)
        host = pdb_str_slice(host, 1, host.len - 1);
    char text[INET6_ADDRSTRLEN];
    if (snprintf(text, sizeof text, "%.*s", PDB_STR_ARG(host)) >= (int)sizeof text)
        return false;

    *out = (struct pdb_endpoint){0};
    if (is_bracketed) {
        struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
        if (inet_pton(AF_INET6, text, &address.sin6_addr) != 1)
            return false;
        out->is_loopback = memcmp(&address.sin6_addr, &in6addr_loopback, sizeof in6addr_loopback) == 0;
        memcpy(&out->address, &address, out->size = sizeof address);
        return true;
    }
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    if (inet_pton(AF_INET, strcasecmp(text, "localhost") == 0 ? "127.0.0.1" : text, &address.sin_addr) != 1)
        return false;
    out->is_loopback = ntohl(address.sin_addr.s_addr) >> 24 == LOOPBACK_NETWORK;
    memcpy(&out->address, &address, out->size = sizeof address);
    return true;
}

/* Takes ":PORT" off the end, if it is there. */
static bool take_port(struct pdb_str *text, uint16_t *port)
{
    size_t colon = pdb_str_find_last(*text, ':');
    uint64_t number;
    if (colon == PDB_NOWHERE || !pdb_str_to_uint(pdb_str_slice(*text, colon + 1, text->len), 10, &number) ||
        number > UINT16_MAX)
        return false;
    *port = (uint16_t)number;
    text->len = colon;
    return true;
}

struct pdb_error *pdb_endpoint_parse(struct pdb_str text, struct pdb_endpoint *out)
{
    struct pdb_str host = text;
    uint16_t port;
    if (take_port(&host, &port) && parse_host(host, port, out))
        return NULL;
    return pdb_error_new(PDB_USAGE,
                         "'%.*s' is not HOST:PORT with a numeric address or localhost, such as 127.0.0.1:4040",
                         PDB_STR_ARG(text));
}

bool pdb_host_parse(struct pdb_str host, struct pdb_endpoint *out)
{
    return parse_host(host, 0, out);
}

struct pdb_str pdb_host_without_port(struct pdb_str host)
{
    uint16_t port;
    take_port(&host, &port);
    return host;
}

void pdb_socket_close(struct pdb_socket *listener)
{
    if (listener->file)
        unlink(listener->file);
    if (listener->fd >= 0)
        close(listener->fd);
    listener->file = NULL;
    listener->fd = -1;
}

static void close_socket(void *listener)
{
    pdb_socket_close(listener);
}

static struct pdb_error *open_socket(struct pdb_arena *arena, int family, struct pdb_socket **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    (*out)->is_unix = family == AF_UNIX;
    (*out)->fd = socket(family, SOCKET_FLAGS, 0);
    if ((*out)->fd < 0)
        return pdb_error_system(errno, "cannot make a socket");
    return pdb_arena_defer(arena, close_socket, *out);
}

static struct pdb_error *name_endpoint(struct pdb_arena *arena, const struct pdb_endpoint *endpoint, const char **out)
{
    char host[NI_MAXHOST], port[NI_MAXSERV];
    int status = getnameinfo((const struct sockaddr *)&endpoint->address, endpoint->size, host, sizeof host, port,
                             sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    if (status != 0)
        return pdb_error_new(PDB_IO, "cannot name an address: %s", gai_strerror(status));
    struct pdb_str name;
    PDB_TRY(pdb_str_format(arena, &name, endpoint->address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port));
    *out = name.data;
    return NULL;
}

struct pdb_error *pdb_socket_listen_tcp(struct pdb_arena *arena, const struct pdb_endpoint *endpoint,
                                        struct pdb_socket **out)
{
    PDB_TRY(open_socket(arena, endpoint->address.ss_family, out));
    PDB_TRY(name_endpoint(arena, endpoint, &(*out)->address));
    int fd = (*out)->fd;
    struct pdb_endpoint bound = *endpoint;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&bound.address, bound.size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound.address, &bound.size) != 0)
        return pdb_error_system(errno, "cannot listen on %s", (*out)->address);
    return name_endpoint(arena, &bound, &(*out)->address);
}

struct pdb_error *pdb_socket_check_path(const char *path)
{
    size_t limit = sizeof((struct sockaddr_un){0}).sun_path - 1;
    if (strlen(path) > limit)
        return pdb_error_new(PDB_USAGE, "%s: the path of a socket has at most %zu bytes", path, limit);
    return NULL;
}

static struct pdb_error *remove_stale_socket(const char *path, const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return NULL;
    if (!S_ISSOCK(status.st_mode))
        return pdb_error_new(PDB_IO, "cannot listen on %s: a file that is no socket is in the way", path);

    int probe = socket(AF_UNIX, SOCKET_FLAGS, 0);
    if (probe < 0)
        return pdb_error_system(errno, "cannot make a socket");
    bool is_stale = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED;
    close(probe);
    if (!is_stale)
        return pdb_error_new(PDB_UNAVAILABLE, "cannot listen on %s: another process listens there", path);
    return unlink(path) == 0 ? NULL : pdb_error_system(errno, "cannot remove the stale socket %s", path);
}

/* A path that is too long for an address is reached through a descriptor of its folder. */
static struct pdb_error *address_of(struct pdb_arena *arena, const char *path, int *folder, struct sockaddr_un *out)
{
    struct pdb_str name = pdb_str_of(path), parent;
    size_t slash = pdb_str_find_last(name, '/');
    if (name.len >= sizeof out->sun_path && slash != PDB_NOWHERE) {
        PDB_TRY(pdb_str_copy(arena, pdb_str_slice(name, 0, slash + 1), &parent));
        *folder = open(parent.data, O_PATH | O_CLOEXEC);
        if (*folder < 0)
            return pdb_error_system(errno, "cannot listen on %s", path);
        PDB_TRY(pdb_str_format(arena, &name, "/proc/self/fd/%d%s", *folder, path + slash));
    }
    PDB_TRY(pdb_socket_check_path(name.data));
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(out->sun_path, name.data, name.len);
    return NULL;
}

struct pdb_error *pdb_socket_listen_unix(struct pdb_arena *arena, const char *path, mode_t mode,
                                         struct pdb_socket **out)
{
    struct sockaddr_un address;
    PDB_SCOPED(pdb_descriptor_close) int folder = -1;
    PDB_TRY(address_of(arena, path, &folder, &address));
    PDB_TRY(remove_stale_socket(path, &address));
    PDB_TRY(open_socket(arena, AF_UNIX, out));

    /* The file takes the mode that the socket has when it is bound, less the umask, so it is never too open. */
    struct pdb_socket *listener = *out;
    if (fchmod(listener->fd, mode) != 0 || bind(listener->fd, (struct sockaddr *)&address, sizeof address) != 0)
        return pdb_error_system(errno, "cannot listen on %s", path);
    listener->file = path;
    char absolute[PATH_MAX];
    if (chmod(path, mode) != 0 || listen(listener->fd, SOMAXCONN) != 0 || !realpath(path, absolute))
        return pdb_error_system(errno, "cannot listen on %s", path);
    struct pdb_str copy;
    PDB_TRY(pdb_str_copy(arena, pdb_str_of(absolute), &copy));
    listener->address = copy.data;
    return NULL;
}
