/* Every input format. Of two that are equally sure of an input, the first reads it. */
#include "store/ingest/format.h"

// clang-format off
#define FORMATS(ROW) \
    ROW(bgv) \
    ROW(hpctoolkit) \
    ROW(jfr) \
    ROW(legacy_cpu) \
    ROW(legacy_text) \
    ROW(nps) \
    ROW(pprof) \
    ROW(cpuprofile) \
    ROW(folded) \
    ROW(perf) \
    ROW(perf_data) \
    ROW(speedscope)
// clang-format on

#define DECLARE(name) extern const struct pdb_format pdb_##name##_format;
#define POINT_TO(name) &pdb_##name##_format,

FORMATS(DECLARE)

const struct pdb_format *const pdb_formats[] = {FORMATS(POINT_TO) NULL};
