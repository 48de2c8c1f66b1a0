/* The program's entry, and the one place that decides its exit status. */
#include <fcntl.h>
#include <unistd.h>

#include "client/heap.h"
#include "client/interrupt.h"
#include "client/session.h"
#include "client/terminal.h"

/* If one were closed, the database could take its number, and messages would be written into it. Opened the wrong way
 * round, the stand-in still fails when it is used. */
static void occupy_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static struct pdb_error *run(int argc, char **argv, struct pdb_command_line *line, enum pdb_exit *status)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    pdb_strs words = {0};
    for (int i = 1; i < argc; i++)
        PDB_TRY(PDB_VEC_PUSH(&arena, &words, pdb_str_of(argv[i])));
    PDB_TRY(pdb_command_line_parse(&arena, words, line));
    return pdb_session_run(&arena, line, status);
}

int main(int argc, char **argv)
{
    pdb_heap_tune();
    occupy_standard_descriptors();
    pdb_interrupt_install();

    struct pdb_command_line line = {0};
    enum pdb_exit status = PDB_EXIT_DONE;
    struct pdb_error *err = run(argc, argv, &line, &status);
    if (err) {
        pdb_terminal_error(err, line.globals.json);
        status = pdb_error_code(err) == PDB_USAGE ? PDB_EXIT_USAGE : PDB_EXIT_FAILED;
        pdb_error_free(err);
    }
    if (status != PDB_EXIT_DONE)
        pdb_interrupt_deliver();
    return (int)status;
}
