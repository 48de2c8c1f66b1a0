/* Cancelling work that is too deep to know whose it is, such as matching a pattern or waiting for a program. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/** From now on, this thread's work asks the function whether it is still wanted. NULL ends that. */
void pdb_cancel_watch(bool (*is_cancelled)(const void *target), const void *target);
/** PDB_CANCELLED if it is not. This asks only every few milliseconds, and so is cheap enough for inner loops. */
struct pdb_error *pdb_cancel_check(void);
