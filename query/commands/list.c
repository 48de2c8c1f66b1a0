/* profdb list, profdb weblist and profdb disasm */
#include "query/listing/finder.h"
#include "query/listing/listings.h"
#include "query/report/report.h"
#include "query/select/base_window.h"

#define PATTERN_AND_SOURCES {.name = "RE", .parameter = "re"}, PDB_SOURCES_ARGUMENT
#define LISTING_GROUPS PDB_LOAD_GROUPS, &pdb_node_group, &pdb_report_group

static struct pdb_listing_spec spec_of(const struct pdb_request *request)
{
    return (struct pdb_listing_spec){request->arguments[0].items[0], &request->arguments[1]};
}

static struct pdb_error *run_list(struct pdb_context *context)
{
    struct pdb_listing_spec spec = spec_of(context->request);
    return pdb_list(context, &spec);
}

static struct pdb_error *run_weblist(struct pdb_context *context)
{
    struct pdb_listing_spec spec = spec_of(context->request);
    return pdb_weblist(context, &spec);
}

static struct pdb_error *run_disasm(struct pdb_context *context)
{
    struct pdb_listing_spec spec = spec_of(context->request);
    return pdb_disasm(context, &spec);
}

const struct pdb_command pdb_list_command = {
    .name = "list",
    .topic = PDB_TOPIC_LISTING,
    .summary = "Show the source of the functions that match, with the cost of each line",
    .description = "The text comes from the stored sources, or else from this machine. A sample counts once for each "
                   "line and once for each function, however deep it recurses. If the profiles come from builds whose "
                   "source differs, only the newest is shown, and a note says so.",
    .examples = {"profdb list auditDigest 'shop{version=\"1.2.0\"}'",
                 "profdb list 'main\\.fib$' cpu.pb.gz --source-path ."},
    .arguments = {PATTERN_AND_SOURCES},
    .groups = {LISTING_GROUPS, &pdb_compare_group, &pdb_idle_group},
    .run = run_list,
    .run_remotely = pdb_finder_run_remotely,
};

const struct pdb_command pdb_weblist_command = {
    .name = "weblist",
    .topic = PDB_TOPIC_LISTING,
    .summary = "Write annotated source as a web page whose lines open to show instructions and inlined calls",
    .description = "RE may also match a source file, a binary or an address. Code that was inlined at a line counts as "
                   "that line's own. Instructions need the binary and objdump; inlined calls are shown without them.",
    .examples = {"profdb weblist checkout shop -o checkout.html",
                 "profdb weblist . cpu.pb.gz --source-path . -o all.html"},
    .arguments = {PATTERN_AND_SOURCES},
    .groups = {LISTING_GROUPS, &pdb_assembly_group, &pdb_idle_group},
    .formats = (const char *const[]){"html", "json", NULL},
    .run = run_weblist,
    .run_remotely = pdb_finder_run_remotely,
};

const struct pdb_command pdb_disasm_command = {
    .name = "disasm",
    .topic = PDB_TOPIC_LISTING,
    .summary = "Show the instructions of the functions that match, with the cost of each",
    .description = "RE may also be an address. It needs objdump, and the binary: stored with `profdb binaries add`, or "
                   "on this machine.",
    .examples = {"profdb disasm 'Grid::sum' geo", "profdb disasm sum geo.cpu --binary ./geo --intel-syntax"},
    .arguments = {PATTERN_AND_SOURCES},
    .groups = {LISTING_GROUPS, &pdb_assembly_group, &pdb_idle_group},
    .run = run_disasm,
};
