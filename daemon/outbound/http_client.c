#include "daemon/outbound/http_client.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/library.h"
#include "base/time.h"

// clang-format off
#define FUNCTIONS(X) \
    X(curl_easy_cleanup) X(curl_easy_getinfo) X(curl_easy_header) X(curl_easy_init) X(curl_easy_perform) \
    X(curl_easy_setopt) X(curl_easy_strerror) X(curl_slist_append) X(curl_slist_free_all)
// clang-format on
/* curl wraps these two in macros, which would hide the table's members. */
#undef curl_easy_getinfo
#undef curl_easy_setopt
PDB_LIBRARY(libcurl, PDB_LIBCURL_FILE, PDB_LIBCURL_PACKAGE, FUNCTIONS);

#define SET(call, option, value) PDB_TRY(check(libcurl.curl_easy_setopt((call)->handle, (option), (value))))

#define CONNECT_SECONDS 15L
#define MAX_REDIRECTS 5L
#define MAX_DOWNLOAD ((size_t)1 << 30)
/* A profiler says nothing while it records. */
#define DOWNLOAD_PATIENCE (15 * PDB_MINUTE)

static struct pdb_error *check(CURLcode code)
{
    return code == CURLE_OK ? NULL : pdb_error_new(PDB_UNSUPPORTED, "libcurl: %s", libcurl.curl_easy_strerror(code));
}

static void free_handle(void *handle)
{
    libcurl.curl_easy_cleanup(handle);
}

static void free_headers(void *headers)
{
    libcurl.curl_slist_free_all(*(struct curl_slist **)headers);
}

static void close_descriptor(void *fd)
{
    close(*(int *)fd);
}

static struct pdb_error *add_header(struct pdb_arena *arena, struct curl_slist **headers, const char *start,
                                    const char *value)
{
    struct pdb_str line;
    PDB_TRY(pdb_str_format(arena, &line, "%s%s", start, value));
    struct curl_slist *longer = libcurl.curl_slist_append(*headers, line.data);
    if (!longer)
        return pdb_error_no_memory();
    *headers = longer;
    return NULL;
}

static struct pdb_error *set_message(struct pdb_arena *arena, struct pdb_http_call *call)
{
    struct curl_slist **headers;
    PDB_TRY(pdb_arena_alloc(arena, 1, sizeof(struct curl_slist *), &headers));
    PDB_TRY(pdb_arena_defer(arena, free_headers, headers));
    if (call->token.len > 0) {
        struct pdb_str token;
        PDB_TRY(pdb_str_copy(arena, call->token, &token));
        if (strpbrk(token.data, "\r\n"))
            return pdb_error_new(PDB_USAGE, "the token holds a line break");
        PDB_TRY(add_header(arena, headers, "Authorization: Bearer ", token.data));
    }
    if (call->content_type) {
        PDB_TRY(add_header(arena, headers, "Content-Type: ", call->content_type));
        SET(call, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.len);
        SET(call, CURLOPT_POSTFIELDS, call->body.len > 0 ? call->body.data : "");
    }
    SET(call, CURLOPT_HTTPHEADER, *headers);
    SET(call, CURLOPT_USERAGENT, "profdb/" PDB_VERSION);
    return NULL;
}

/* A path that is too long for a socket address is reached through a descriptor. */
static struct pdb_error *set_socket(struct pdb_arena *arena, struct pdb_http_call *call)
{
    struct pdb_str path = pdb_str_of(call->socket);
    if (path.len >= sizeof((struct sockaddr_un){0}).sun_path) {
        int *fd;
        PDB_TRY(PDB_NEW(arena, 1, &fd));
        *fd = open(call->socket, O_PATH | O_CLOEXEC);
        if (*fd < 0)
            return pdb_error_new(PDB_UNAVAILABLE, "there is no such socket");
        PDB_TRY(pdb_arena_defer(arena, close_descriptor, fd));
        PDB_TRY(pdb_str_format(arena, &path, "/proc/self/fd/%d", *fd));
    }
    SET(call, CURLOPT_UNIX_SOCKET_PATH, path.data);
    SET(call, CURLOPT_PROXY, "");
    return NULL;
}

static struct pdb_error *set_route(struct pdb_arena *arena, struct pdb_http_call *call)
{
    const char *own = getenv("no_proxy") ? getenv("no_proxy") : getenv("NO_PROXY");
    struct pdb_str direct = PDB_STR("*");
    if (!own || strcmp(own, "*") != 0)
        PDB_TRY(pdb_str_format(arena, &direct, "localhost,127.0.0.0/8,::1,%s", own ? own : ""));
    SET(call, CURLOPT_NOPROXY, direct.data);
    SET(call, CURLOPT_URL, call->url);
    SET(call, CURLOPT_PROTOCOLS_STR, "http,https");
    SET(call, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
    SET(call, CURLOPT_FOLLOWLOCATION, (long)call->follows_redirects);
    SET(call, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
    const char *authorities = getenv("PROFDB_CA_FILE");
    if (authorities && *authorities)
        SET(call, CURLOPT_CAINFO, authorities);
    SET(call, CURLOPT_NOSIGNAL, 1L);
    SET(call, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    SET(call, CURLOPT_LOW_SPEED_LIMIT, 1L);
    SET(call, CURLOPT_LOW_SPEED_TIME, (long)(call->patience / PDB_SECOND));
    SET(call, CURLOPT_TIMEOUT_MS, (long)(call->timeout / PDB_MILLISECOND));
    /* Otherwise a call that has timed out still waits for the name server. */
    SET(call, CURLOPT_QUICK_EXIT, 1L);
    return NULL;
}

static size_t on_data(const char *data, size_t size, size_t count, void *state)
{
    struct pdb_http_call *call = state;
    if (call->receive)
        call->receive_error = call->receive(call, (struct pdb_str){data, size * count});
    return call->receive_error ? CURL_WRITEFUNC_ERROR : size * count;
}

static struct pdb_error *explain_failure(const struct pdb_http_call *call, CURLcode code)
{
    long number = 0;
    libcurl.curl_easy_getinfo(call->handle, CURLINFO_OS_ERRNO, &number);
    if (code == CURLE_COULDNT_CONNECT && number != 0)
        return pdb_error_new(PDB_UNAVAILABLE, "cannot connect: %s%s", strerror((int)number),
                             call->advice ? call->advice : "");
    if (code == CURLE_PEER_FAILED_VERIFICATION && !getenv("PROFDB_CA_FILE"))
        return pdb_error_new(PDB_UNAVAILABLE, "%s; $PROFDB_CA_FILE can name a private CA", call->detail);
    return pdb_error_new(code == CURLE_URL_MALFORMAT ? PDB_USAGE : PDB_UNAVAILABLE, "%s",
                         *call->detail ? call->detail : libcurl.curl_easy_strerror(code));
}

struct pdb_error *pdb_http_prepare(struct pdb_arena *arena, struct pdb_http_call *call)
{
    PDB_TRY(PDB_NEW(arena, CURL_ERROR_SIZE, &call->detail));
    PDB_TRY(PDB_LIBRARY_LOAD(libcurl));
    call->handle = libcurl.curl_easy_init();
    if (!call->handle)
        return pdb_error_no_memory();
    PDB_TRY(pdb_arena_defer(arena, free_handle, call->handle));

    PDB_TRY(set_route(arena, call));
    if (call->socket)
        PDB_TRY(set_socket(arena, call));
    PDB_TRY(set_message(arena, call));
    SET(call, CURLOPT_WRITEFUNCTION, on_data);
    SET(call, CURLOPT_WRITEDATA, call);
    SET(call, CURLOPT_PRIVATE, call);
    SET(call, CURLOPT_ERRORBUFFER, call->detail);
    return NULL;
}

struct pdb_error *pdb_http_conclude(struct pdb_http_call *call, int code)
{
    libcurl.curl_easy_setopt(call->handle, CURLOPT_ERRORBUFFER, NULL);
    PDB_TRY(call->receive_error);
    return code == CURLE_OK ? NULL : explain_failure(call, (CURLcode)code);
}

struct pdb_error *pdb_http_perform(struct pdb_arena *arena, struct pdb_http_call *call)
{
    PDB_TRY(pdb_http_prepare(arena, call));
    return pdb_http_conclude(call, (int)libcurl.curl_easy_perform(call->handle));
}

struct pdb_http_call *pdb_http_call_of(void *handle)
{
    char *call = NULL;
    libcurl.curl_easy_getinfo(handle, CURLINFO_PRIVATE, &call);
    return (struct pdb_http_call *)call;
}

long pdb_http_status(const struct pdb_http_call *call)
{
    long status = 0;
    libcurl.curl_easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

struct pdb_str pdb_http_header(const struct pdb_http_call *call, const char *name)
{
    struct curl_header *header;
    bool is_present = libcurl.curl_easy_header(call->handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
    return pdb_str_of(is_present ? header->value : NULL);
}

bool pdb_is_http_url(struct pdb_str text)
{
    return pdb_str_starts_with(text, PDB_STR("http://")) || pdb_str_starts_with(text, PDB_STR("https://"));
}

static struct pdb_error *check_download(const struct pdb_http_call *call)
{
    long status = pdb_http_status(call);
    if (status == 200)
        return NULL;
    return pdb_error_new(status == 404 ? PDB_NOT_FOUND : PDB_UNAVAILABLE, "the server answered with status %ld",
                         status);
}

static struct pdb_error *collect(struct pdb_http_call *call, struct pdb_str bytes)
{
    struct pdb_out *out = call->state;
    PDB_TRY(check_download(call));
    if (out->buffer.len + bytes.len > MAX_DOWNLOAD)
        return pdb_error_new(PDB_TOO_LARGE, "larger than %zu MiB", MAX_DOWNLOAD >> 20);
    pdb_out_str(out, bytes);
    return pdb_out_flush(out);
}

struct pdb_error *pdb_http_download(struct pdb_arena *arena, const char *url, struct pdb_str *body)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_out out = {.arena = arena};
    struct pdb_http_call call = {
        .url = url, .follows_redirects = true, .patience = DOWNLOAD_PATIENCE, .receive = collect, .state = &out};
    PDB_TRY(pdb_http_perform(&scratch, &call));
    PDB_TRY(check_download(&call));
    return pdb_out_take(&out, body);
}
