/* Sorts profiles into builds: by build id if they have one, else by series and binary. Where there is no binary either,
 * each profile is a build of its own, as long as there are few. */
#include "query/listing/builds.h"

#include <inttypes.h>

#include "query/select/selector.h"
#include "store/artifacts/sources.h"

enum { MAX_SINGLE_PROFILES = 256 };

static bool splits_unnamed(const struct pdb_builds *builds)
{
    return builds->unnamed_profiles > 1 && builds->unnamed_profiles <= MAX_SINGLE_PROFILES;
}

void pdb_builds_start_pass(struct pdb_builds *builds, enum pdb_build_pass pass)
{
    builds->pass = pass;
    if (pass != PDB_TELL_BUILDS_APART)
        return;
    builds->keys = (struct pdb_str_interner){0};
    builds->all.len = 0;
    struct pdb_select_options *select = pdb_request_options(builds->context->request, &pdb_select_group);
    select->no_rollups |= builds->has_stored_own_sources || splits_unnamed(builds);
}

static struct pdb_error *sources_of(struct pdb_builds *builds, const struct pdb_piece *piece,
                                    struct pdb_series_sources *out)
{
    struct pdb_arena *arena = builds->context->arena;
    *out = (struct pdb_series_sources){.has_own = piece->file && piece->file->profile->sources.len > 0};
    if (piece->file)
        return NULL;
    pdb_id id;
    PDB_TRY(pdb_intern_int(arena, &builds->series_ids, (uint64_t)piece->part.series, &id));
    if (id == builds->series.len) {
        struct pdb_store *store;
        PDB_TRY(builds->context->host->store(builds->context, &store));
        PDB_TRY(pdb_sources_in_series(store, piece->part.series, &out->has_own));
        PDB_TRY(pdb_finder_hash_sets(builds->finder, piece->labels, &out->sets));
        PDB_TRY(PDB_VEC_PUSH(arena, &builds->series, *out));
        builds->has_stored_own_sources |= out->has_own;
    }
    *out = builds->series.items[id];
    return NULL;
}

static struct pdb_mapping program_of(const struct pdb_piece *piece)
{
    return piece->part.header->mappings.len ? piece->part.header->mappings.items[0] : (struct pdb_mapping){0};
}

static size_t position_of(const struct pdb_piece *piece)
{
    return piece->file ? piece->part.order + 1 : 0;
}

static bool is_unnamed(const struct pdb_piece *piece)
{
    struct pdb_mapping program = program_of(piece);
    return !piece->file && !program.build_id.len && program.limit == program.start;
}

static struct pdb_error *find_build(struct pdb_builds *builds, const struct pdb_piece *piece,
                                    struct pdb_series_sources sources, pdb_id *out)
{
    struct pdb_mapping program = program_of(piece);
    bool is_single =
        builds->pass != PDB_COUNT_BUILDS && (sources.has_own || (is_unnamed(piece) && splits_unnamed(builds)));
    bool goes_by_id = program.build_id.len && !sources.has_own;
    const uint64_t key[] = {
        piece->is_base,
        sources.sets,
        pdb_hash_str(0, program.build_id),
        goes_by_id ? 0 : program.limit - program.start,
        goes_by_id ? 0 : (uint64_t)piece->part.series,
        goes_by_id ? 0 : position_of(piece),
        is_single ? (uint64_t)piece->part.id : 0,
    };
    return pdb_intern_str(builds->context->arena, &builds->keys, (struct pdb_str){(const char *)key, sizeof key}, out);
}

static struct pdb_error *add_build(struct pdb_builds *builds, const struct pdb_piece *piece, bool has_own_sources)
{
    struct pdb_arena *arena = builds->context->arena;
    struct pdb_build build = {.owner.profile = has_own_sources && !piece->part.is_rollup ? piece->part.id : 0,
                              .last_time = piece->part.last_time,
                              .is_base = piece->is_base};
    PDB_TRY(pdb_labels_copy(arena, piece->labels, &build.owner.labels));
    if (piece->file) {
        build.owner.files = piece->file->profile->sources.items;
        build.owner.file_count = piece->file->profile->sources.len;
    }
    PDB_TRY(pdb_str_copy(arena, program_of(piece).build_id, &build.build_id));
    for (size_t i = 0; i < build.owner.labels.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &build.common_labels, build.owner.labels.items[i]));
    return PDB_VEC_PUSH(arena, &builds->all, build);
}

static void keep_common(pdb_label_list *common, struct pdb_labels other)
{
    size_t kept = 0;
    for (size_t i = 0; i < common->len; i++)
        if (pdb_str_equal(pdb_labels_text(other, common->items[i].key), common->items[i].text))
            common->items[kept++] = common->items[i];
    common->len = kept;
}

struct pdb_error *pdb_builds_classify(void *argument, const struct pdb_piece *piece, pdb_id *group)
{
    struct pdb_builds *builds = argument;
    struct pdb_series_sources sources;
    pdb_id id;
    PDB_TRY(sources_of(builds, piece, &sources));
    PDB_TRY(find_build(builds, piece, sources, &id));
    if (builds->pass == PDB_KEEP_CHOSEN_BUILDS) {
        *group = id >= builds->all.len || builds->all.items[id].is_left_out ? PDB_NO_ID : 0;
        return NULL;
    }

    if (id == builds->all.len)
        PDB_TRY(add_build(builds, piece, sources.has_own));
    struct pdb_build *build = &builds->all.items[id];
    build->profiles += piece->part.profiles;
    build->last_time = PDB_MAX(build->last_time, piece->part.last_time);
    build->file = PDB_MAX(build->file, position_of(piece));
    keep_common(&build->common_labels, piece->labels);
    if (builds->pass == PDB_COUNT_BUILDS) {
        builds->profiles += piece->part.profiles;
        builds->unnamed_profiles += is_unnamed(piece) ? piece->part.profiles : 0;
    }
    *group = builds->pass == PDB_TELL_BUILDS_APART ? id + 1 : 0;
    return NULL;
}

bool pdb_builds_keep_base(const struct pdb_builds *builds)
{
    for (size_t i = 0; i < builds->all.len; i++)
        if (builds->all.items[i].is_base && !builds->all.items[i].is_left_out)
            return true;
    return false;
}

struct pdb_error *pdb_builds_describe(const struct pdb_builds *builds, struct pdb_str *out)
{
    struct pdb_arena *arena = builds->context->arena;
    int64_t shown = 0, left_out = 0, base_left_out = 0, newest = INT64_MIN;
    pdb_label_list common = {0};
    for (size_t i = 0; i < builds->all.len; i++) {
        const struct pdb_build *build = &builds->all.items[i];
        if (build->is_left_out)
            *(build->is_base ? &base_left_out : &left_out) += build->profiles;
        if (build->is_left_out || build->is_base)
            continue;
        if (shown == 0) {
            common = build->common_labels;
            PDB_TRY(PDB_VEC_CLONE(arena, &common));
        }
        keep_common(&common, (struct pdb_labels){build->common_labels.items, build->common_labels.len});
        shown += build->profiles;
        newest = PDB_MAX(newest, build->last_time);
    }
    *out = (struct pdb_str){0};
    if (!left_out && !base_left_out)
        return NULL;

    struct pdb_out text = {.arena = arena};
    pdb_out_text(&text, "the source differs between builds, or is stored for only some: showing only the newest");
    if (common.len) {
        pdb_out_text(&text, ", ");
        pdb_selector_write(&text, (struct pdb_labels){common.items, common.len});
    }
    pdb_out_printf(&text, " (%" PRId64 " of %" PRId64 " profiles", shown, shown + left_out);
    if (newest > 0)
        pdb_out_printf(&text, ", the last from %s", pdb_time_text(newest).text);
    pdb_out_char(&text, ')');
    if (base_left_out)
        pdb_out_printf(&text, "; base profiles that are not subtracted: %" PRId64, base_left_out);
    return pdb_out_take(&text, out);
}

const struct pdb_source_owner *pdb_builds_owner(const struct pdb_builds *builds, struct pdb_str file)
{
    pdb_id id = pdb_find_str(&builds->files, file);
    pdb_id build = id == PDB_NO_ID ? PDB_NO_ID : builds->file_builds.items[id];
    return &builds->all.items[build == PDB_NO_ID ? 0 : build].owner;
}
