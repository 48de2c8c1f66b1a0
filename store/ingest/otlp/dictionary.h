/* Look-ups in the dictionary of an OTLP request. Each checks its index, and takes 0 even if the table is empty. */
#pragma once

#include "schema/otlp.pb-c.h"
#include "schema/profile.h"
#include "store/ingest/allowance.h"

struct pdb_otlp_dictionary {
    const Otlp__Dictionary *tables;
    struct pdb_allowance *allowance; /* Of the request: any of its profiles may mention any entry. */
};

struct pdb_error *pdb_otlp_string(const struct pdb_otlp_dictionary *dictionary, int32_t index, struct pdb_str *out);

/* These append labels. An attribute that is empty, an array or a map gives none. */
struct pdb_error *pdb_otlp_key_values(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary,
                                      Otlp__KeyValue *const *attributes, size_t count, pdb_label_list *labels);
/** An integer with a unit becomes a numeric label, and every other value text. */
struct pdb_error *pdb_otlp_attributes(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary,
                                      const int32_t *indices, size_t count, pdb_label_list *labels);
struct pdb_error *pdb_otlp_link(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary, int32_t index,
                                pdb_label_list *labels);

struct pdb_error *pdb_otlp_stack(const struct pdb_otlp_dictionary *dictionary, int32_t index, const Otlp__Stack **out);
/** Interns a location, with its mapping and functions. */
struct pdb_error *pdb_otlp_location(const struct pdb_otlp_dictionary *dictionary, int32_t index,
                                    struct pdb_catalog *catalog, pdb_id *out);
