#include "daemon/api/media.h"

/* The first ending that fits wins. */
static const struct pdb_media media[] = {
    {.format = "text", .type = "text/plain; charset=utf-8"},
    {.format = "json", .type = "application/json", .endings = {".json"}},
    {.format = "speedscope", .type = "application/json", .endings = {".json", ".speedscope"}},
    {.format = "csv", .type = "text/csv; charset=utf-8", .endings = {".csv"}},
    {.format = "markdown", .type = "text/markdown; charset=utf-8", .endings = {".md"}},
    {.format = "html", .type = "text/html; charset=utf-8", .endings = {".html", ".htm"}},
    {.format = "svg", .type = "image/svg+xml", .endings = {".svg"}},
    {.format = "png", .type = "image/png", .endings = {".png"}, .is_binary = true},
    {.format = "pdf", .type = "application/pdf", .endings = {".pdf"}, .is_binary = true},
    {.format = "gif", .type = "image/gif", .endings = {".gif"}, .is_binary = true},
    {.format = "ps", .type = "application/postscript", .endings = {".ps"}},
    {.format = "dot", .type = "text/vnd.graphviz; charset=utf-8", .endings = {".dot", ".gv"}},
    {.format = "pprof", .type = "application/octet-stream", .endings = {".pb.gz", ".pprof"}, .is_binary = true},
    {.format = "folded", .type = "text/plain; charset=utf-8", .endings = {".folded", ".collapsed"}},
    {.format = "callgrind", .type = "text/plain; charset=utf-8", .endings = {".callgrind"}},
};

const struct pdb_media *pdb_media_find(const char *format)
{
    for (size_t i = 0; i < PDB_COUNT_OF(media); i++)
        if (strcmp(media[i].format, format) == 0)
            return &media[i];
    return &media[0];
}

static bool has_ending(const struct pdb_media *medium, struct pdb_str path)
{
    for (const char *const *ending = medium->endings; *ending; ending++)
        if (pdb_str_ends_with(path, pdb_str_of(*ending)))
            return true;
    return false;
}

const char *pdb_media_format_of_file(const struct pdb_command *command, struct pdb_str path)
{
    for (size_t i = 0; i < PDB_COUNT_OF(media); i++)
        if (has_ending(&media[i], path) && pdb_command_has_format(command, media[i].format))
            return media[i].format;
    return NULL;
}

const char *pdb_media_binary_format_of_file(struct pdb_str path)
{
    for (size_t i = 0; i < PDB_COUNT_OF(media); i++)
        if (has_ending(&media[i], path) && media[i].is_binary)
            return media[i].format;
    return NULL;
}
