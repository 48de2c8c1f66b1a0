/* The views of profiles. docs/schema.md promises their names and columns to users. */
#include "store/reader.h"
#include "store/views/view.h"

static const char *const kind_names[] = {
    [PDB_FRAME] = "frame", [PDB_LOOP] = "loop", [PDB_LINE] = "line", [PDB_BLOCK] = "block", [PDB_ENTRY] = "entry",
};

static struct pdb_value id_or_null(pdb_id id)
{
    return id ? PDB_INT(id) : PDB_NULL;
}

/* SQL has no decimals and no integers past 64 bits, so those become floating point. */
static struct pdb_value quantity(pdb_sum value, const struct pdb_metric *metric)
{
    if (metric->exponent == 0 && value >= INT64_MIN && value <= INT64_MAX)
        return PDB_INT(value);
    return PDB_REAL(pdb_sum_to_double(value, metric->exponent));
}

static struct pdb_error *load_series_labels(struct pdb_store *store, int64_t id, struct pdb_row_batch *batch)
{
    pdb_series_list found;
    PDB_TRY(pdb_store_series_between(store, batch->arena, id, id, &found));
    struct pdb_labels labels = found.len ? found.items[0].labels : (struct pdb_labels){0};
    for (size_t i = 0; i < labels.len; i++)
        PDB_TRY(pdb_row_batch_add(
            batch, PDB_PARAMS(PDB_INT(id), PDB_TEXT(labels.items[i].key), PDB_TEXT(labels.items[i].text))));
    return NULL;
}

static struct pdb_error *load_metrics(struct pdb_store *store, int64_t id, struct pdb_row_batch *batch)
{
    struct pdb_part profile;
    pdb_sum *totals;
    PDB_TRY(pdb_store_profile(store, batch->arena, id, &profile));
    PDB_TRY(pdb_store_totals(store, batch->arena, &profile, &totals));
    for (size_t i = 0; i < profile.header->metrics.len; i++) {
        const struct pdb_metric *metric = &profile.header->metrics.items[i];
        PDB_TRY(pdb_row_batch_add(batch, PDB_PARAMS(PDB_INT(id), PDB_TEXT(metric->kind), PDB_TEXT(metric->name),
                                                    PDB_TEXT(metric->unit), PDB_INT(metric->is_level),
                                                    quantity(totals[i], metric))));
    }
    return NULL;
}

static struct pdb_error *load_samples(struct pdb_store *store, int64_t id, struct pdb_row_batch *batch)
{
    struct pdb_part profile;
    const struct pdb_catalog *catalog;
    struct pdb_samples samples = {0};
    PDB_TRY(pdb_store_profile(store, batch->arena, id, &profile));
    PDB_TRY(pdb_store_catalog(store, profile.space, &catalog));
    PDB_TRY(pdb_store_samples(store, batch->arena, &profile, NULL, profile.header->metrics.len, &samples));
    for (size_t i = 0; i < samples.keys.len; i++)
        for (size_t column = 0; column < samples.width; column++) {
            const struct pdb_metric *metric = &profile.header->metrics.items[column];
            struct pdb_sample key = samples.keys.items[i];
            pdb_sum value = pdb_samples_row(&samples, i)[column];
            if (value != 0)
                PDB_TRY(pdb_row_batch_add(batch, PDB_PARAMS(PDB_INT(id), PDB_INT(profile.space), id_or_null(key.scope),
                                                            id_or_null(key.label_set), PDB_TEXT(metric->name),
                                                            quantity(value, metric))));
        }
    return NULL;
}

static struct pdb_error *load_scopes(struct pdb_store *store, int64_t space, struct pdb_row_batch *batch)
{
    const struct pdb_catalog *catalog;
    PDB_TRY(pdb_store_catalog(store, space, &catalog));
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        struct pdb_scope scope = catalog->scopes.items[id];
        PDB_TRY(pdb_row_batch_add(
            batch, PDB_PARAMS(PDB_INT(space), PDB_INT(id), id_or_null(scope.parent), id_or_null(scope.location))));
    }
    return NULL;
}

static struct pdb_error *load_locations(struct pdb_store *store, int64_t space, struct pdb_row_batch *batch)
{
    const struct pdb_catalog *catalog;
    PDB_TRY(pdb_store_catalog(store, space, &catalog));
    for (size_t id = 1; id < catalog->locations.len; id++) {
        const struct pdb_location *location = &catalog->locations.items[id];
        const struct pdb_line *innermost = location->line_count ? location->lines : NULL;
        PDB_TRY(pdb_row_batch_add(batch, PDB_PARAMS(PDB_INT(space), PDB_INT(id),
                                                    PDB_TEXT(pdb_str_of(kind_names[location->kind])),
                                                    id_or_null(location->mapping), PDB_INT(location->offset),
                                                    id_or_null(innermost ? innermost->function : 0),
                                                    innermost ? PDB_INT(innermost->line) : PDB_NULL)));
    }
    return NULL;
}

static struct pdb_error *load_lines(struct pdb_store *store, int64_t space, struct pdb_row_batch *batch)
{
    const struct pdb_catalog *catalog;
    PDB_TRY(pdb_store_catalog(store, space, &catalog));
    for (size_t id = 1; id < catalog->locations.len; id++)
        for (size_t depth = 0; depth < catalog->locations.items[id].line_count; depth++) {
            struct pdb_line line = catalog->locations.items[id].lines[depth];
            PDB_TRY(pdb_row_batch_add(batch,
                                      PDB_PARAMS(PDB_INT(space), PDB_INT(id), PDB_INT(depth), id_or_null(line.function),
                                                 PDB_INT(line.line), PDB_INT(line.column))));
        }
    return NULL;
}

static struct pdb_error *load_sample_labels(struct pdb_store *store, int64_t space, struct pdb_row_batch *batch)
{
    const struct pdb_catalog *catalog;
    PDB_TRY(pdb_store_catalog(store, space, &catalog));
    for (size_t id = 1; id < catalog->label_sets.len; id++) {
        struct pdb_labels labels;
        PDB_TRY(pdb_labels_copy(batch->arena, catalog->label_sets.items[id], &labels));
        for (const struct pdb_label *label = labels.items; label < labels.items + labels.len; label++) {
            struct pdb_value value = pdb_label_is_number(label) ? PDB_INT(label->number) : PDB_TEXT(label->text);
            PDB_TRY(pdb_row_batch_add(
                batch, PDB_PARAMS(PDB_INT(space), PDB_INT(id), PDB_TEXT(label->key), value, PDB_TEXT(label->unit))));
        }
    }
    return NULL;
}

const struct pdb_sql_view pdb_profile_views[] = {
    {"series_labels", "series INTEGER, key TEXT, value TEXT", PDB_SQL_LIST_SERIES, false, load_series_labels},
    {"metrics", "profile INTEGER, kind TEXT, name TEXT, unit TEXT, is_level INTEGER, total NUMERIC",
     PDB_SQL_LIST_PROFILES, false, load_metrics},
    {"samples", "profile INTEGER, space INTEGER, scope INTEGER, label_set INTEGER, metric TEXT, value NUMERIC",
     PDB_SQL_LIST_PROFILES, false, load_samples},
    {"scopes", "space INTEGER, id INTEGER, parent INTEGER, location INTEGER", PDB_SQL_LIST_SPACES, true, load_scopes},
    {"locations",
     "space INTEGER, id INTEGER, kind TEXT, mapping INTEGER, address INTEGER, function INTEGER, line INTEGER",
     PDB_SQL_LIST_SPACES, true, load_locations},
    {"lines", "space INTEGER, location INTEGER, depth INTEGER, function INTEGER, line INTEGER, column_number INTEGER",
     PDB_SQL_LIST_SPACES, true, load_lines},
    {"sample_labels", "space INTEGER, label_set INTEGER, key TEXT, value, unit TEXT", PDB_SQL_LIST_SPACES, true,
     load_sample_labels},
    {0},
};
