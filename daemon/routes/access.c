#include "daemon/routes/access.h"

#include "daemon/routes/digits.h"
#include "daemon/routes/tokens.h"
#include "store/ingest/decode/text.h"

enum { MAX_QUOTED_HOST = 255 };

static bool has_ending(struct pdb_str text, const char *ending)
{
    return text.len > strlen(ending) &&
           pdb_str_is_any_case(pdb_str_slice(text, text.len - strlen(ending), text.len), ending);
}

static struct pdb_str header_of(const struct pdb_exchange *exchange, const char *name)
{
    return pdb_str_trim(pdb_str_of(pdb_exchange_header(exchange, name)));
}

/* Nobody can register such a name, and so no web site has one. */
static bool is_private_name(struct pdb_str name)
{
    return !pdb_str_contains(name, PDB_STR(".")) || has_ending(name, ".local") || has_ending(name, ".internal");
}

static bool is_own_host(const struct pdb_serve_options *options, struct pdb_str host)
{
    struct pdb_str name = pdb_host_without_port(host);
    for (size_t i = 0; i < options->allowed_hosts.len; i++)
        if (pdb_str_is_any_case(name, options->allowed_hosts.items[i].data))
            return true;
    struct pdb_endpoint endpoint;
    if (pdb_host_parse(name, &endpoint))
        return endpoint.is_loopback || options->no_auth;
    return options->no_auth && is_private_name(name);
}

/* A site that has pointed its own name at this machine shows only in Host. With tokens it gains nothing by that. */
static struct pdb_error *check_host(const struct pdb_exchange *exchange)
{
    const struct pdb_serve_options *options = exchange->daemon->config->options;
    struct pdb_str host = header_of(exchange, "Host");
    if (!host.data || exchange->listener->is_unix || exchange->daemon->tokens || is_own_host(options, host))
        return NULL;
    return pdb_error_new(PDB_DENIED, "the Host %.*s is not %s; the daemon's --allow-host can admit it",
                         PDB_STR_ARG(pdb_str_slice(host, 0, MAX_QUOTED_HOST)),
                         options->no_auth ? "an address or a private name" : "a loopback address");
}

struct pdb_error *pdb_access_check_site(const struct pdb_exchange *exchange)
{
    PDB_TRY(check_host(exchange));
    const char *origin = pdb_exchange_header(exchange, "Origin");
    const char *origin_host = origin ? strstr(origin, "://") : NULL;
    struct pdb_str host = header_of(exchange, "Host");
    if (origin && !(host.len > 0 && origin_host && pdb_str_is_any_case(host, origin_host + strlen("://"))))
        return pdb_error_new(PDB_DENIED, "a page from %s may not use this daemon", origin);

    struct pdb_str site = header_of(exchange, "Sec-Fetch-Site");
    bool is_followed_link =
        pdb_str_is_any_case(header_of(exchange, "Sec-Fetch-Dest"), "document") && strcmp(exchange->method, "GET") == 0;
    if ((pdb_str_is_any_case(site, "cross-site") || pdb_str_is_any_case(site, "same-site")) && !is_followed_link)
        return pdb_error_new(PDB_DENIED, "a page from another site may not use this daemon");
    return NULL;
}

/* Empty if the request has none in a form that we know. The user name of basic authentication means nothing. */
static struct pdb_error *read_token(struct pdb_exchange *exchange, struct pdb_str *out)
{
    struct pdb_str value = header_of(exchange, "Authorization"), scheme = {0}, user;
    pdb_text_word(&value, &scheme);
    *out = pdb_str_is_any_case(scheme, "Bearer") ? pdb_str_trim(value) : (struct pdb_str){0};
    if (!pdb_str_is_any_case(scheme, "Basic"))
        return NULL;
    PDB_TRY(pdb_error_ignore(pdb_digits_decode(&exchange->arena, pdb_str_trim(value), PDB_BASE64, out), PDB_MALFORMED));
    pdb_str_split(out, ':', &user);
    return NULL;
}

static struct pdb_error *challenge(struct pdb_exchange *exchange, struct pdb_str token)
{
    /* Some clients send a password only when asked. A browser would keep it, and add it to other sites' requests. */
    if (!pdb_str_starts_with(header_of(exchange, "User-Agent"), PDB_STR("Mozilla/")))
        PDB_TRY(pdb_exchange_add_header(exchange, "WWW-Authenticate", "Basic realm=\"profdb\""));
    PDB_TRY(pdb_exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"profdb\""));
    exchange->response.status = 401;
    if (token.len > 0)
        return pdb_error_new(PDB_DENIED, "the daemon does not know this token");
    return pdb_error_new(PDB_DENIED,
                         "the daemon needs a token: $PROFDB_TOKEN, a bearer token, or the password of basic "
                         "authentication");
}

struct pdb_error *pdb_access_check_token(struct pdb_exchange *exchange, enum pdb_access needed)
{
    const struct pdb_tokens *tokens = exchange->daemon->tokens;
    if (!tokens || exchange->listener->is_trusted)
        return NULL;
    struct pdb_str token;
    enum pdb_access granted;
    PDB_TRY(read_token(exchange, &token));
    if (!pdb_tokens_find(tokens, token, &granted))
        return challenge(exchange, token);
    if (granted < needed)
        return pdb_error_new(PDB_DENIED, "this needs %s access, and the token has only %s access",
                             pdb_access_names[needed], pdb_access_names[granted]);
    return NULL;
}
