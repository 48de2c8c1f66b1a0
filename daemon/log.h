/* Lines on standard error: the daemon's log, and the CLI's notes and errors. Any thread may write one. */
#pragma once

#include "base/str.h"

/** Writes the prefix and the message, escaped line by line, in one piece. */
void pdb_log_message(const char *prefix, struct pdb_str message);

enum pdb_log_format { PDB_LOG_TEXT, PDB_LOG_JSON };
void pdb_log_set_format(enum pdb_log_format format);
/** One line that starts with the time. */
void pdb_log(const char *format, ...) PDB_PRINTF(1, 2);
/** The same, for what an operator should look into. */
void pdb_log_warning(const char *format, ...) PDB_PRINTF(1, 2);
/** The same, for what ends the daemon. */
void pdb_log_error(const char *format, ...) PDB_PRINTF(1, 2);
