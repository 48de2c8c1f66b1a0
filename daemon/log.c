#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/time.h"

static void print_line(struct pdb_out *out)
{
    struct pdb_str line;
    pdb_out_char(out, '\n');
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_out_take(out, &line);
    fputs(err ? "profdb: out of memory\n" : line.data, stderr);
}

void pdb_log_message(const char *prefix, struct pdb_str message)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out out = {.arena = &arena};
    /* Further lines are indented, so that quoted input cannot pass for a message of its own. */
    for (struct pdb_str line; pdb_str_split(&message, '\n', &line); prefix = "\n  ") {
        pdb_out_text(&out, prefix);
        pdb_escape_text(&out, line);
    }
    print_line(&out);
}

void pdb_log(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out out = {.arena = &arena};
    pdb_out_printf(&out, "%s ", pdb_time_text(pdb_time_now() / PDB_SECOND * PDB_SECOND).text);
    pdb_escape_text(&out, pdb_str_of(message));
    print_line(&out);
}
