/* First come pprof's rules. Then each suffix of the name is tried under each root, the longest first. Only if that
 * gives no more than a base name are the roots searched in depth. */
#include "query/listing/disk.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "query/listing/folder.h"
#include "query/listing/path_fit.h"

enum { EXACT_FIT = UINT_MAX >> 1 };

struct root {
    struct pdb_str folder; /* Followed by a NUL. */
    bool is_module_cache;
    bool may_search; /* It was named as a source tree, which the working directory need not be. */
    bool is_listed;
    pdb_strs files;
};

struct pdb_source_disk {
    struct pdb_arena *arena;
    bool is_confined;
    struct pdb_node_options options;
    PDB_VEC(struct root) roots;
};

struct search {
    struct pdb_source_disk *disk;
    struct pdb_source_choice choice;
    struct pdb_path_parts name;
    struct pdb_str refusal; /* Why the first file that exists could not be read. */
};

static struct pdb_error *add_root(struct pdb_source_disk *disk, struct root root)
{
    PDB_TRY(pdb_str_copy(disk->arena, root.folder, &root.folder));
    return root.folder.len ? PDB_VEC_PUSH(disk->arena, &disk->roots, root) : NULL;
}

static struct pdb_error *add_module_cache(struct pdb_source_disk *disk)
{
    struct pdb_str cache = pdb_str_of(getenv("GOMODCACHE")), workspaces = pdb_str_of(getenv("GOPATH")), first;
    const char *home = getenv("HOME");
    if (!cache.len && pdb_str_split(&workspaces, ':', &first))
        PDB_TRY(pdb_str_format(disk->arena, &cache, "%.*s/pkg/mod", PDB_STR_ARG(first)));
    if (!cache.len && home)
        PDB_TRY(pdb_str_format(disk->arena, &cache, "%s/go/pkg/mod", home));
    return add_root(disk, (struct root){.folder = cache, .is_module_cache = true});
}

struct pdb_error *pdb_source_disk_local(struct pdb_arena *arena, const struct pdb_node_options *options,
                                        struct pdb_source_disk **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    struct pdb_source_disk *disk = *out;
    *disk = (struct pdb_source_disk){.arena = arena, .options = *options};
    char here[PATH_MAX];
    if (!options->source_path.len)
        PDB_TRY(pdb_str_copy(arena, pdb_str_of(getcwd(here, sizeof here) ? here : "."), &disk->options.source_path));
    for (struct pdb_str rest = disk->options.source_path, folder; pdb_str_split(&rest, ':', &folder);)
        PDB_TRY(add_root(disk, (struct root){.folder = folder, .may_search = options->source_path.len > 0}));
    return add_module_cache(disk);
}

struct pdb_error *pdb_source_disk_confined(struct pdb_arena *arena, const pdb_strs *roots, struct pdb_source_disk **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    **out = (struct pdb_source_disk){.arena = arena, .is_confined = true};
    for (size_t i = 0; i < roots->len; i++)
        PDB_TRY(add_root(*out, (struct root){.folder = roots->items[i], .may_search = true}));
    return NULL;
}

/* `path` is followed by a NUL. */
static struct pdb_error *try_file(struct search *search, struct pdb_str path, unsigned fit)
{
    struct pdb_arena *arena = search->disk->arena;
    bool is_worth_reading;
    PDB_TRY(pdb_choice_consider(&search->choice, path, fit, &is_worth_reading));
    if (!is_worth_reading || access(path.data, F_OK) != 0)
        return NULL;
    struct pdb_str bytes;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_source_read(arena, path.data, &bytes);
    if (!err)
        return pdb_choice_offer(&search->choice, path, fit, bytes);
    return search->refusal.len ? NULL : pdb_str_copy(arena, pdb_str_of(pdb_error_message(err)), &search->refusal);
}

static struct pdb_error *try_below(struct search *search, struct pdb_str folder, struct pdb_str below, unsigned fit)
{
    struct pdb_str path;
    PDB_TRY(pdb_str_join_path(search->disk->arena, folder, below, &path));
    if (search->disk->is_confined && !pdb_folder_holds(folder.data, path.data))
        return NULL;
    return try_file(search, path, fit);
}

static struct pdb_str parent_of(struct pdb_str folder)
{
    size_t slash = pdb_str_find_last(folder, '/');
    return slash == PDB_NOWHERE ? PDB_STR(".") : pdb_str_slice(folder, 0, PDB_MAX(slash, 1));
}

static struct pdb_error *try_as_pprof_does(struct search *search, struct pdb_str trimmed)
{
    if (pdb_str_starts_with(trimmed, PDB_STR("/")))
        return try_file(search, trimmed, EXACT_FIT);
    for (size_t i = 0; i < search->disk->roots.len; i++) {
        const struct root *root = &search->disk->roots.items[i];
        struct pdb_str folder = root->folder, tried = {0};
        while (!root->is_module_cache && search->choice.fit == PDB_NO_FIT && !pdb_str_equal(folder, tried)) {
            PDB_TRY(try_below(search, folder, trimmed, EXACT_FIT));
            tried = folder;
            folder = parent_of(folder);
        }
    }
    return NULL;
}

static struct pdb_error *try_suffix(struct search *search, const struct root *root, size_t first)
{
    bool has_version = pdb_path_has_version(&search->name, first);
    size_t parts = search->name.len - first;
    for (enum pdb_path_spelling spelling = 0; spelling < PDB_SPELLING_COUNT; spelling++) {
        bool applies = spelling == PDB_SPELL_VENDOR
                           ? !root->is_module_cache && parts > 1
                           : has_version || (spelling == PDB_SPELL_PLAIN && !root->is_module_cache);
        if (!applies)
            continue;
        struct pdb_out text = {.arena = search->disk->arena};
        struct pdb_str below;
        pdb_path_spell(&text, &search->name, first, spelling);
        PDB_TRY(pdb_out_take(&text, &below));
        PDB_TRY(try_below(search, root->folder, below, 2 * (unsigned)parts + (spelling != PDB_SPELL_VENDOR)));
    }
    return NULL;
}

/* A root that cannot be read has no files. */
static struct pdb_error *search_in_depth(struct search *search, struct root *root)
{
    if (!root->is_listed)
        pdb_error_free(pdb_folder_list(search->disk->arena, root->folder.data, &root->files));
    root->is_listed = true;
    struct pdb_str base = search->name.items[search->name.len - 1];
    for (size_t i = 0; i < root->files.len; i++) {
        struct pdb_str file = root->files.items[i];
        if (pdb_str_equal(pdb_str_base_name(file), base))
            PDB_TRY(try_below(search, root->folder, file, pdb_path_fit(&search->name, file)));
    }
    return NULL;
}

static struct pdb_error *try_suffixes(struct search *search)
{
    struct pdb_source_disk *disk = search->disk;
    for (size_t first = 0; first < search->name.len && search->choice.fit == PDB_NO_FIT; first++)
        for (size_t i = 0; i < disk->roots.len; i++)
            PDB_TRY(try_suffix(search, &disk->roots.items[i], first));
    bool is_weak = search->name.len > 0 && search->choice.fit <= PDB_FIT_NAME;
    for (size_t i = 0; is_weak && i < disk->roots.len; i++)
        if (disk->roots.items[i].may_search)
            PDB_TRY(search_in_depth(search, &disk->roots.items[i]));
    return NULL;
}

static struct pdb_error *describe_failure(const struct search *search, struct pdb_str name, struct pdb_str *out)
{
    const struct pdb_source_disk *disk = search->disk;
    *out = search->refusal;
    if (out->len)
        return NULL;
    if (disk->is_confined)
        return pdb_str_format(disk->arena, out, "could not find file %.*s in the daemon's stored sources or roots",
                              PDB_STR_ARG(name));
    if (pdb_str_starts_with(name, PDB_STR("/")))
        return pdb_str_format(disk->arena, out, "open %.*s: no such file or directory", PDB_STR_ARG(name));
    return pdb_str_format(disk->arena, out, "could not find file %.*s on path %.*s", PDB_STR_ARG(name),
                          PDB_STR_ARG(disk->options.source_path));
}

/** A misspelt folder is the likeliest reason why nothing was found. */
static struct pdb_error *remark_on_absent_root(const struct pdb_source_disk *disk, struct pdb_str *out)
{
    for (const struct root *root = disk->roots.items; root < disk->roots.items + disk->roots.len; root++)
        if (root->may_search && access(root->folder.data, F_OK) != 0)
            return pdb_str_format(disk->arena, out, "--source-path: there is no folder %s", root->folder.data);
    return NULL;
}

struct pdb_error *pdb_source_disk_find(struct pdb_source_disk *disk, struct pdb_wanted_source wanted,
                                       struct pdb_found_source *out)
{
    struct search search = {.disk = disk, .choice = {.arena = disk->arena, .wanted = wanted}};
    struct pdb_str trimmed;
    PDB_TRY(pdb_node_trim_path(disk->arena, &disk->options, wanted.name, &trimmed));
    PDB_TRY(pdb_str_copy(disk->arena, trimmed, &trimmed));
    pdb_path_split(wanted.name, &search.name);

    bool can_exist = trimmed.len > 0 && trimmed.len < PATH_MAX && !memchr(wanted.name.data, 0, wanted.name.len);
    if (can_exist && !disk->is_confined)
        PDB_TRY(try_as_pprof_does(&search, trimmed));
    if (can_exist)
        PDB_TRY(try_suffixes(&search));

    *out = (struct pdb_found_source){.bytes = search.choice.bytes};
    PDB_TRY(pdb_choice_remark(&search.choice, &out->remark));
    if (search.choice.fit != PDB_NO_FIT)
        return NULL;
    if (!disk->is_confined)
        PDB_TRY(remark_on_absent_root(disk, &out->remark));
    return describe_failure(&search, trimmed, &out->problem);
}
