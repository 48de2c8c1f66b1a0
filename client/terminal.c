#include "client/terminal.h"

#include <stdio.h>
#include <unistd.h>

#include "base/time.h"
#include "daemon/api/protocol.h"
#include "daemon/log.h"

enum { BAR_WIDTH = 30 };
#define REDRAW_INTERVAL (100 * PDB_MILLISECOND)
#define ERASE_LINE "\r\033[K"

/* Guarded by the lock of stderr. */
static struct {
    int64_t next_draw;
    bool is_shown;
} bar;

void pdb_terminal_clear_progress(void)
{
    flockfile(stderr);
    if (bar.is_shown)
        fputs(ERASE_LINE, stderr);
    bar.is_shown = false;
    funlockfile(stderr);
}

static void draw_bar(size_t done, size_t total)
{
    char cells[BAR_WIDTH + 1] = {0};
    memset(cells, '.', BAR_WIDTH);
    memset(cells, '#', done * BAR_WIDTH / total);
    fprintf(stderr, ERASE_LINE "[%s] %3zu%%  %zu of %zu", cells, done * 100 / total, done, total);
    bar.is_shown = true;
}

void pdb_terminal_progress(size_t done, size_t total)
{
    int64_t now = pdb_time_monotonic();
    flockfile(stderr);
    if (now >= bar.next_draw) {
        bool is_first_call = bar.next_draw == 0;
        if (!is_first_call && done < total && isatty(STDERR_FILENO))
            draw_bar(done, total);
        bar.next_draw = now + REDRAW_INTERVAL;
    }
    funlockfile(stderr);
}

void pdb_terminal_note(struct pdb_str message)
{
    flockfile(stderr);
    pdb_terminal_clear_progress();
    pdb_log_message("profdb: ", message);
    funlockfile(stderr);
}

void pdb_terminal_error(const struct pdb_error *err, bool as_json)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str json;
    PDB_SCOPED(pdb_error_release) struct pdb_error *failure = as_json ? pdb_error_to_json(&arena, err, &json) : NULL;
    pdb_terminal_clear_progress();
    if (as_json && !failure)
        fputs(json.data, stderr);
    else
        pdb_terminal_note(pdb_str_of(pdb_error_message(err)));
}
