/* profdb export */
#include "query/export/export.h"
#include "query/render/callgrind.h"
#include "query/report/graph_report.h"

static const char *const formats[] = {"pprof", "folded", "speedscope", "callgrind", "raw", "comments", NULL};
static struct pdb_error *(*const writers[])(struct pdb_context *, const pdb_strs *) = {
    pdb_export_pprof,     pdb_export_folded, pdb_export_speedscope,
    pdb_export_callgrind, pdb_export_raw,    pdb_export_comments,
};
_Static_assert(PDB_COUNT_OF(writers) + 1 == PDB_COUNT_OF(formats), "each format needs a writer");

static struct pdb_error *run(struct pdb_context *context)
{
    size_t format = 0;
    while (format + 1 < PDB_COUNT_OF(writers) && !pdb_request_format_is(context->request, formats[format]))
        format++;
    return writers[format](context, &context->request->arguments[0]);
}

const struct pdb_command pdb_export_command = {
    .name = "export",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Write the merged, filtered profile for another tool",
    .description =
        "pprof is gzipped and holds every metric and label; go tool pprof and Go's profile-guided "
        "optimisation read it. folded, speedscope (JSON) and callgrind hold one metric. raw and comments are "
        "pprof's text dumps. Nothing is trimmed, and the options on order and call graphs apply to callgrind only.\n\n"
        "The same data gives the same bytes, in whatever order it was stored.",
    .examples = {"profdb export 'shop{version=\"1.2.0\"}' --from -7d -o default.pgo",
                 "profdb export shop --format folded --focus checkout",
                 "profdb export cpu.pb.gz --format speedscope -o cpu.speedscope.json"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {PDB_GRAPH_GROUPS, &pdb_idle_group},
    .formats = formats,
    .run = run,
};
