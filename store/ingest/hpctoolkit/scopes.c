/* The scopes of a run, and the source files that they name. */
#include "store/ingest/hpctoolkit/run.h"

/** The database calls the copy of /home/a.c "./src/home/a.c" or "src/home/a.c". */
static struct pdb_str original_path(struct pdb_str name)
{
    struct pdb_str path = name;
    pdb_str_skip(&path, PDB_STR("./"));
    if (!pdb_str_starts_with(path, PDB_STR("src/")))
        return name;
    path = pdb_str_slice(path, strlen("src"), path.len);
    while (pdb_str_starts_with(path, PDB_STR("//")) || pdb_str_starts_with(path, PDB_STR("/./")))
        path = pdb_str_slice(path, path.data[1] == '.' ? 2 : 1, path.len);
    return path;
}

/** The function of a loop or a line is that of its frame, in its own file. Name filters then treat the two alike. */
static struct pdb_function function_within(const struct pdb_catalog *catalog, const struct pdb_location *frame,
                                           struct pdb_str file)
{
    struct pdb_function function = catalog->functions.items[frame->line_count ? frame->lines[0].function : 0];
    if (!pdb_str_equal(function.file, file))
        function = (struct pdb_function){.name = function.name, .file = file};
    return function;
}

/** Adds a scope that has no twin among its siblings yet, or else counts one more. *copies is the number before it. */
static struct pdb_error *add_or_count(struct pdb_hpc_run *run, pdb_id parent, pdb_id location, pdb_id *out,
                                      pdb_id *copies)
{
    struct pdb_catalog *catalog = &run->profile->catalog;
    enum pdb_location_kind kind = catalog->locations.items[location].kind;
    PDB_TRY(pdb_catalog_scope(catalog, parent, location, out));
    PDB_TRY(PDB_VEC_RESIZE(run->scratch, &run->scopes, catalog->scopes.len));
    run->scopes.items[*out].frame = kind == PDB_FRAME || kind == PDB_ENTRY ? location : run->scopes.items[parent].frame;
    *copies = run->scopes.items[*out].copies++;
    return NULL;
}

/** Adds a loop, a line or a block, whose offset keeps it apart from the siblings at the same place. */
static struct pdb_error *add_copy(struct pdb_hpc_run *run, pdb_id parent, struct pdb_location location, pdb_id *out)
{
    pdb_id id, copies;
    location.offset = 0;
    PDB_TRY(pdb_catalog_location(&run->profile->catalog, &location, &id));
    PDB_TRY(add_or_count(run, parent, id, out, &copies));
    if (!copies)
        return NULL;
    location.offset = copies;
    PDB_TRY(pdb_catalog_location(&run->profile->catalog, &location, &id));
    return add_or_count(run, parent, id, out, &copies);
}

static struct pdb_error *add_within_frame(struct pdb_hpc_run *run, pdb_id parent, const struct pdb_hpc_scope *scope,
                                          pdb_id *out)
{
    struct pdb_catalog *catalog = &run->profile->catalog;
    const struct pdb_location *frame = &catalog->locations.items[run->scopes.items[parent].frame];
    struct pdb_function function = {.name = scope->name, .file = original_path(scope->file)};
    if (scope->kind != PDB_BLOCK)
        function = function_within(catalog, frame, function.file);
    PDB_TRY(pdb_allowance_spend(&run->reading->allowance, function.name.len + function.file.len));
    struct pdb_line line = {.line = scope->line};
    struct pdb_location location = {.mapping = frame->mapping,
                                    .kind = scope->kind,
                                    .lines = &line,
                                    .line_count = 1,
                                    .is_inlined = scope->is_inlined,
                                    .last_line = scope->last_line};
    PDB_TRY(pdb_catalog_function(catalog, &function, &line.function));
    return add_copy(run, parent, location, out);
}

/** One more call from the line that `caller` is, or from an unknown line if it is no line. */
static struct pdb_error *add_call(struct pdb_hpc_run *run, pdb_id caller, pdb_id *out)
{
    const struct pdb_catalog *catalog = &run->profile->catalog;
    struct pdb_scope scope = catalog->scopes.items[caller];
    if (catalog->locations.items[scope.location].kind == PDB_LINE)
        return add_copy(run, scope.parent, catalog->locations.items[scope.location], out);
    return add_within_frame(run, caller, &(struct pdb_hpc_scope){.kind = PDB_LINE}, out);
}

static struct pdb_error *add_frame(struct pdb_hpc_run *run, pdb_id parent, const struct pdb_hpc_scope *scope,
                                   pdb_id *out)
{
    struct pdb_catalog *catalog = &run->profile->catalog;
    struct pdb_mapping module = {.file = scope->module,
                                 .flags = PDB_HAS_FUNCTIONS | PDB_HAS_FILENAMES | PDB_HAS_LINE_NUMBERS |
                                          PDB_HAS_INLINE_FRAMES};
    struct pdb_function function = {.name = scope->name, .file = original_path(scope->file), .start_line = scope->line};
    struct pdb_line line = {0};
    struct pdb_location location = {.kind = scope->kind,
                                    .offset = scope->offset,
                                    .lines = &line,
                                    .line_count = 1,
                                    .is_inlined = scope->is_inlined,
                                    .last_line = scope->last_line};
    pdb_id id, copies;
    PDB_TRY(pdb_allowance_spend(&run->reading->allowance, module.file.len + function.name.len + function.file.len));
    if (module.file.len)
        PDB_TRY(pdb_catalog_mapping(catalog, &module, &location.mapping));
    PDB_TRY(pdb_catalog_function(catalog, &function, &line.function));
    PDB_TRY(pdb_catalog_location(catalog, &location, &id));
    PDB_TRY(add_or_count(run, parent, id, out, &copies));
    if (!copies || scope->kind == PDB_ENTRY)
        return NULL;
    /* A frame's offset is its address, so a second frame of one procedure is told apart by a call of its own. */
    PDB_TRY(add_call(run, parent, &parent));
    return add_or_count(run, parent, id, out, &copies);
}

struct pdb_error *pdb_hpc_add_scope(struct pdb_hpc_run *run, pdb_id parent, const struct pdb_hpc_scope *scope,
                                    pdb_id *out)
{
    PDB_TRY(PDB_VEC_RESIZE(run->scratch, &run->scopes, run->profile->catalog.scopes.len));
    bool is_frame = scope->kind == PDB_FRAME || scope->kind == PDB_ENTRY;
    return is_frame ? add_frame(run, parent, scope, out) : add_within_frame(run, parent, scope, out);
}

struct pdb_error *pdb_hpc_keep_sources(struct pdb_hpc_run *run)
{
    const pdb_files *members = &run->reading->input.members;
    for (size_t i = 0; i < members->len; i++) {
        const struct pdb_file *member = &members->items[i];
        struct pdb_source_file source = {original_path(member->name), member->bytes};
        if (source.path.len != member->name.len)
            PDB_TRY(PDB_VEC_PUSH(run->profile->arena, &run->profile->sources, source));
    }
    return NULL;
}
