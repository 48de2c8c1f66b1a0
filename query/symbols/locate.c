/* Finds the files of a module: stored ones first, then local ones. A wrong binary gives names that look right, which is
 * worse than none, so each file must show that it is the profile's build: by its build id, or else by its layout and
 * its call sites. */
#include <ctype.h>
#include <stdlib.h>

#include "query/symbols/at_hand.h"
#include "query/symbols/call_sites.h"
#include "query/symbols/module.h"

struct search {
    struct pdb_context *context;
    struct pdb_arena *arena;
    const struct pdb_profile *profile;
    pdb_id mapping;
    struct pdb_store *store; /* NULL without a database. */
    struct pdb_str name;
    struct pdb_str build_id; /* The mapping's, or else that of the first file that was accepted. */
    struct pdb_module *module;
};

static unsigned parts_found(const struct pdb_module *module)
{
    return (module->code ? PDB_BINARY_CODE : 0) | (module->debug ? PDB_BINARY_DEBUG : 0) |
           (module->symbols ? module->symbols->parts & PDB_BINARY_SYMBOLS : 0);
}

static void accept_file(struct search *search, struct pdb_elf *elf)
{
    struct pdb_module *module = search->module;
    unsigned news = elf->parts & ~parts_found(module);
    if (news & PDB_BINARY_CODE)
        module->code = elf;
    if (news & PDB_BINARY_DEBUG)
        module->debug = elf;
    if (news & PDB_BINARY_SYMBOLS || !module->symbols)
        module->symbols = elf;
    if (!search->build_id.len)
        search->build_id = elf->build_id;
}

/* perf pads short build ids with zeros. */
static bool is_same_build(struct pdb_str stated, struct pdb_str actual)
{
    if (!actual.len || !pdb_str_skip(&stated, actual))
        return false;
    while (pdb_str_skip(&stated, PDB_STR("00"))) {
    }
    return stated.len == 0;
}

static struct pdb_error *add_stored_build(struct search *search)
{
    pdb_binaries binaries = {0};
    if (search->store && search->build_id.len)
        PDB_TRY(pdb_binaries_of_build(search->store, search->arena, search->build_id, &binaries));
    for (size_t i = binaries.len; i-- > 0;) {
        struct pdb_elf *elf;
        if (!(binaries.items[i].parts & ~parts_found(search->module)))
            continue;
        PDB_TRY(pdb_elf_from_store(search->arena, search->store, &binaries.items[i], &elf));
        accept_file(search, elf);
    }
    return NULL;
}

/* The number of call sites that speak for a stored binary, plus one; 0 if it cannot be the profile's. */
static struct pdb_error *weigh_stored(struct search *search, const struct pdb_binary *binary, size_t *weight)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_elf *elf;
    struct pdb_call_sites sites;
    PDB_TRY(pdb_elf_from_store(&scratch, search->store, binary, &elf));
    PDB_TRY(pdb_call_sites_check(search->profile, search->mapping, elf, &sites));
    bool fits = pdb_elf_fits_mapping(elf, &search->module->mapping) && !pdb_call_sites_refute(sites);
    *weight = fits ? sites.fitting + 1 : 0;
    return NULL;
}

static bool are_one_build(const struct pdb_binary *a, const struct pdb_binary *b)
{
    return a->content == b->content || (a->build_id.len && pdb_str_equal(a->build_id, b->build_id));
}

/* A debug file has no code to check, so its build is judged by the file that has, if that is stored. */
static bool is_judged_by_other(const pdb_binaries *binaries, const struct pdb_binary *binary)
{
    for (size_t i = 0; i < binaries->len && !(binary->parts & PDB_BINARY_CODE); i++)
        if (binaries->items[i].parts & PDB_BINARY_CODE && are_one_build(&binaries->items[i], binary))
            return true;
    return false;
}

static struct pdb_error *add_stored_namesake(struct search *search)
{
    pdb_binaries binaries = {0};
    PDB_TRY(pdb_binaries_named(search->store, search->arena, search->name, &binaries));
    const struct pdb_binary *best = NULL;
    size_t best_weight = 0;
    bool is_tied = false;
    for (size_t i = 0; i < binaries.len; i++) {
        size_t weight = 0;
        if (!is_judged_by_other(&binaries, &binaries.items[i]))
            PDB_TRY(weigh_stored(search, &binaries.items[i], &weight));
        if (weight > best_weight) {
            best = &binaries.items[i];
            best_weight = weight;
            is_tied = false;
        } else if (best && weight == best_weight && !are_one_build(best, &binaries.items[i])) {
            is_tied = true;
        }
    }
    if (is_tied)
        search->module->problem = PDB_STR("the profile has no build id, and several stored binaries fit it equally; "
                                          "remove the wrong ones with `profdb binaries rm`");
    else if (!best && binaries.len)
        search->module->problem = PDB_STR("the stored binary of that name is another build: its code does not fit "
                                          "the profile's addresses");
    if (!best || is_tied)
        return NULL;
    struct pdb_elf *elf;
    PDB_TRY(pdb_elf_from_store(search->arena, search->store, best, &elf));
    accept_file(search, elf);
    return NULL;
}

/* Leaves *out NULL for a file that is missing or of no use. */
static struct pdb_error *open_local(struct search *search, struct pdb_str path, struct pdb_elf **out)
{
    *out = NULL;
    if (memchr(path.data, 0, path.len))
        return NULL;
    struct pdb_elf *elf;
    struct pdb_error *err = pdb_elf_open(search->arena, path.data, &elf);
    if (pdb_error_code(err) == PDB_NO_MEMORY)
        return err;
    if (!err)
        *out = elf;
    pdb_error_free(err);
    return NULL;
}

static void note_doubt(const struct search *search, struct pdb_str path)
{
    pdb_note(search->context,
             "%s may be another build: the profile has no build id, and its calls are not where this file has them",
             path.data);
}

static struct pdb_error *judge_local(struct search *search, struct pdb_str path, struct pdb_elf *elf)
{
    struct pdb_str *problem = &search->module->problem;
    if (search->build_id.len && !is_same_build(search->build_id, elf->build_id))
        return pdb_str_format(search->arena, problem, "%s has another build id (%.*s) than the profile's (%.*s)",
                              path.data, PDB_STR_ARG(elf->build_id.len ? elf->build_id : PDB_STR("none")),
                              PDB_STR_ARG(search->build_id));
    struct pdb_call_sites sites = {0};
    if (!search->build_id.len)
        PDB_TRY(pdb_call_sites_check(search->profile, search->mapping, elf, &sites));
    if (pdb_call_sites_are_bare(sites) && pdb_call_sites_refute(sites))
        return pdb_str_format(search->arena, problem,
                              "%s is another build: its code does not fit the profile's addresses", path.data);
    if (!pdb_call_sites_are_bare(sites) && 2 * sites.fitting < sites.checked)
        note_doubt(search, path);
    accept_file(search, elf);
    return NULL;
}

static struct pdb_error *try_local(struct search *search, struct pdb_str path)
{
    const struct pdb_module *module = search->module;
    struct pdb_elf *elf = NULL;
    if (!module->code || !module->debug)
        PDB_TRY(open_local(search, path, &elf));
    return elf ? judge_local(search, path, elf) : NULL;
}

/* Expands a pattern in which F is the folder, P the mapping's path, D that path's folder, N its name, L the name of its
 * debug file, I the build id, and J the same with a slash after two digits. Gives nothing if one of them is unknown. */
static struct pdb_error *expand(struct search *search, const char *pattern, struct pdb_str folder, struct pdb_str *out)
{
    struct pdb_str file = search->module->mapping.file, id = search->build_id;
    struct pdb_str link = search->module->code ? search->module->code->debug_link : (struct pdb_str){0};
    size_t slash = pdb_str_find_last(file, '/');
    struct pdb_str home = slash == PDB_NOWHERE ? PDB_STR(".") : pdb_str_slice(file, 0, slash + 1);
    const char letters[] = "FPDNLIJ";
    const struct pdb_str values[] = {folder, file, home, search->name, link, id, pdb_str_slice(id, 2, id.len)};

    struct pdb_out path = {.arena = search->arena};
    bool is_known = true;
    for (; *pattern; pattern++) {
        const char *letter = strchr(letters, *pattern);
        if (*pattern == 'J')
            pdb_out_printf(&path, "%.*s/", PDB_STR_ARG(pdb_str_slice(id, 0, 2)));
        struct pdb_str part = letter ? values[letter - letters] : (struct pdb_str){pattern, 1};
        pdb_out_str(&path, part);
        is_known &= part.len > 0;
    }
    PDB_TRY(pdb_out_take(&path, out));
    out->len = is_known ? out->len : 0;
    return NULL;
}

static struct pdb_error *try_patterns(struct search *search, const char *const *patterns, struct pdb_str folder)
{
    for (; *patterns; patterns++) {
        struct pdb_str path;
        PDB_TRY(expand(search, *patterns, folder, &path));
        if (path.len)
            PDB_TRY(try_local(search, path));
    }
    return NULL;
}

static struct pdb_error *binary_path(struct search *search, struct pdb_str *out)
{
    *out = pdb_symbolize_options(search->context)->binary_path;
    if (!out->len)
        *out = pdb_str_of(getenv("PPROF_BINARY_PATH"));
    const char *home = getenv("HOME");
    return !out->len && home ? pdb_str_format(search->arena, out, "%s/pprof/binaries", home) : NULL;
}

static struct pdb_error *add_local_files(struct search *search)
{
    static const char *const in_folder[] = {"F/I/N", "F/J.debug", "F/N", "F/P", "F/P.debug", NULL};
    static const char *const in_place[] = {"P", NULL};
    struct pdb_str folders, folder;
    PDB_TRY(binary_path(search, &folders));
    while (!search->module->code && pdb_str_split(&folders, ':', &folder))
        PDB_TRY(try_patterns(search, in_folder, folder));
    return search->module->code ? NULL : try_patterns(search, in_place, folder);
}

static struct pdb_error *add_local_debug_file(struct search *search)
{
    static const char *const places[] = {"F/.build-id/J.debug", "D/L", "D/.debug/L", "F/D/L", NULL};
    return try_patterns(search, places, PDB_STR("/usr/lib/debug"));
}

/* The user vouches for a binary that they name, unless its build id says otherwise. */
static struct pdb_error *add_named_binary(struct search *search, struct pdb_str path)
{
    struct pdb_elf *elf;
    PDB_TRY(pdb_elf_open(search->arena, path.data, &elf));
    search->module->mapping.file = path;
    if (search->build_id.len)
        return judge_local(search, path, elf);
    struct pdb_call_sites sites;
    PDB_TRY(pdb_call_sites_check(search->profile, search->mapping, elf, &sites));
    if (pdb_call_sites_refute(sites))
        note_doubt(search, path);
    accept_file(search, elf);
    return NULL;
}

static struct pdb_error *open_debug_info(struct search *search)
{
    struct pdb_elf *debug = search->module->debug, *shared = NULL;
    pdb_binaries binaries = {0};
    if (search->store && debug->shared_id.len)
        PDB_TRY(pdb_binaries_of_build(search->store, search->arena, debug->shared_id, &binaries));
    if (binaries.len)
        PDB_TRY(pdb_elf_from_store(search->arena, search->store, &binaries.items[0], &shared));
    return pdb_debug_info_open(debug, shared, &search->module->debug_info);
}

/* Anything but hex, such as the id that Go's linker makes up, cannot be compared with an ELF note. */
static struct pdb_error *stated_build_id(struct pdb_arena *arena, struct pdb_str stated, struct pdb_str *out)
{
    char *id;
    PDB_TRY(PDB_COPY(arena, stated.data, stated.len, &id));
    *out = (struct pdb_str){id, stated.len};
    for (size_t i = 0; i < stated.len; i++) {
        id[i] = (char)tolower((unsigned char)id[i]);
        if (!isxdigit((unsigned char)id[i]))
            out->len = 0;
    }
    return NULL;
}

struct pdb_error *pdb_module_open(struct pdb_context *context, struct pdb_arena *arena,
                                  const struct pdb_profile *profile, pdb_id mapping, struct pdb_module *out)
{
    *out = (struct pdb_module){.mapping = profile->catalog.mappings.items[mapping]};
    struct search search = {context, arena, profile, mapping, .name = pdb_module_name(&out->mapping), .module = out};
    struct pdb_str named = pdb_symbolize_options(context)->binary;
    bool is_named = mapping == 1 && named.len && context->may_read_disk;
    if (!is_named && !pdb_module_is_file(&out->mapping))
        return NULL;
    PDB_TRY(stated_build_id(arena, out->mapping.build_id, &search.build_id));
    PDB_TRY(pdb_store_at_hand(context, &search.store));

    if (is_named)
        PDB_TRY(add_named_binary(&search, named));
    else if (search.store && !search.build_id.len)
        PDB_TRY(add_stored_namesake(&search));
    PDB_TRY(add_stored_build(&search));
    if (context->may_read_disk && !is_named) {
        PDB_TRY(add_local_files(&search));
        PDB_TRY(add_stored_build(&search));
    }
    if (context->may_read_disk && out->code && !out->debug)
        PDB_TRY(add_local_debug_file(&search));
    if (out->code)
        out->problem = (struct pdb_str){0};
    return out->debug ? open_debug_info(&search) : NULL;
}
