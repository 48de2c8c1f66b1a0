#include "query/retention/census.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/interner.h"
#include "query/symbols/module.h"
#include "store/artifacts/binaries.h"
#include "store/artifacts/sources.h"
#include "store/findings/findings.h"
#include "store/graphs/dumps.h"

/* The starts of the first and the last of some users, and of the first that is kept. */
struct usage {
    bool is_used;
    int64_t first, last, first_kept;
};
#define UNUSED ((struct usage){.first = INT64_MAX, .last = INT64_MIN, .first_kept = INT64_MAX})

struct usages {
    struct pdb_str_interner keys;
    PDB_VEC(struct usage) by_key;
};

/* A series or a dump. */
struct user {
    struct pdb_labels labels;
    bool is_kept;
    struct usage usage;
};

struct survey {
    struct pdb_store *store;
    struct pdb_arena *arena;
    const pdb_keeps *keeps;
    struct pdb_census *census;
    pdb_uses uses;
    struct pdb_int_interner series; /* Gives the index of a series among the users. */
    PDB_VEC(struct user) users;
    struct usages builds, stems; /* Of the mappings with a build id, and of those without. */
};

static struct usage join(struct usage a, struct usage b)
{
    return (struct usage){a.is_used || b.is_used, PDB_MIN(a.first, b.first), PDB_MAX(a.last, b.last),
                          PDB_MIN(a.first_kept, b.first_kept)};
}

static struct usage usage_by(const struct user *user, int64_t first, int64_t last)
{
    return (struct usage){true, first, last, user->is_kept ? first : INT64_MAX};
}

static struct pdb_error *add_usage(struct pdb_arena *arena, struct usages *usages, struct pdb_str key,
                                   struct usage usage)
{
    pdb_id id;
    PDB_TRY(pdb_intern_str(arena, &usages->keys, key, &id));
    if (id >= usages->by_key.len)
        return PDB_VEC_PUSH(arena, &usages->by_key, usage);
    usages->by_key.items[id] = join(usages->by_key.items[id], usage);
    return NULL;
}

static struct usage find_usage(const struct usages *usages, struct pdb_str key)
{
    pdb_id id = pdb_find_str(&usages->keys, key);
    return id < usages->by_key.len ? usages->by_key.items[id] : UNUSED;
}

static struct pdb_error *add_user(struct survey *survey, struct pdb_labels labels)
{
    struct user user = {.labels = labels, .usage = UNUSED};
    PDB_TRY(pdb_keeps_test(survey->keeps, labels, &user.is_kept));
    return PDB_VEC_PUSH(survey->arena, &survey->users, user);
}

/* Unused if the series is missing, which is damage. */
static struct usage usage_of_use(const struct survey *survey, const struct pdb_use *use, pdb_id *user)
{
    *user = pdb_find_int(&survey->series, (uint64_t)use->series);
    return *user < survey->users.len ? usage_by(&survey->users.items[*user], use->first_time, use->last_time) : UNUSED;
}

static struct pdb_error *list_users(struct survey *survey)
{
    pdb_series_list series;
    pdb_stored_dumps dumps = {0};
    PDB_TRY(pdb_store_series(survey->store, survey->arena, &series));
    PDB_TRY(pdb_store_uses(survey->store, survey->arena, &survey->uses));
    PDB_TRY(pdb_dumps_list(survey->store, survey->arena, PDB_ALL_TIME, &dumps));
    for (size_t i = 0; i < series.len; i++) {
        pdb_id index;
        PDB_TRY(pdb_intern_int(survey->arena, &survey->series, (uint64_t)series.items[i].id, &index));
        PDB_TRY(add_user(survey, series.items[i].labels));
    }
    for (size_t i = 0; i < survey->uses.len; i++) {
        pdb_id user;
        struct usage usage = usage_of_use(survey, &survey->uses.items[i], &user);
        if (usage.is_used)
            survey->users.items[user].usage = join(survey->users.items[user].usage, usage);
    }
    for (size_t i = 0; i < dumps.len; i++) {
        PDB_TRY(add_user(survey, dumps.items[i].labels));
        struct user *user = &survey->users.items[survey->users.len - 1];
        user->usage = usage_by(user, dumps.items[i].time, dumps.items[i].time);
    }
    return NULL;
}

static struct pdb_error *record(struct survey *survey, struct pdb_item item, struct usage usage)
{
    struct pdb_dependant dependant = {item, usage.is_used, usage.first_kept < INT64_MAX ? INT64_MAX : usage.last};
    return PDB_VEC_PUSH(&survey->census->arena, &survey->census->dependants, dependant);
}

/* In the selector of a finding, a label that a series lacks may be on its samples. */
static struct pdb_error *usage_of_selector(struct survey *survey, struct pdb_str text, bool is_of_finding,
                                           struct usage *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    pdb_selector selector = {0};
    PDB_TRY(pdb_selector_parse(&arena, text, &selector));
    *out = UNUSED;
    for (size_t i = 0; i < (is_of_finding ? survey->series.keys.len : survey->users.len); i++) {
        const struct user *user = &survey->users.items[i];
        bool passes = true;
        for (size_t k = 0; k < selector.len && passes; k++)
            if (!is_of_finding || pdb_labels_find(user->labels, selector.items[k].key))
                PDB_TRY(pdb_matcher_test(&selector.items[k], user->labels, &passes));
        if (passes)
            *out = join(*out, user->usage);
    }
    return NULL;
}

static struct pdb_error *survey_sources(struct survey *survey, const pdb_source_sets *sets)
{
    for (size_t i = 0; i < sets->len; i++) {
        const struct pdb_source_set *set = &sets->items[i];
        struct usage usage;
        PDB_TRY(usage_of_selector(survey, set->selector, false, &usage));
        PDB_TRY(
            record(survey, (struct pdb_item){.kind = PDB_ITEM_SOURCE_SET, .id = set->id, .time = set->added}, usage));
    }
    return NULL;
}

/* A finding's users are the profiles that its rule can have seen. One that waits for the webhook is left alone. */
static struct pdb_error *survey_findings(struct survey *survey, const pdb_stored_findings *findings)
{
    struct usages selectors = {0};
    for (size_t i = findings->len; i-- > 0;) {
        const struct pdb_stored_finding *finding = &findings->items[i];
        if (finding->delivery == PDB_DELIVERY_PENDING)
            continue;
        struct usage usage = find_usage(&selectors, finding->source);
        if (pdb_find_str(&selectors.keys, finding->source) == PDB_NO_ID) {
            PDB_TRY(usage_of_selector(survey, finding->source, true, &usage));
            PDB_TRY(add_usage(survey->arena, &selectors, finding->source, usage));
        }
        int64_t seen = PDB_MAX(finding->found, finding->time);
        usage.is_used &= usage.first <= seen;
        usage.last = PDB_MIN(usage.last, seen);
        usage.first_kept = usage.first_kept <= seen ? usage.first_kept : INT64_MAX;
        PDB_TRY(record(survey, (struct pdb_item){.kind = PDB_ITEM_FINDING, .id = finding->id, .time = seen}, usage));
    }
    return NULL;
}

/* In lower case, and without the zeros with which perf pads it. Empty unless it is hex. */
static struct pdb_error *build_key(struct pdb_arena *arena, struct pdb_str build_id, struct pdb_str *out)
{
    char *key;
    PDB_TRY(PDB_NEW(arena, build_id.len, &key));
    *out = (struct pdb_str){key, build_id.len};
    for (size_t i = 0; i < build_id.len; i++) {
        key[i] = (char)tolower((unsigned char)build_id.data[i]);
        if (!isxdigit((unsigned char)key[i]))
            out->len = 0;
    }
    while (out->len > 2 && pdb_str_ends_with(*out, PDB_STR("00")))
        out->len -= 2;
    return NULL;
}

/* "app" may be served by "app.debug", and "libz.so.1" by "libz.so". */
static struct pdb_str stem_of(struct pdb_str name)
{
    return pdb_str_slice(name, 0, pdb_str_find(name, PDB_STR(".")));
}

static struct pdb_error *add_mappings(struct survey *survey, const struct pdb_use *use, struct usage usage)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    const struct pdb_header *header;
    PDB_TRY(pdb_use_header(survey->store, &arena, use, &header));
    for (size_t i = 0; i < header->mappings.len; i++) {
        const struct pdb_mapping *mapping = &header->mappings.items[i];
        struct pdb_str build;
        PDB_TRY(build_key(&arena, mapping->build_id, &build));
        PDB_TRY(build.len ? add_usage(survey->arena, &survey->builds, build, usage)
                          : add_usage(survey->arena, &survey->stems, stem_of(pdb_module_name(mapping)), usage));
    }
    return NULL;
}

static struct pdb_error *list_mappings(struct survey *survey)
{
    struct usage usage = UNUSED;
    for (size_t i = 0; i < survey->uses.len; i++) {
        const struct pdb_use *use = &survey->uses.items[i];
        pdb_id user;
        usage = join(usage, usage_of_use(survey, use, &user));
        if (i + 1 < survey->uses.len && use[1].header == use->header)
            continue;
        PDB_TRY(add_mappings(survey, use, usage));
        usage = UNUSED;
    }
    return NULL;
}

static struct pdb_error *survey_binaries(struct survey *survey, const pdb_binaries *binaries)
{
    struct pdb_str *builds;
    PDB_TRY(PDB_NEW(survey->arena, binaries->len, &builds));
    PDB_TRY(list_mappings(survey));
    /* A binary that is found by its name leads to the other files of its build. */
    for (size_t i = 0; i < binaries->len; i++) {
        PDB_TRY(build_key(survey->arena, binaries->items[i].build_id, &builds[i]));
        if (builds[i].len)
            PDB_TRY(add_usage(survey->arena, &survey->builds, builds[i],
                              find_usage(&survey->stems, stem_of(binaries->items[i].name))));
    }
    /* A file of nothing but debug information may be one that others share, as dwz makes them. */
    struct usage of_debug_files = UNUSED;
    for (size_t i = 0; i < binaries->len; i++)
        if (binaries->items[i].parts & PDB_BINARY_DEBUG)
            of_debug_files = join(of_debug_files, find_usage(&survey->builds, builds[i]));

    for (size_t i = 0; i < binaries->len; i++) {
        const struct pdb_binary *binary = &binaries->items[i];
        struct usage usage =
            builds[i].len ? find_usage(&survey->builds, builds[i]) : find_usage(&survey->stems, stem_of(binary->name));
        if (binary->parts == PDB_BINARY_DEBUG)
            usage = join(usage, of_debug_files);
        PDB_TRY(
            record(survey, (struct pdb_item){.kind = PDB_ITEM_BINARY, .id = binary->id, .time = binary->added}, usage));
    }
    return NULL;
}

static struct pdb_error *survey_all(struct survey *survey)
{
    pdb_source_sets sets;
    pdb_binaries binaries = {0};
    pdb_stored_findings findings;
    PDB_TRY(pdb_sources_list(survey->store, survey->arena, &sets));
    PDB_TRY(pdb_binaries_list(survey->store, survey->arena, &binaries));
    PDB_TRY(pdb_findings_list(survey->store, survey->arena, &findings));
    if (!sets.len && !binaries.len && !findings.len)
        return NULL;
    PDB_TRY(list_users(survey));
    PDB_TRY(survey_sources(survey, &sets));
    PDB_TRY(survey_findings(survey, &findings));
    /* A damaged header hides what its profiles use, so then every binary stays. The profiles must still be able to go.
     */
    return binaries.len ? pdb_error_ignore(survey_binaries(survey, &binaries), PDB_CORRUPT) : NULL;
}

static int compare_dependants(const void *left, const void *right)
{
    const struct pdb_item *a = &((const struct pdb_dependant *)left)->item;
    const struct pdb_item *b = &((const struct pdb_dependant *)right)->item;
    return a->kind != b->kind ? PDB_COMPARE(a->kind, b->kind) : PDB_COMPARE(a->id, b->id);
}

struct pdb_error *pdb_census_take(struct pdb_store *store, const pdb_keeps *keeps, struct pdb_census *census)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct survey survey = {.store = store, .arena = &arena, .keeps = keeps, .census = census};
    PDB_TRY(survey_all(&survey));
    if (census->dependants.len)
        qsort(census->dependants.items, census->dependants.len, sizeof *census->dependants.items, compare_dependants);
    census->is_taken = true;
    return NULL;
}

bool pdb_census_was_used(const struct pdb_census *census, const struct pdb_item *item)
{
    struct pdb_dependant key = {.item = *item};
    const struct pdb_dependant *found =
        census->dependants.len
            ? bsearch(&key, census->dependants.items, census->dependants.len, sizeof key, compare_dependants)
            : NULL;
    return found && found->is_used;
}

void pdb_census_release(struct pdb_census *census)
{
    pdb_arena_release(&census->arena);
    *census = (struct pdb_census){0};
}

struct pdb_error *pdb_keeps_find_idle(struct pdb_store *store, struct pdb_arena *arena, const pdb_keeps *keeps,
                                      pdb_strs *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct survey survey = {.store = store, .arena = &scratch, .keeps = &(pdb_keeps){0}};
    if (keeps->len)
        PDB_TRY(list_users(&survey));
    for (size_t i = 0; i < keeps->len && survey.users.len; i++) {
        struct usage usage;
        PDB_TRY(usage_of_selector(&survey, keeps->items[i].text, false, &usage));
        if (!usage.is_used)
            PDB_TRY(PDB_VEC_PUSH(arena, out, keeps->items[i].text));
    }
    return NULL;
}
