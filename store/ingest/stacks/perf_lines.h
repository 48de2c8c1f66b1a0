/* The two kinds of line that `perf script` prints. */
#pragma once

#include "base/out.h"

/** "command [pid/]tid [[cpu]] [time:] [period] [event:] rest" */
struct pdb_perf_header {
    struct pdb_str command, event, rest;
    bool has_time, has_period;
    double time; /* Seconds since some origin. */
    uint64_t period;
};

/** "address symbol[+0xoffset] (module)" */
struct pdb_perf_frame {
    struct pdb_str symbol, module;
};

bool pdb_perf_parse_header(struct pdb_str line, struct pdb_perf_header *out);
bool pdb_perf_parse_frame(struct pdb_str line, struct pdb_perf_frame *out);
/** Writes the name of one function of a frame's symbol, as FlameGraph's stackcollapse-perf.pl spells it. */
void pdb_perf_write_name(struct pdb_out *out, struct pdb_str function, struct pdb_str module, bool is_java);
