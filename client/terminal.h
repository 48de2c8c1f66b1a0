/* Standard error: notes, errors and the progress bar. Any thread may call these. */
#pragma once

#include "base/str.h"

void pdb_terminal_note(struct pdb_str message);
void pdb_terminal_error(const struct pdb_error *err, bool as_json);
/** Draws only on a terminal, and only once the work has taken a noticeable time. */
void pdb_terminal_progress(size_t done, size_t total);
void pdb_terminal_clear_progress(void);
