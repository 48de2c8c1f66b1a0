#include "store/location.h"

bool pdb_location_is_cluster(const char *location)
{
    struct pdb_str text = pdb_str_of(location);
    return pdb_str_starts_with(text, PDB_STR("postgresql://")) || pdb_str_starts_with(text, PDB_STR("postgres://"));
}

/* A password may hold any of the URL's separators if someone forgot to escape them, and may also be a parameter. So
 * when in doubt, this shows less. */
struct pdb_error *pdb_location_name(struct pdb_arena *arena, const char *location, struct pdb_str *out)
{
    if (!pdb_location_is_cluster(location))
        return pdb_str_copy(arena, pdb_str_of(location), out);
    const char *user = strstr(location, "://") + strlen("://");
    const char *end = user + strcspn(user, "?");
    const char *last_at = strrchr(user, '@');
    size_t user_len = strcspn(user, ":@?");
    if (!last_at)
        return pdb_str_format(arena, out, "%.*s", (int)(end - location), location);
    if (last_at < end)
        return pdb_str_format(arena, out, "%.*s%.*s", (int)(user + user_len - location), location, (int)(end - last_at),
                              last_at);
    return pdb_str_format(arena, out, "%.*s...", (int)(user + user_len - location), location);
}

struct pdb_error *pdb_location_error(struct pdb_error *err, const char *location)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_str name;
    if (!err)
        return NULL;
    PDB_SCOPED(pdb_error_release) struct pdb_error *unnamed = pdb_location_name(&scratch, location, &name);
    return unnamed ? err : pdb_error_prefix(err, "%s", name.data);
}

static bool looks_like_connection(const char *path)
{
    return strstr(path, "://") || strstr(path, "password=");
}

/* libpq ends the password at the first @, unless a / comes before. */
static bool has_stray_at(const char *url)
{
    const char *rest = strstr(url, "://") + strlen("://");
    size_t user_len = strcspn(rest, "@/?");
    if (rest[user_len] == '@')
        rest += user_len + 1;
    const char *path = rest + strcspn(rest, "/");
    return memchr(rest, '@', (size_t)(path - rest) + strcspn(path, "?"));
}

/* It would be taken for a part of a name, and names are shown. */
static bool has_stray_password(const char *url)
{
    const char *rest = strstr(url, "://") + strlen("://");
    rest += strcspn(rest, "@/?");
    const char *password = strstr(rest, "password=");
    return password && password < rest + strcspn(rest, "?");
}

struct pdb_error *pdb_location_check(const char *location)
{
    if (!pdb_location_is_cluster(location))
        return looks_like_connection(location)
                   ? pdb_error_new(PDB_USAGE, "a database is a file, or a URL that starts with postgresql://")
                   : NULL;
    if (has_stray_at(location))
        return pdb_error_new(PDB_USAGE, "the database's URL is ambiguous; in a user, password or parameter, write "
                                        "%%40 for @, %%2F for / and %%3F for ?");
    if (has_stray_password(location))
        return pdb_error_new(PDB_USAGE, "the database's URL is malformed; its parameters follow a ?");
    return NULL;
}
