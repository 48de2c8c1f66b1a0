/* Finds the inputs at or below a path. Both the file system and the uploads first give a flat, sorted list of files,
 * in which the members of each folder format are then replaced by their folder. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/interner.h"
#include "store/ingest/format.h"

struct walk {
    struct pdb_arena *arena;
    pdb_found_list *files;
    size_t root_length; /* With its closing slash. */
    /* Folders still to list. Links come last, so that a folder that can be reached twice keeps its real name. */
    pdb_strs folders, links;
    struct pdb_str_interner visited;
};

static struct pdb_error *add_file(struct walk *walk, struct pdb_str path, bool is_special)
{
    struct pdb_str below = pdb_str_slice(path, walk->root_length, path.len);
    return PDB_VEC_PUSH(walk->arena, walk->files,
                        (struct pdb_found){.path = path, .below = below, .is_special = is_special});
}

static struct pdb_error *add_entry(struct walk *walk, struct pdb_str folder, const struct dirent *entry)
{
    struct pdb_str path;
    PDB_TRY(pdb_str_join_path(walk->arena, folder, pdb_str_of(entry->d_name), &path));
    if (entry->d_type == DT_REG)
        return add_file(walk, path, false);

    struct stat status;
    if (stat(path.data, &status) != 0) /* For any other cause than a broken link, opening it will tell the user. */
        return add_file(walk, path, errno == ENOENT || errno == ELOOP);
    if (!S_ISDIR(status.st_mode))
        return add_file(walk, path, !S_ISREG(status.st_mode));
    return PDB_VEC_PUSH(walk->arena, entry->d_type == DT_LNK ? &walk->links : &walk->folders, path);
}

static void close_listing(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

static struct pdb_error *list_folder(struct walk *walk, struct pdb_str folder)
{
    PDB_SCOPED(close_listing) DIR *listing = opendir(folder.data);
    struct stat status;
    if (!listing && errno == ENOMEM)
        return pdb_error_no_memory();
    if (!listing || fstat(dirfd(listing), &status) != 0)
        return add_file(walk, folder, false); /* It fails when it is opened, and the rest is still read. */

    const uint64_t identity[] = {status.st_dev, status.st_ino};
    size_t known = walk->visited.keys.len;
    pdb_id id;
    PDB_TRY(
        pdb_intern_str(walk->arena, &walk->visited, (struct pdb_str){(const char *)identity, sizeof identity}, &id));
    if (id < known)
        return add_file(walk, folder, true);

    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno ? pdb_error_system(errno, "%s", folder.data) : NULL;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            PDB_TRY(add_entry(walk, folder, entry));
    }
}

static struct pdb_error *list_disk(struct pdb_arena *arena, struct pdb_str root, pdb_found_list *files)
{
    struct walk walk = {.arena = arena, .files = files};
    walk.root_length = root.len + !pdb_str_ends_with(root, PDB_STR("/"));
    PDB_TRY(list_folder(&walk, root));
    while (walk.folders.len || walk.links.len) {
        if (!walk.folders.len) {
            pdb_strs_sort_unique(&walk.links);
            pdb_strs links = walk.links;
            walk.links = walk.folders;
            walk.folders = links;
        }
        PDB_TRY(list_folder(&walk, walk.folders.items[--walk.folders.len]));
    }
    return NULL;
}

static struct pdb_error *list_uploads(struct pdb_arena *arena, const pdb_files *uploads, struct pdb_str root,
                                      pdb_found_list *files)
{
    bool wants_all = root.len == 0;
    while (pdb_str_ends_with(root, PDB_STR("/")))
        root.len--;
    for (size_t i = 0; uploads && i < uploads->len; i++) {
        const struct pdb_file *upload = &uploads->items[i];
        struct pdb_str below = upload->name;
        if (!wants_all && !(pdb_str_skip(&below, root) && pdb_str_skip(&below, PDB_STR("/"))))
            continue;
        while (pdb_str_skip(&below, PDB_STR("/")) || pdb_str_skip(&below, PDB_STR("./")))
            continue;
        PDB_TRY(PDB_VEC_PUSH(arena, files, (struct pdb_found){.path = upload->name, .below = below, .upload = upload}));
    }
    return NULL;
}

static int compare_below(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_str_compare(((const struct pdb_found *)a)->below, ((const struct pdb_found *)b)->below);
}

struct pdb_error *pdb_input_find_members(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str folder,
                                         pdb_found_list *found)
{
    size_t first = found->len;
    PDB_TRY(list_uploads(arena, origin.uploads, folder, found));
    if (found->len == first && origin.may_read_disk && folder.len) {
        PDB_TRY(pdb_str_copy(arena, folder, &folder));
        PDB_TRY(list_disk(arena, folder, found));
    }
    if (found->len == first)
        return NULL;
    PDB_SORT(found->items + first, found->len - first, compare_below, NULL);
    return NULL;
}

static bool is_marker(struct pdb_str name)
{
    for (const struct pdb_format *const *format = pdb_formats; *format; format++)
        for (const char *const *marker = (*format)->marker_files; marker && *marker; marker++)
            if (pdb_str_is(name, *marker))
                return true;
    return false;
}

/* The length of the shortest prefix of `below`, empty or ending in a slash, that is in the set; or PDB_NOWHERE. */
static size_t outermost_folder(const struct pdb_str_interner *folders, struct pdb_str below)
{
    for (size_t length = 0; folders->keys.len && length < below.len; length++)
        if ((length == 0 || below.data[length - 1] == '/') &&
            pdb_find_str(folders, pdb_str_slice(below, 0, length)) != PDB_NO_ID)
            return length;
    return PDB_NOWHERE;
}

static struct pdb_error *add_folder(struct pdb_arena *arena, const struct pdb_found *member, size_t length,
                                    struct pdb_str root, pdb_found_list *found)
{
    struct pdb_found folder = {.is_folder = true, .is_named = length == 0};
    struct pdb_str path = root;
    if (length) {
        folder.below = pdb_str_slice(member->below, 0, length - 1);
        path = pdb_str_slice(member->path, 0, member->path.len - member->below.len + folder.below.len);
    }
    PDB_TRY(pdb_str_copy(arena, path, &folder.path));
    return PDB_VEC_PUSH(arena, found, folder);
}

static struct pdb_error *group_folders(struct pdb_arena *arena, const pdb_found_list *files, struct pdb_str root,
                                       pdb_found_list *found)
{
    struct pdb_str_interner folders = {0};
    for (size_t i = 0; i < files->len; i++) {
        struct pdb_str below = files->items[i].below, name = pdb_str_base_name(below);
        pdb_id id;
        if (is_marker(name))
            PDB_TRY(pdb_intern_str(arena, &folders, pdb_str_slice(below, 0, below.len - name.len), &id));
    }
    for (size_t i = 0; i < files->len; i++) {
        const struct pdb_found *file = &files->items[i];
        size_t length = outermost_folder(&folders, file->below);
        if (length == PDB_NOWHERE)
            PDB_TRY(PDB_VEC_PUSH(arena, found, *file));
        else if (i == 0 || !pdb_str_starts_with(file[-1].below, pdb_str_slice(file->below, 0, length)))
            PDB_TRY(add_folder(arena, file, length, root, found));
    }
    return NULL;
}

/* Closing any descriptor of a file drops all of the process's locks on it, so reading our own database or its shared
 * memory, were they in the folder, would take SQLite's locks away. `files` is sorted. */
static void spare_databases(pdb_found_list *files)
{
    for (size_t i = 0; i < files->len; i++) {
        struct pdb_str database = files->items[i].below;
        if (files->items[i].upload || !pdb_str_ends_with(database, PDB_STR("-shm")))
            continue;
        database.len -= strlen("-shm");
        files->items[i].is_special = true;
        for (size_t j = i; j-- > 0 && pdb_str_starts_with(files->items[j].below, database);)
            files->items[j].is_special |= files->items[j].below.len == database.len;
    }
}

static const struct pdb_file *find_upload(const pdb_files *uploads, struct pdb_str path)
{
    for (size_t i = 0; uploads && i < uploads->len; i++)
        if (pdb_str_equal(uploads->items[i].name, path))
            return &uploads->items[i];
    return NULL;
}

struct pdb_error *pdb_input_find(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                 pdb_found_list *found)
{
    PDB_TRY(pdb_str_copy(arena, path, &path));
    const struct pdb_found itself = {.path = path, .is_named = true, .upload = find_upload(origin.uploads, path)};
    if (itself.upload)
        return PDB_VEC_PUSH(arena, found, itself);

    pdb_found_list files = {0};
    PDB_TRY(pdb_input_find_members(arena, (struct pdb_origin){.uploads = origin.uploads}, path, &files));
    if (!files.len && !origin.may_read_disk)
        return pdb_error_new(PDB_NOT_FOUND, "%s: no such upload; a request cannot name the daemon's files", path.data);
    if (!files.len) {
        struct stat status = {0};
        if (!pdb_str_is(path, "-") && stat(path.data, &status) != 0)
            return pdb_error_system(errno, "%s", path.data);
        if (!S_ISDIR(status.st_mode))
            return PDB_VEC_PUSH(arena, found, itself);
        PDB_TRY(pdb_input_find_members(arena, (struct pdb_origin){.may_read_disk = true}, path, &files));
    }
    if (path.len == 0 && files.len == 1)
        files.items[0].is_named = true;
    spare_databases(&files);
    PDB_TRY(PDB_VEC_RESERVE(arena, found, files.len));
    PDB_TRY(group_folders(arena, &files, path, found));
    pdb_arena_discard(arena, files.items, files.cap * sizeof *files.items);
    return NULL;
}
