#include "daemon/intake/intake.h"

#include <inttypes.h>

#include "daemon/intake/active_series.h"

enum { MAX_QUOTED = 100 };

/* Gives the key under which a span or a trace is stored; empty for any other label. */
static struct pdb_str tracing_key(struct pdb_str key)
{
    if (pdb_str_is(key, "profile_id"))
        return PDB_STR(PDB_SPAN_LABEL);
    return pdb_str_is(key, PDB_SPAN_LABEL) || pdb_str_is(key, PDB_TRACE_LABEL) ? key : PDB_STR("");
}

/* Gives span_id its present name, and adds those of `extra` that the set lacks. */
static struct pdb_error *relabel(struct pdb_arena *arena, const pdb_label_list *extra, struct pdb_labels *set)
{
    pdb_label_list labels = {0};
    for (size_t i = 0; i < set->len; i++) {
        struct pdb_label label = set->items[i];
        if (tracing_key(label.key).len && !pdb_labels_find(*set, tracing_key(label.key)))
            label.key = tracing_key(label.key);
        PDB_TRY(PDB_VEC_PUSH(arena, &labels, label));
    }
    *set = pdb_labels_sort(labels.items, labels.len);
    for (size_t i = 0; i < extra->len; i++) {
        if (pdb_labels_find(*set, extra->items[i].key))
            continue;
        PDB_TRY(PDB_VEC_PUSH(arena, &labels, extra->items[i]));
        *set = pdb_labels_sort(labels.items, labels.len);
    }
    return NULL;
}

static struct pdb_error *relabel_samples(struct pdb_profile *profile, const pdb_label_list *extra)
{
    struct pdb_catalog *catalog = &profile->catalog;
    size_t count = catalog->label_sets.len;
    pdb_id *new_ids;
    PDB_TRY(PDB_NEW(profile->arena, count, &new_ids));
    for (size_t id = 0; id < count; id++) {
        struct pdb_labels set = catalog->label_sets.items[id];
        PDB_TRY(relabel(profile->arena, extra, &set));
        PDB_TRY(pdb_catalog_label_set(catalog, set, &new_ids[id]));
    }
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        profile->samples.keys.items[i].label_set = new_ids[profile->samples.keys.items[i].label_set];
    return pdb_profile_finish(profile);
}

static struct pdb_error *move_tracing_labels(struct pdb_reading *reading, struct pdb_statement *statement)
{
    pdb_label_list kept = {0}, moved = {0};
    for (size_t i = 0; i < statement->labels.len; i++) {
        struct pdb_label label = statement->labels.items[i];
        struct pdb_str key = tracing_key(label.key);
        PDB_TRY(key.len ? PDB_VEC_PUSH(reading->arena, &moved, (struct pdb_label){.key = key, .text = label.text})
                        : PDB_VEC_PUSH(reading->arena, &kept, label));
    }
    statement->labels = (struct pdb_labels){kept.items, kept.len};
    /* Uploads that differ by these labels alone are still not each other's retries. */
    for (size_t i = 0; i < moved.len; i++)
        PDB_TRY(pdb_str_join(reading->arena, (struct pdb_str[]){statement->identity, moved.items[i].text}, 2,
                             PDB_STR(","), &statement->identity));
    bool has_old_name = pdb_strs_find(&reading->profile->header.label_keys, PDB_STR("profile_id")) != PDB_NOWHERE;
    return moved.len || has_old_name ? relabel_samples(reading->profile, &moved) : NULL;
}

struct pdb_error *pdb_intake_check_label_count(const struct pdb_intake *intake, size_t count)
{
    int64_t limit = intake->daemon->config->limits->max_labels;
    if (count <= (size_t)limit)
        return NULL;
    return pdb_error_new(PDB_USAGE, "%zu labels are past the daemon's --max-labels of %" PRId64, count, limit);
}

static struct pdb_error *check_labels(const struct pdb_intake *intake, struct pdb_labels labels)
{
    const struct pdb_limits *limits = intake->daemon->config->limits;
    PDB_TRY(pdb_intake_check_label_count(intake, labels.len));
    for (size_t i = 0; i < labels.len; i++)
        if (PDB_MAX(labels.items[i].key.len, labels.items[i].text.len) > (size_t)limits->max_label_size)
            return pdb_error_new(PDB_USAGE, "the label %.*s is past the daemon's --max-label-size of %" PRId64 " bytes",
                                 PDB_STR_ARG(pdb_str_slice(labels.items[i].key, 0, MAX_QUOTED)),
                                 limits->max_label_size);
    return NULL;
}

struct pdb_error *pdb_intake_add(struct pdb_intake *intake, struct pdb_reading *reading,
                                 const struct pdb_statement *statement)
{
    struct pdb_daemon *daemon = intake->daemon;
    struct pdb_statement stated = *statement;
    struct pdb_entry entry;
    intake->cause = PDB_CAUSE_BY_CODE;
    PDB_TRY(check_labels(intake, stated.labels));
    PDB_TRY(move_tracing_labels(reading, &stated));
    /* An idle process sends profiles without samples, so the warning about that is not a repair. */
    size_t repairs = reading->warnings.len;
    PDB_TRY(pdb_entry_make(reading, &stated, &entry));

    struct pdb_error *err = pdb_active_series_admit(daemon->active_series, entry.labels, pdb_time_monotonic());
    if (pdb_error_code(err) == PDB_UNAVAILABLE)
        intake->cause = PDB_CAUSE_TOO_MANY_SERIES;
    PDB_TRY(err);
    for (size_t i = 0; i < repairs; i++)
        pdb_count_repair(&daemon->counters, intake->door, pdb_labels_text(entry.labels, PDB_STR(PDB_SERVICE_LABEL)),
                         reading->warnings.items[i]);
    reading->warnings.len = 0;
    return PDB_VEC_PUSH(reading->arena, &intake->entries, entry);
}

struct pdb_error *pdb_intake_put(struct pdb_intake *intake)
{
    size_t count = intake->entries.len;
    if (count == 0)
        return NULL;
    struct pdb_receipt *receipts;
    PDB_TRY(PDB_NEW(intake->entries.items->profile->arena, count, &receipts));
    PDB_TRY(pdb_writer_put_all(intake->daemon->writer, intake->entries.items, count, receipts));
    memset(&intake->entries, 0, sizeof intake->entries);
    for (size_t i = 0; i < count; i++)
        intake->duplicates += receipts[i].is_duplicate;
    intake->stored = count - intake->duplicates;
    intake->receipt = receipts[0];
    return NULL;
}

struct pdb_error *pdb_intake_sync(struct pdb_intake *intake)
{
    if (intake->stored + intake->duplicates == 0)
        return NULL;
    PDB_TRY(pdb_writer_sync(intake->daemon->writer, &intake->receipt));
    struct pdb_door_counters *counters = &intake->daemon->counters.doors[intake->door];
    counters->accepted += intake->stored;
    counters->duplicates += intake->duplicates;
    return NULL;
}

void pdb_intake_release(struct pdb_intake *intake)
{
    memset(&intake->entries, 0, sizeof intake->entries);
    pdb_arena_release(&intake->arena);
}
