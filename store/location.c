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
