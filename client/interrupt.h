/* Ctrl-C and SIGTERM. While there is nothing to lose they end the process at once. While it writes, the first one only
 * asks the command to stop, so that it can commit and say how far it came; a second one ends the process. */
#pragma once

#include <stdbool.h>

/** Also ignores SIGPIPE and SIGXFSZ, so that those failures arrive as errors. */
void pdb_interrupt_install(void);
/** From now on the first signal is only recorded. */
void pdb_interrupt_defer(void);
/** Any thread may ask. */
bool pdb_interrupt_is_pending(void);
/** A file to remove if a signal ends the process; NULL for none. */
void pdb_interrupt_set_scratch_file(const char *path);
/** Ends the process by the recorded signal, if there is one: only then does a shell stop its loop. */
void pdb_interrupt_deliver(void);
