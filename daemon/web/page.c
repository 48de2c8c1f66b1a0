#include "daemon/web/page.h"

#include "daemon/web/viewing.h"

/* Nothing inline and nothing from elsewhere, so text from a profile could not run even if it became markup. */
#define PAGE_POLICY                                                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

static const struct page_file {
    const char *name, *text;
} files[] = {
#include "page_files.inc"
};

static const struct {
    const char *ending, *type;
} media_types[] = {
    {".html", "text/html; charset=utf-8"}, {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},   {".svg", "image/svg+xml"},
    {".json", "application/json"},
};

/** Empty for a path that is not the page's. */
static struct pdb_str name_of(const struct pdb_exchange *exchange)
{
    struct pdb_str name = exchange->path;
    if (pdb_str_is(name, "/"))
        return PDB_STR("index.html");
    return pdb_str_skip(&name, PDB_STR("/web/")) ? name : PDB_STR("");
}

static const char *find_text(const struct pdb_config *config, struct pdb_str name)
{
    if (pdb_str_is(name, "settings.json"))
        return config->viewing ? config->viewing->settings : "{}\n";
    for (size_t i = 0; i < PDB_COUNT_OF(files); i++)
        if (pdb_str_is(name, files[i].name))
            return files[i].text;
    return NULL;
}

static struct pdb_error *answer(struct pdb_exchange *exchange, PDB_UNUSED struct pdb_worker *worker)
{
    struct pdb_str name = name_of(exchange);
    PDB_TRY(pdb_exchange_write(exchange, pdb_str_of(find_text(exchange->daemon->config, name))));
    PDB_TRY(pdb_exchange_add_header(exchange, "Content-Security-Policy", PAGE_POLICY));
    for (size_t i = 0; i < PDB_COUNT_OF(media_types); i++)
        if (pdb_str_ends_with(name, pdb_str_of(media_types[i].ending)))
            exchange->response.media_type = media_types[i].type;
    exchange->response.status = 200;
    return NULL;
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    bool exists = find_text(exchange->daemon->config, name_of(exchange)) != NULL;
    return exists ? pdb_routes_admit_get(exchange) : pdb_routes_not_found(exchange);
}

const struct pdb_route pdb_web_route = {.path = "/", .admit = admit, .answer = answer};
