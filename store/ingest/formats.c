/* Every input format. Of two that are equally sure of an input, the first reads it. */
#include "store/ingest/format.h"

/* A ROW is spelled as its format's name. A FORM is a further reader under the name of a ROW, and gets only the inputs
 * that it recognises. */
// clang-format off
#define FORMATS(ROW, FORM) \
    ROW(bgv) \
    ROW(hpctoolkit) \
    ROW(jfr) \
    FORM(legacy_cpu) \
    FORM(legacy_text) \
    ROW(nps) \
    ROW(pprof) \
    ROW(cpuprofile) \
    ROW(folded) \
    ROW(perf) \
    FORM(perf_data) \
    ROW(speedscope)
// clang-format on

#define DECLARE(name) extern const struct pdb_format pdb_##name##_format;
#define POINT_TO(name) &pdb_##name##_format,
#define SPELL(name) #name,
#define OMIT(name)

FORMATS(DECLARE, DECLARE)

const struct pdb_format *const pdb_formats[] = {FORMATS(POINT_TO, POINT_TO) NULL};
const char *const pdb_format_names[] = {FORMATS(SPELL, OMIT) NULL};

struct pdb_error *pdb_format_find(struct pdb_arena *arena, struct pdb_str name, const struct pdb_format **out)
{
    static const struct pdb_format *const named[] = {FORMATS(POINT_TO, OMIT)};
    pdb_strs names = {0};
    for (size_t i = 0; i < PDB_COUNT_OF(named); i++) {
        *out = named[i];
        if (pdb_str_is(name, pdb_format_names[i]))
            return NULL;
        PDB_TRY(PDB_VEC_PUSH(arena, &names, pdb_str_of(pdb_format_names[i])));
    }
    pdb_strs_sort_unique(&names);
    struct pdb_str choices;
    PDB_TRY(pdb_str_join(arena, names.items, names.len, PDB_STR(", "), &choices));
    return pdb_error_new(PDB_USAGE, "unknown format \"%.*s\"; the formats are %s", PDB_STR_ARG(name), choices.data);
}
