/* Loading, ordering and limits for the outputs that list samples. */
#include "query/samples/samples.h"

#include "schema/canonical.h"

enum { MAX_FRAMES = 250 * 1000 * 1000, SAMPLES_BETWEEN_CHECKS = 256 };

struct pdb_error *pdb_samples_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_report *out)
{
    return pdb_report_load(context, sources, &(struct pdb_needs){.all_metrics = true, .all_labels = true}, out);
}

struct pdb_error *pdb_samples_order(const struct pdb_report *report)
{
    return report->loaded.in_file_order ? NULL : pdb_profile_make_canonical(report->loaded.profile);
}

struct pdb_error *pdb_samples_depths(const struct pdb_profile *profile, uint32_t **out)
{
    PDB_TRY(PDB_NEW(profile->arena, profile->catalog.scopes.len, out));
    for (size_t scope = 1; scope < profile->catalog.scopes.len; scope++)
        (*out)[scope] = (*out)[profile->catalog.scopes.items[scope].parent] + 1;
    return NULL;
}

struct pdb_error *pdb_samples_check_frames(pdb_sum frames)
{
    if (frames <= MAX_FRAMES)
        return NULL;
    return pdb_error_new(PDB_TOO_LARGE,
                         "written out one by one, the stacks have %s frames, and the limit is %d; "
                         "narrow them with --focus, --show-from or --prune-from",
                         pdb_sum_text(frames, 0).text, MAX_FRAMES);
}

struct pdb_error *pdb_samples_check_stacks(const struct pdb_profile *profile)
{
    uint32_t *depths;
    PDB_TRY(pdb_samples_depths(profile, &depths));
    pdb_sum frames = 0;
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        frames += depths[profile->samples.keys.items[i].scope];
    return pdb_samples_check_frames(frames);
}

struct pdb_error *pdb_samples_check_output(struct pdb_context *context, size_t index)
{
    if (pdb_out_failed(context->out))
        return pdb_out_flush(context->out);
    return index % SAMPLES_BETWEEN_CHECKS ? NULL : pdb_check_cancelled(context);
}

struct pdb_error *pdb_label_write_json(struct pdb_label_units *units, const struct pdb_label *label,
                                       struct pdb_json *json)
{
    if (!pdb_label_is_number(label)) {
        pdb_json_str(json, "value", label->text);
        return NULL;
    }
    struct pdb_str unit;
    PDB_TRY(pdb_label_units_find(units, label->key, &unit));
    pdb_json_int(json, "value", label->number);
    pdb_json_str(json, "unit", unit);
    return NULL;
}

bool pdb_labels_next_run(struct pdb_labels *rest, struct pdb_labels *run)
{
    if (!rest->len)
        return false;
    const struct pdb_label *first = rest->items;
    size_t len = 1;
    while (len < rest->len && pdb_str_equal(first[len].key, first->key) &&
           pdb_label_is_number(&first[len]) == pdb_label_is_number(first))
        len++;
    *run = (struct pdb_labels){first, len};
    *rest = (struct pdb_labels){first + len, rest->len - len};
    return true;
}
