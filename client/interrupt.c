#include "client/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

static atomic_bool is_deferred;
static atomic_int pending_signal;
static _Atomic(const char *) scratch_file;

static void die_by(int number)
{
    const char *path = scratch_file;
    if (path)
        unlink(path);
    signal(number, SIG_DFL);
    raise(number);
}

static void on_signal(int number)
{
    if (!is_deferred || atomic_exchange(&pending_signal, number) != 0)
        die_by(number);
}

void pdb_interrupt_install(void)
{
    /* Without SA_RESTART, so that a wait for standard input ends too. */
    struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void pdb_interrupt_defer(void)
{
    is_deferred = true;
}

bool pdb_interrupt_is_pending(void)
{
    return pending_signal != 0;
}

void pdb_interrupt_set_scratch_file(const char *path)
{
    scratch_file = path;
}

void pdb_interrupt_deliver(void)
{
    if (pending_signal != 0)
        die_by(pending_signal);
}
