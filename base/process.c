/* The child reads its input from, and writes its errors to, files in memory. That leaves one pipe, which cannot
 * deadlock. */
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/time.h"

enum { READ_SIZE = 64 << 10, MAX_COMPLAINT = 400, CHECK_MILLISECONDS = 100 };

struct child {
    pid_t pid; /* 0 unless it has yet to be waited for. */
    int input, errors, output[2];
};

static int wait_for(struct child *child)
{
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    return status;
}

static void release_child(struct child *child)
{
    if (child->pid) {
        kill(child->pid, SIGKILL);
        wait_for(child);
    }
    const int descriptors[] = {child->input, child->errors, child->output[0], child->output[1]};
    for (size_t i = 0; i < PDB_COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}

static struct pdb_error *open_channels(struct child *child, struct pdb_str input)
{
    child->input = memfd_create("input", MFD_CLOEXEC);
    child->errors = memfd_create("errors", MFD_CLOEXEC);
    if (child->input < 0 || child->errors < 0 || pipe2(child->output, O_CLOEXEC) < 0)
        return pdb_error_system(errno, "cannot start a program");
    for (size_t done = 0; done < input.len;) {
        ssize_t count = pwrite(child->input, input.data + done, input.len - done, (off_t)done);
        if (count < 0)
            return pdb_error_system(errno, "cannot start a program");
        done += (size_t)count;
    }
    return NULL;
}

static struct pdb_error *spawn(struct child *child, const struct pdb_process *process)
{
    const char *name = process->argv[0];
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;
    int failure = posix_spawn_file_actions_init(&actions);
    if (!failure) {
        const int sources[] = {child->input, child->output[1], child->errors};
        for (int target = STDIN_FILENO; target <= STDERR_FILENO && !failure; target++)
            failure = posix_spawn_file_actions_adddup2(&actions, sources[target], target);
        if (!failure)
            failure = posix_spawnp(&pid, name, &actions, NULL, (char *const *)process->argv, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    if (failure == ENOENT)
        return pdb_error_new(PDB_UNSUPPORTED, "this needs the program %s, which is not in PATH: install the package %s",
                             name, process->package);
    if (failure)
        return pdb_error_system(failure, "cannot run %s", name);
    child->pid = pid;
    close(child->output[1]);
    child->output[1] = -1;
    return NULL;
}

static struct pdb_error *collect(struct pdb_arena *arena, const struct child *child, const struct pdb_process *process,
                                 struct pdb_str *output)
{
    const char *name = process->argv[0];
    int64_t deadline = pdb_time_monotonic() + process->timeout;
    PDB_VEC(char) bytes = {0};
    for (;;) {
        PDB_TRY(pdb_cancel_check());
        int64_t left = deadline - pdb_time_monotonic();
        if (left <= 0)
            return pdb_error_new(PDB_TOO_LARGE, "%s did not finish within %s s", name,
                                 pdb_sum_text(process->timeout, -9).text);
        struct pollfd readable = {.fd = child->output[0], .events = POLLIN};
        if (poll(&readable, 1, (int)PDB_MIN(left / PDB_MILLISECOND + 1, CHECK_MILLISECONDS)) <= 0)
            continue;
        PDB_TRY(PDB_VEC_RESERVE(arena, &bytes, READ_SIZE));
        ssize_t count = read(child->output[0], bytes.items + bytes.len, READ_SIZE);
        if (count < 0 && errno != EINTR)
            return pdb_error_system(errno, "cannot read from %s", name);
        if (count == 0)
            break;
        bytes.len += (size_t)PDB_MAX(count, 0);
        if (bytes.len > process->max_output)
            return pdb_error_new(PDB_TOO_LARGE, "%s wrote more than the limit of %zu bytes", name, process->max_output);
    }
    *output = (struct pdb_str){bytes.items, bytes.len};
    return NULL;
}

struct pdb_error *pdb_process_run(struct pdb_arena *arena, const struct pdb_process *process, struct pdb_str *output)
{
    PDB_SCOPED(release_child) struct child child = {.input = -1, .errors = -1, .output = {-1, -1}};
    PDB_TRY(open_channels(&child, process->input));
    PDB_TRY(spawn(&child, process));
    PDB_TRY(collect(arena, &child, process, output));
    int status = wait_for(&child);
    if (WIFSIGNALED(status))
        return pdb_error_new(PDB_IO, "%s was ended by signal %d", process->argv[0], WTERMSIG(status));
    if (WEXITSTATUS(status) == 0)
        return NULL;
    char text[MAX_COMPLAINT];
    ssize_t length = pread(child.errors, text, sizeof text, 0);
    struct pdb_str complaint = pdb_str_trim((struct pdb_str){text, (size_t)PDB_MAX(length, 0)});
    return pdb_error_new(PDB_IO, "%s failed with status %d: %.*s", process->argv[0], WEXITSTATUS(status),
                         PDB_STR_ARG(complaint));
}
