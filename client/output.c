#include "client/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/interrupt.h"
#include "client/terminal.h"

bool pdb_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static struct pdb_error *cannot_write(const struct pdb_output *output)
{
    return pdb_error_system(errno, "cannot write %s", output->name);
}

static void discard(void *object)
{
    struct pdb_output *output = object;
    if (output->owns_fd)
        close(output->fd);
    if (output->scratch)
        unlink(output->scratch);
    pdb_interrupt_set_scratch_file(NULL);
}

static struct pdb_error *open_in_place(struct pdb_output *output)
{
    output->fd = open(output->name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
    output->owns_fd = output->fd >= 0;
    return output->owns_fd ? NULL : cannot_write(output);
}

static struct pdb_error *open_scratch(struct pdb_arena *arena, const char *target, mode_t mode,
                                      struct pdb_output *output)
{
    struct pdb_str path, scratch;
    PDB_TRY(pdb_str_copy(arena, pdb_str_of(target), &path));
    int folder_len = (int)(path.len - pdb_str_base_name(path).len);
    PDB_TRY(pdb_str_format(arena, &scratch, "%.*s.profdb-XXXXXX", folder_len, target));
    output->fd = mkostemp((char *)scratch.data, O_CLOEXEC);
    if (output->fd < 0)
        return cannot_write(output);
    output->owns_fd = true;
    output->scratch = scratch.data;
    output->target = path.data;
    pdb_interrupt_set_scratch_file(output->scratch);
    /* Some file systems have no modes; the answer matters more. */
    (void)fchmod(output->fd, mode);
    return NULL;
}

static struct pdb_error *open_file(struct pdb_arena *arena, struct pdb_output *output)
{
    struct stat status;
    if (lstat(output->name, &status) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        return open_scratch(arena, output->name, 0666 & ~mask, output);
    }
    /* Devices, pipes, open descriptors and dangling links are not files that a new one could replace. */
    char target[PATH_MAX];
    if (pdb_str_starts_with(pdb_str_of(output->name), PDB_STR("/dev/fd/")) || !realpath(output->name, target) ||
        stat(target, &status) != 0 || !S_ISREG(status.st_mode))
        return open_in_place(output);
    if (access(target, W_OK) != 0)
        return cannot_write(output);
    return open_scratch(arena, target, status.st_mode & 0777, output);
}

struct pdb_error *pdb_output_open(struct pdb_arena *arena, const char *path, struct pdb_output **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    struct pdb_output *output = *out;
    PDB_TRY(pdb_arena_defer(arena, discard, output));
    output->name = path ? path : "standard output";
    if (!path || strcmp(path, "-") == 0 || pdb_is_same_file(path, "/dev/stdout"))
        output->fd = STDOUT_FILENO;
    else if (pdb_is_same_file(path, "/dev/stderr"))
        output->fd = STDERR_FILENO;
    else
        PDB_TRY(open_file(arena, output));
    output->is_terminal = isatty(output->fd);
    return NULL;
}

struct pdb_error *pdb_output_open_private(struct pdb_arena *arena, const char *path, struct pdb_output **out)
{
    char target[PATH_MAX];
    PDB_TRY(PDB_NEW(arena, 1, out));
    PDB_TRY(pdb_arena_defer(arena, discard, *out));
    (*out)->name = path;
    return open_scratch(arena, realpath(path, target) ? target : path, S_IRUSR | S_IWUSR, *out);
}

struct pdb_error *pdb_output_write(void *target, struct pdb_str bytes)
{
    struct pdb_output *output = target;
    /* Our text never holds a NUL, and each of our binary formats has one in its first bytes. */
    if (output->is_terminal && bytes.len > 0 && memchr(bytes.data, '\0', bytes.len))
        return pdb_error_new(PDB_USAGE, "the answer is binary and would garble the terminal; give -o FILE or a pipe");
    pdb_terminal_clear_progress();
    while (bytes.len > 0) {
        ssize_t written = write(output->fd, bytes.data, bytes.len);
        if (written >= 0) {
            bytes = pdb_str_slice(bytes, (size_t)written, bytes.len);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            output->reader_left = errno == EPIPE;
            return cannot_write(output);
        }
    }
    return NULL;
}

struct pdb_error *pdb_output_commit(struct pdb_output *output)
{
    if (!output->scratch)
        return NULL;
    if (fsync(output->fd) != 0 || rename(output->scratch, output->target) != 0)
        return cannot_write(output);
    output->scratch = NULL;
    pdb_interrupt_set_scratch_file(NULL);
    return NULL;
}
