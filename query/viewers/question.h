/* What a viewer asks about, and its translation for the engine of the command line. The differences: a type id names
 * the metric, selectors may test labels that are derived from that type, levels are summed, and no data is no error. */
#pragma once

#include "query/select/profile_type.h"
#include "query/select/selection.h"

struct pdb_question {
    struct pdb_str type; /* An id. Empty in the listings, which take all. */
    struct pdb_str selector;
    struct pdb_range range;
    pdb_strs call_site;
    pdb_strs span_ids, trace_ids; /* If there are any, a sample must have one of them. */
};

/** From inclusive Unix milliseconds. An end of 0 leaves the range open. */
struct pdb_error *pdb_question_range(int64_t start, int64_t end, struct pdb_range *out);

#define PDB_TYPE_LABEL "__profile_type__"
/** The label of each part of a type. */
extern const char *const pdb_type_part_labels[PDB_TYPE_PARTS];
/** Adds the labels that follow from a type, and from the service's name if the list has one. */
struct pdb_error *pdb_derive_labels(struct pdb_arena *arena, struct pdb_profile_type type, pdb_label_list *labels);

/** Selects the pieces that it asks about, which may be none. A listing, which has no type, gives `derived` and
 * gets the matchers on derived labels to test. The selection must have its context and its wishes about rollups. */
struct pdb_error *pdb_question_select(const struct pdb_question *question, struct pdb_selection *selection,
                                      pdb_selector *derived);

/** A context in which a report answers the question, and the sources to give that report. */
struct pdb_translation {
    struct pdb_request request;
    struct pdb_context context;
    pdb_strs sources;
};

/** A node count above 0 is that of a call graph. This and the report fail with PDB_NOT_FOUND if there is no data. */
struct pdb_error *pdb_question_translate(const struct pdb_context *context, const struct pdb_question *question,
                                         int64_t node_count, struct pdb_translation *out);
