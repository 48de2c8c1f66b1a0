/* Every command that runs both in the CLI and in the daemon. Each is defined in query/commands/. */
#include "query/command.h"

// clang-format off
#define COMMANDS(ROW) \
    ROW(ingest) \
    ROW(ls) \
    ROW(labels) \
    ROW(metrics) \
    ROW(rm) \
    ROW(sql) \
    ROW(top) \
    ROW(tree) \
    ROW(peek) \
    ROW(traces) \
    ROW(tags) \
    ROW(breakdown) \
    ROW(graph) \
    ROW(flame) \
    ROW(scopes) \
    ROW(export) \
    ROW(pprof) \
    ROW(list) \
    ROW(weblist) \
    ROW(disasm) \
    ROW(sources_add) \
    ROW(sources_ls) \
    ROW(sources_rm) \
    ROW(binaries_add) \
    ROW(binaries_ls) \
    ROW(binaries_rm) \
    ROW(diff) \
    ROW(history) \
    ROW(regress) \
    ROW(findings) \
    ROW(ir_ls) \
    ROW(ir_show) \
    ROW(ir_search) \
    ROW(ir_diff) \
    ROW(ir_source) \
    ROW(ir_rm) \
    ROW(status) \
    ROW(prune) \
    ROW(verify) \
    ROW(verify_rebuild)
// clang-format on

#define DECLARE(name) extern const struct pdb_command pdb_##name##_command;
#define POINT_TO(name) &pdb_##name##_command,

COMMANDS(DECLARE)

const struct pdb_command *const pdb_commands[] = {COMMANDS(POINT_TO) NULL};
