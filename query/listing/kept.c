#include "query/listing/kept.h"

#include "query/listing/path_fit.h"
#include "query/symbols/at_hand.h"
#include "store/artifacts/sources.h"

/* A release's own set comes before one for the whole service, and a newer one before an older. */
static int compare_sets(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_kept_set *a = left, *b = right;
    return a->selector.len != b->selector.len ? PDB_COMPARE(b->selector.len, a->selector.len)
                                              : PDB_COMPARE(b->id, a->id);
}

static struct pdb_error *open_sets(struct pdb_kept_sources *kept)
{
    struct pdb_arena *arena = kept->context->arena;
    kept->is_open = true;
    PDB_TRY(pdb_store_at_hand(kept->context, &kept->store));
    pdb_source_sets stored = {0};
    if (kept->store)
        PDB_TRY(pdb_sources_list(kept->store, arena, &stored));
    for (size_t i = 0; i < stored.len; i++) {
        struct pdb_kept_set set = {.id = stored.items[i].id};
        PDB_TRY(pdb_selector_parse(arena, stored.items[i].selector, &set.selector));
        PDB_TRY(PDB_VEC_PUSH(arena, &kept->sets, set));
    }
    PDB_SORT(kept->sets.items, kept->sets.len, compare_sets, NULL);
    return NULL;
}

static struct pdb_error *load_content(struct pdb_kept_sources *kept, int64_t content, struct pdb_str *out)
{
    struct pdb_arena *arena = kept->context->arena;
    pdb_id id;
    PDB_TRY(pdb_intern_int(arena, &kept->content_ids, (uint64_t)content, &id));
    if (id == kept->contents.len) {
        PDB_TRY(pdb_content_load(kept->store, arena, content, out));
        PDB_TRY(PDB_VEC_PUSH(arena, &kept->contents, *out));
    }
    *out = kept->contents.items[id];
    return NULL;
}

static struct pdb_error *find_own(struct pdb_kept_sources *kept, const struct pdb_source_owner *owner,
                                  struct pdb_str name, struct pdb_str *bytes, bool *found)
{
    *found = true;
    for (size_t i = 0; i < owner->file_count; i++) {
        if (pdb_str_equal(owner->files[i].path, name)) {
            *bytes = owner->files[i].text;
            return NULL;
        }
    }
    int64_t content = 0;
    if (kept->store && owner->profile)
        PDB_TRY(pdb_sources_of_profile(kept->store, owner->profile, name, &content));
    *found = content != 0;
    return content ? load_content(kept, content, bytes) : NULL;
}

static struct pdb_error *search_set(struct pdb_kept_sources *kept, int64_t set, const struct pdb_path_parts *name,
                                    struct pdb_source_choice *choice)
{
    pdb_stored_sources files = {0};
    PDB_TRY(pdb_sources_named(kept->store, choice->arena, set, name->items[name->len - 1], &files));
    for (size_t i = 0; i < files.len; i++) {
        unsigned fit = pdb_path_fit(name, files.items[i].path);
        bool is_worth_reading;
        struct pdb_str bytes;
        PDB_TRY(pdb_choice_consider(choice, files.items[i].path, fit, &is_worth_reading));
        if (!is_worth_reading)
            continue;
        PDB_TRY(load_content(kept, files.items[i].content, &bytes));
        PDB_TRY(pdb_choice_offer(choice, files.items[i].path, fit, bytes));
    }
    return NULL;
}

struct pdb_error *pdb_kept_sources_find(struct pdb_kept_sources *kept, const struct pdb_source_owner *owner,
                                        struct pdb_wanted_source wanted, struct pdb_found_source *out, bool *found)
{
    *out = (struct pdb_found_source){0};
    if (!kept->is_open)
        PDB_TRY(open_sets(kept));
    PDB_TRY(find_own(kept, owner, wanted.name, &out->bytes, found));
    struct pdb_path_parts name;
    pdb_path_split(wanted.name, &name);
    if (*found || name.len == 0)
        return NULL;

    struct pdb_source_choice choice = {.arena = kept->context->arena, .wanted = wanted};
    for (size_t i = 0; i < kept->sets.len && choice.fit == PDB_NO_FIT; i++) {
        bool matches;
        PDB_TRY(pdb_selector_test(&kept->sets.items[i].selector, owner->labels, &matches));
        if (matches)
            PDB_TRY(search_set(kept, kept->sets.items[i].id, &name, &choice));
    }
    *found = choice.fit != PDB_NO_FIT;
    out->bytes = choice.bytes;
    return pdb_choice_remark(&choice, &out->remark);
}

struct pdb_error *pdb_kept_sources_hash(struct pdb_kept_sources *kept, struct pdb_labels labels, uint64_t *out)
{
    if (!kept->is_open)
        PDB_TRY(open_sets(kept));
    *out = 0;
    for (size_t i = 0; i < kept->sets.len; i++) {
        bool matches;
        PDB_TRY(pdb_selector_test(&kept->sets.items[i].selector, labels, &matches));
        if (matches)
            *out = pdb_hash_int(*out, i);
    }
    return NULL;
}
