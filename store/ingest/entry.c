#include "store/ingest/entry.h"

#include <inttypes.h>
#include <xxhash.h>

#include "store/ingest/decode/text.h"
#include "store/ingest/pprof/names.h"

static struct pdb_str without_suffix(struct pdb_str name, struct pdb_str suffix)
{
    if (name.len > suffix.len && pdb_str_ends_with(name, suffix))
        name.len -= suffix.len;
    return name;
}

/* "shop-1.2.speedscope.json.gz" gives "shop-1.2". */
static struct pdb_str stem_of(const struct pdb_input *input)
{
    struct pdb_str path = input->file.name;
    if (pdb_str_contains(path, PDB_STR("://")))
        path = pdb_str_slice(path, 0, pdb_str_find(path, PDB_STR("?")));
    struct pdb_str name = pdb_str_base_name(path);
    if (name.len == 0 || pdb_str_is(name, "-") || pdb_str_is(name, ".") || pdb_str_is(name, "..") ||
        pdb_str_starts_with(path, PDB_STR("/dev/fd/")))
        return PDB_STR("unknown");
    if (input->is_folder)
        return name;
    name = without_suffix(name, PDB_STR(".gz"));
    size_t dot = pdb_str_find_last(name, '.');
    if (dot != PDB_NOWHERE && dot > 0 && !pdb_text_is_digits(pdb_str_slice(name, dot + 1, name.len)))
        name.len = dot;
    return without_suffix(name, PDB_STR(".speedscope"));
}

static struct pdb_str default_service(const struct pdb_reading *reading)
{
    for (size_t i = 1; reading->profile && i < reading->profile->catalog.mappings.len; i++) {
        struct pdb_str file = reading->profile->catalog.mappings.items[i].file;
        struct pdb_str name = pdb_str_base_name(without_suffix(file, PDB_STR(" (deleted)")));
        if (name.len && pdb_pprof_is_program(file))
            return name;
    }
    return stem_of(&reading->input);
}

struct pdb_error *pdb_entry_labels(const struct pdb_reading *reading, const struct pdb_statement *statement,
                                   struct pdb_labels *out)
{
    struct pdb_label *labels;
    size_t count = 0;
    PDB_TRY(PDB_NEW(reading->arena, statement->labels.len + 1, &labels));
    for (size_t i = 0; i < statement->labels.len; i++)
        if (!pdb_str_is(statement->labels.items[i].key, PDB_KIND_LABEL))
            labels[count++] = statement->labels.items[i];
    if (!pdb_labels_find(statement->labels, PDB_STR(PDB_SERVICE_LABEL)))
        labels[count++] = (struct pdb_label){.key = PDB_STR(PDB_SERVICE_LABEL), .text = default_service(reading)};
    *out = pdb_labels_sort(labels, count);
    return NULL;
}

static struct pdb_error *set_kind(struct pdb_profile *profile, struct pdb_str kind)
{
    size_t count = profile->header.metrics.len;
    const struct pdb_metric *old;
    PDB_TRY(PDB_COPY(profile->arena, profile->header.metrics.items, count, &old));
    /* Adding them again settles which are levels. */
    profile->header.metrics.len = profile->samples.width = 0;
    pdb_str_skip(&kind, PDB_STR("godeltaprof_"));
    struct pdb_str old_kind = old[count > 1 && pdb_str_is(old[0].name, "cpu")].kind;
    for (size_t i = 0; i < count; i++) {
        if (!pdb_str_equal(old[i].kind, pdb_pprof_metric_kind(old_kind, old[i].name)))
            return pdb_error_new(PDB_USAGE,
                                 PDB_KIND_LABEL " cannot be set, as the profile has metrics of several kinds");
        PDB_TRY(pdb_profile_add_metric(profile, pdb_pprof_metric_kind(kind, old[i].name), old[i].name, old[i].unit));
        profile->header.metrics.items[i].exponent = old[i].exponent;
        profile->header.metrics.items[i].has_negative = old[i].has_negative;
    }
    return NULL;
}

/* Hashes the digest so far with the hash of the bytes. Digests are stored, so this must never change. */
static void digest_add(struct pdb_digest *digest, struct pdb_str bytes, int64_t seed)
{
    XXH128_canonical_t pair[2];
    XXH128_canonicalFromHash(&pair[0], (XXH128_hash_t){.high64 = digest->high, .low64 = digest->low});
    XXH128_canonicalFromHash(&pair[1], XXH3_128bits(bytes.data, bytes.len));
    XXH128_hash_t hash = XXH3_128bits_withSeed(pair, sizeof pair, (uint64_t)seed);
    *digest = (struct pdb_digest){.high = hash.high64, .low = hash.low64};
}

static struct pdb_digest digest_of(const struct pdb_input *input, int64_t stated_time, struct pdb_str stated_kind)
{
    struct pdb_digest digest = {0};
    digest_add(&digest, input->file.bytes, stated_time);
    digest_add(&digest, stated_kind, 0);
    for (size_t i = 0; i < input->members.len; i++) {
        digest_add(&digest, input->members.items[i].name, 0);
        digest_add(&digest, input->members.items[i].bytes, 0);
    }
    return digest;
}

struct pdb_error *pdb_entry_identity(struct pdb_arena *arena, const struct pdb_str *pieces, size_t count,
                                     struct pdb_str *out)
{
    struct pdb_digest digest = {0};
    for (size_t i = 0; i < count; i++)
        digest_add(&digest, pieces[i], 0);
    return pdb_str_format(arena, out, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
}

int64_t pdb_statement_time(const struct pdb_statement *statement, const struct pdb_file *file)
{
    if (statement->has_time)
        return statement->time;
    return file->modified ? file->modified : statement->arrival;
}

struct pdb_error *pdb_entry_make(struct pdb_reading *reading, const struct pdb_statement *statement,
                                 struct pdb_entry *out)
{
    struct pdb_profile *profile = reading->profile;
    const struct pdb_file *file = &reading->input.file;
    *out = (struct pdb_entry){.profile = profile, .format = reading->format->name, .may_repeat = statement->may_repeat};
    PDB_TRY(pdb_entry_labels(reading, statement, &out->labels));

    struct pdb_str kind = pdb_labels_text(statement->labels, PDB_STR(PDB_KIND_LABEL));
    if (kind.len)
        PDB_TRY(pdb_error_wrap(set_kind(profile, kind), "%.*s", PDB_STR_ARG(file->name)));
    if (statement->work)
        profile->work = statement->work;
    if (statement->has_time)
        profile->time = statement->time;
    out->digest = digest_of(&reading->input, profile->time, kind);
    if (statement->identity.len)
        digest_add(&out->digest, statement->identity, 0);
    profile->header.time_is_guessed = !profile->time && !statement->has_time;
    if (!profile->time)
        profile->time = pdb_statement_time(statement, file);
    return profile->samples.keys.len ? NULL : pdb_reading_warn(reading, "the profile has no samples");
}
