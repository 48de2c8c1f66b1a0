/* libcurl says which sockets to watch and when to be woken; libuv does the watching. */
#include "daemon/outbound/http_caller.h"

#include <curl/curl.h>
#include <stdlib.h>

#include "base/library.h"

// clang-format off
#define FUNCTIONS(X) \
    X(curl_multi_add_handle) X(curl_multi_assign) X(curl_multi_cleanup) X(curl_multi_info_read) X(curl_multi_init) \
    X(curl_multi_remove_handle) X(curl_multi_setopt) X(curl_multi_socket_action) X(curl_multi_strerror)
// clang-format on
/* A macro of curl's, which would hide the table's member. */
#undef curl_multi_setopt
PDB_LIBRARY(libcurl, PDB_LIBCURL_FILE, PDB_LIBCURL_PACKAGE, FUNCTIONS);

struct pdb_http_caller {
    CURLM *multi;
    uv_timer_t timer;
};

struct watch {
    uv_poll_t poll; /* First, so that the handle is its watch. */
    struct pdb_http_caller *caller;
    curl_socket_t socket;
};

static void drive(struct pdb_http_caller *caller, curl_socket_t socket, int events)
{
    int count;
    libcurl.curl_multi_socket_action(caller->multi, socket, events, &count);
    for (const CURLMsg *message; (message = libcurl.curl_multi_info_read(caller->multi, &count));) {
        struct pdb_http_call *call = pdb_http_call_of(message->easy_handle);
        struct pdb_error *err = pdb_http_conclude(call, (int)message->data.result);
        libcurl.curl_multi_remove_handle(caller->multi, call->handle);
        call->done(call, err);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    const struct watch *watch = (const struct watch *)poll;
    /* After an error libcurl has to try the socket, to learn the cause. */
    if (status < 0)
        events = UV_READABLE | UV_WRITABLE;
    drive(watch->caller, watch->socket,
          (events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(uv_timer_t *timer)
{
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static void free_watch(uv_handle_t *poll)
{
    free(poll);
}

static struct watch *new_watch(struct pdb_http_caller *caller, curl_socket_t socket)
{
    struct watch *watch = malloc(sizeof *watch);
    if (!watch || uv_poll_init_socket(caller->timer.loop, &watch->poll, socket) != 0) {
        free(watch);
        return NULL;
    }
    watch->caller = caller;
    watch->socket = socket;
    libcurl.curl_multi_assign(caller->multi, socket, watch);
    return watch;
}

/* A socket that cannot be watched leaves its own call to time out; reporting that would fail all calls. */
static int set_watch(PDB_UNUSED CURL *handle, curl_socket_t socket, int wanted, void *caller, void *assigned)
{
    struct watch *watch = assigned;
    if (!watch && wanted != CURL_POLL_REMOVE)
        watch = new_watch(caller, socket);
    if (watch && wanted == CURL_POLL_REMOVE)
        uv_close((uv_handle_t *)&watch->poll, free_watch);
    else if (watch)
        uv_poll_start(&watch->poll,
                      (wanted & CURL_POLL_IN ? UV_READABLE : 0) | (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0), on_ready);
    return 0;
}

static int set_timer(PDB_UNUSED CURLM *multi, long milliseconds, void *state)
{
    struct pdb_http_caller *caller = state;
    if (milliseconds < 0)
        uv_timer_stop(&caller->timer);
    else /* A timer of 0 that starts itself again would keep the loop from polling. */
        uv_timer_start(&caller->timer, on_timeout, (uint64_t)PDB_MAX(milliseconds, 1), 0);
    return 0;
}

struct pdb_error *pdb_http_caller_new(struct pdb_daemon *daemon, struct pdb_http_caller **out)
{
    struct pdb_http_caller *caller;
    PDB_TRY(PDB_LIBRARY_LOAD(libcurl));
    PDB_TRY(PDB_NEW(daemon->arena, 1, &caller));
    caller->multi = libcurl.curl_multi_init();
    if (!caller->multi)
        return pdb_error_no_memory();
    uv_timer_init(&daemon->loop, &caller->timer);
    caller->timer.data = caller;
    libcurl.curl_multi_setopt(caller->multi, CURLMOPT_SOCKETFUNCTION, set_watch);
    libcurl.curl_multi_setopt(caller->multi, CURLMOPT_SOCKETDATA, caller);
    libcurl.curl_multi_setopt(caller->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    libcurl.curl_multi_setopt(caller->multi, CURLMOPT_TIMERDATA, caller);
    *out = caller;
    return NULL;
}

void pdb_http_caller_close(struct pdb_http_caller *caller)
{
    if (!caller)
        return;
    libcurl.curl_multi_cleanup(caller->multi);
    uv_close((uv_handle_t *)&caller->timer, NULL);
}

struct pdb_error *pdb_http_caller_start(struct pdb_http_caller *caller, struct pdb_arena *arena,
                                        struct pdb_http_call *call)
{
    PDB_TRY(pdb_http_prepare(arena, call));
    CURLMcode code = libcurl.curl_multi_add_handle(caller->multi, call->handle);
    return code == CURLM_OK ? NULL : pdb_error_new(PDB_UNAVAILABLE, "libcurl: %s", libcurl.curl_multi_strerror(code));
}

void pdb_http_caller_cancel(struct pdb_http_caller *caller, struct pdb_http_call *call)
{
    libcurl.curl_multi_remove_handle(caller->multi, call->handle);
    pdb_error_free(pdb_http_conclude(call, CURLE_OK));
}
