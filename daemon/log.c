#include "daemon/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/time.h"

static _Atomic enum pdb_log_format log_format;

static void print_line(struct pdb_out *out)
{
    struct pdb_str line;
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
    pdb_out_char(&out, '\n');
    print_line(&out);
}

void pdb_log_set_format(enum pdb_log_format format)
{
    log_format = format;
}

PDB_PRINTF(2, 0) static void log_line(const char *level, const char *format, va_list arguments)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out out = {.arena = &arena};
    if (log_format == PDB_LOG_JSON) {
        struct pdb_json json = {.out = &out};
        pdb_json_object(&json, NULL);
        pdb_json_time(&json, "time", pdb_time_now() / PDB_MILLISECOND * PDB_MILLISECOND);
        pdb_json_text(&json, "level", level);
        pdb_json_text(&json, "message", message);
        pdb_json_end_object(&json);
    } else {
        pdb_out_printf(&out, "%s ", pdb_time_text_in_seconds(pdb_time_now()).text);
        if (strcmp(level, "info") != 0)
            pdb_out_printf(&out, "%s: ", level);
        pdb_escape_text(&out, pdb_str_of(message));
        pdb_out_char(&out, '\n');
    }
    print_line(&out);
}

void pdb_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("info", format, arguments);
    va_end(arguments);
}

void pdb_log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("warning", format, arguments);
    va_end(arguments);
}

void pdb_log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("error", format, arguments);
    va_end(arguments);
}
