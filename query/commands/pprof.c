/* profdb pprof */
#include "query/command.h"
#include "query/compat/pprof_flags.h"

const struct pdb_command pdb_pprof_command = {
    .name = "pprof",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Run a report with pprof's own flags, for existing scripts",
    .description =
        "Name one report: -top, -text, -tree, -peek=RE, -traces, -tags, -list=RE, -weblist=RE, -disasm=RE, -dot, -svg, "
        "-png, -pdf, -gif, -ps, -proto, -raw, -comments or -callgrind. Flags are spelled as in pprof: -cum, -lines, "
        "-sample_index=NAME, -diff_base=SOURCE, -output=FILE and so on. profdb's own options, such as -from, work too."
        "\n\n"
        "A word that names a file is that file, and an executable before the sources is the profiled binary. There is "
        "no interactive mode; in place of -http, use `profdb web`.",
    .examples = {"profdb pprof -top -cum -nodecount=20 cpu.pb.gz",
                 "profdb pprof -svg -output=heap.svg -alloc_space ./server heap.pb.gz",
                 "profdb pprof -list=checkout -source_path=. -from=now-1d shop"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .translate = pdb_pprof_translate,
};
