/* profdb flame */
#include "query/render/flame.h"
#include "query/select/base_window.h"

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_flame flame;
    PDB_TRY(pdb_flame_load(context, &context->request->arguments[0], &flame));
    if (flame.notes[flame.first_view].len)
        pdb_note(context, "%.*s", PDB_STR_ARG(flame.notes[flame.first_view]));

    if (pdb_request_format_is(context->request, "svg"))
        return pdb_flame_write_svg(&flame, context->out);
    if (pdb_request_format_is(context->request, "html"))
        pdb_flame_write_html(&flame, context->out);
    else
        pdb_flame_write_json(&flame, context->out);
    return NULL;
}

const struct pdb_command pdb_flame_command = {
    .name = "flame",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Draw an interactive flame graph",
    .description = "Writes one file that needs nothing else. In a browser, click a frame to zoom; press / to search, I "
                   "to invert and Esc to reset. The SVG is also a picture where no script runs.\n\n"
                   "With --diff-base, frames that grew are orange and those that shrank are blue.",
    .examples =
        {"profdb flame cpu.pb.gz -o cpu.svg", "profdb flame shop --from -1d --format html -o shop.html",
         "profdb flame 'shop{version=\"1.2.0\"}' --diff-base 'shop{version=\"1.1.0\"}' --normalize -o diff.svg"},
    .arguments = {PDB_SOURCES_ARGUMENT},
    .groups = {&pdb_flame_group, PDB_LOAD_GROUPS, &pdb_compare_group, &pdb_node_group, &pdb_idle_group},
    .formats = (const char *const[]){"svg", "html", "json", NULL},
    .run = run,
};
