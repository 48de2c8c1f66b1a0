/* The commands on compiler graphs. */
#include "query/ir/costs.h"
#include "query/ir/drawing.h"
#include "query/ir/reports.h"
#include "query/listing/finder.h"

#define GRAPH_ARGUMENT .name = "GRAPH", .parameter = "graph", .kind = PDB_ARGUMENT_GRAPH
#define DUMPS_ARGUMENT .name = "SOURCE", .parameter = "source", .kind = PDB_ARGUMENT_SOURCE, .repeats = true

const struct pdb_command pdb_ir_ls_command = {
    .name = "ir ls",
    .topic = PDB_TOPIC_COMPILER,
    .summary = "List compiler graphs, follow a node through them, or rank them by cost",
    .description =
        "A SOURCE here is a selector over the labels of stored dumps, @N for one dump, or a path. --from, --to "
        "and --last choose among dumps. The column `dup` marks a phase that changed nothing.",
    .examples = {"profdb ir ls shop --method Shop.total", "profdb ir ls ./dump.bgv --node 42",
                 "profdb ir ls shop --profile shop"},
    .arguments = {{DUMPS_ARGUMENT, .is_optional = true}},
    .groups = {&pdb_ir_list_group, &pdb_ir_profile_window_group, &pdb_select_group},
    .run = pdb_ir_list,
};

const struct pdb_command pdb_ir_show_command = {
    .name = "ir show",
    .topic = PDB_TOPIC_COMPILER,
    .summary = "Print or draw a compiler graph, or a neighbourhood in it",
    .description =
        "GRAPH is an id from `ir ls`, or PATH:INDEX counted from 0. In a drawing, control flows along thick red "
        "edges and values along thin blue ones; boxes are basic blocks.",
    .examples = {"profdb ir show 12 --summary", "profdb ir show 12 --node 42 --depth 2",
                 "profdb ir show dump.bgv:3 --line Depot.java:16 --hide-states --format svg -o line.svg"},
    .arguments = {{GRAPH_ARGUMENT}},
    .groups = {&pdb_ir_show_group, &pdb_ir_view_group},
    .formats = pdb_drawing_formats,
    .run = pdb_ir_show,
};

const struct pdb_command pdb_ir_search_command = {
    .name = "ir search",
    .topic = PDB_TOPIC_COMPILER,
    .summary = "Find nodes of compiler graphs by label, class or property",
    .description = "RE is tried on a node's label, its class, and each property as VALUE and as KEY=VALUE. A SOURCE is "
                   "as in `ir ls`.",
    .examples = {"profdb ir search SignedDiv shop", "profdb ir search 'reason=BoundsCheck' ./dump.bgv"},
    .arguments = {{.name = "RE", .parameter = "re"}, {DUMPS_ARGUMENT, .is_optional = true}},
    .groups = {&pdb_ir_search_group, &pdb_window_group},
    .run = pdb_ir_search,
};

const struct pdb_command pdb_ir_diff_command = {
    .name = "ir diff",
    .topic = PDB_TOPIC_COMPILER,
    .summary = "Show the nodes and edges that a phase, or another run, added, removed and changed",
    .description = "GRAPH is compared with the graph BASE, or else with the phase before it. A drawing shows what "
                   "differs and its neighbourhood.",
    .examples = {"profdb ir diff 12", "profdb ir diff before.bgv:8 after.bgv:8 --format svg -o diff.svg"},
    .arguments = {{.name = "BASE", .parameter = "base", .kind = PDB_ARGUMENT_GRAPH, .is_optional = true},
                  {GRAPH_ARGUMENT, .repeats = true}},
    .groups = {&pdb_ir_diff_group, &pdb_ir_view_group},
    .formats = pdb_drawing_formats,
    .run = pdb_ir_diff,
};

const struct pdb_command pdb_ir_source_command = {
    .name = "ir source",
    .topic = PDB_TOPIC_COMPILER,
    .summary = "List source lines with their nodes, inlining stacks and measured cost",
    .description =
        "The text of the lines is found as for `list`. --from, --to and --last choose among the profiles of --profile.",
    .examples = {"profdb ir source 12 --source-path src", "profdb ir source 12 --profile shop --last 10"},
    .arguments = {{GRAPH_ARGUMENT}},
    .groups = {&pdb_ir_source_group, &pdb_ir_profile_group, &pdb_select_group, &pdb_source_path_group},
    .run = pdb_ir_source,
    .run_remotely = pdb_finder_run_remotely,
};

const struct pdb_command pdb_ir_rm_command = {
    .name = "ir rm",
    .topic = PDB_TOPIC_COMPILER,
    .summary = "Remove stored dumps, with all their graphs",
    .description = "@N is a dump, as `ir ls` heads it. Profiles are never touched.",
    .examples = {"profdb ir rm @3", "profdb ir rm shop --to -30d --yes"},
    .arguments = {{DUMPS_ARGUMENT}},
    .groups = {&pdb_ir_remove_group, &pdb_window_group},
    .access = PDB_ACCESS_ADMIN,
    .writes = true,
    .run = pdb_ir_remove,
};
