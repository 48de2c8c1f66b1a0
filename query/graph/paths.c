/* Source file names as reports print them. */
#include "query/graph/node.h"

static bool skip_folder(struct pdb_str *path, struct pdb_str folder)
{
    struct pdb_str rest = *path;
    if (!pdb_str_skip(&rest, folder))
        return false;
    if (!pdb_str_ends_with(folder, PDB_STR("/")) && !pdb_str_skip(&rest, PDB_STR("/")))
        return false;
    *path = rest;
    return true;
}

/* Removes everything up to and including the first "/name/". */
static bool skip_through(struct pdb_str *path, struct pdb_str name)
{
    for (size_t i = 0; i < path->len; i++) {
        if (path->data[i] != '/')
            continue;
        struct pdb_str rest = pdb_str_slice(*path, i + 1, path->len);
        if (skip_folder(&rest, name)) {
            *path = rest;
            return true;
        }
    }
    return false;
}

static struct pdb_str trim(const struct pdb_node_options *options, struct pdb_str path)
{
    struct pdb_str entry;
    struct pdb_str roots = options->source_path.len ? options->source_path : options->source_names;
    while (!options->trim_path.len && pdb_str_split(&roots, ':', &entry))
        if (entry.len && skip_through(&path, pdb_str_base_name(entry)))
            return path;
    for (struct pdb_str prefixes = options->trim_path; pdb_str_split(&prefixes, ':', &entry);)
        if (skip_folder(&path, entry))
            return path;
    if (pdb_str_skip(&path, PDB_STR("/proc/self/cwd/")))
        pdb_str_skip(&path, PDB_STR("./"));
    return path;
}

/* Resolves "//", "." and ".." by the text alone. */
static struct pdb_error *clean(struct pdb_arena *arena, struct pdb_str path, struct pdb_str *out)
{
    char *text;
    PDB_TRY(PDB_NEW(arena, path.len + 1, &text));
    size_t root = path.data[0] == '/';
    size_t len = root;
    size_t floor = root; /* ".." removes nothing before this. */
    text[0] = root ? '/' : '.';
    for (struct pdb_str part; pdb_str_split(&path, '/', &part);) {
        bool goes_up = pdb_str_is(part, "..");
        if (goes_up && len > floor) {
            while (len > floor && text[--len] != '/')
                ;
        } else if (part.len && !pdb_str_is(part, ".") && !(goes_up && root)) {
            if (len > root)
                text[len++] = '/';
            memcpy(text + len, part.data, part.len);
            len += part.len;
            floor = goes_up ? len : floor;
        }
    }
    text[len] = '\0';
    *out = len ? (struct pdb_str){text, len} : PDB_STR(".");
    return NULL;
}

struct pdb_error *pdb_node_trim_path(struct pdb_arena *arena, const struct pdb_node_options *options,
                                     struct pdb_str path, struct pdb_str *out)
{
    *out = options->keep_whole_paths ? path : trim(options, path);
    return out->len ? clean(arena, *out, out) : NULL;
}
