/* What the daemon and the CLI agree on, beyond HTTP itself. docs/http.md describes it for other clients. */
#pragma once

#include "base/out.h"
#include "query/command.h"

#define PDB_HEALTH_PATH "/healthz"
#define PDB_API_PATH "/api/v1/"

/** The command's exit status. An answer without it is an error object. */
#define PDB_EXIT_HEADER "Profdb-Exit"
/** The command's notes, each percent-encoded, with commas between them. */
#define PDB_NOTES_HEADER "Profdb-Notes"

#define PDB_FORM_TYPE "application/x-www-form-urlencoded"
#define PDB_TAR_TYPE "application/x-tar"
/** The member of a tar body that holds parameters, as a form, if they are too long for the URL. */
#define PDB_PARAMETERS_MEMBER ".profdb/parameters"

/** Writes the path of a command's route. */
void pdb_api_write_path(struct pdb_out *out, const struct pdb_command *command);
/** The command with this route, or NULL. */
const struct pdb_command *pdb_api_find_command(struct pdb_str path);
/** The argument that the body of a request stands for, or NULL. */
const struct pdb_argument *pdb_command_path_argument(const struct pdb_command *command);

/** {"code": ..., "message": ...}, followed by a NUL. */
struct pdb_error *pdb_error_to_json(struct pdb_arena *arena, const struct pdb_error *err, struct pdb_str *out);
/** The error that such an object stands for; NULL if the text is not one. */
struct pdb_error *pdb_error_from_json(struct pdb_str text);

/** Undoes the percent-encoding of a form's field, in which a plus is a space. The result is followed by a NUL. */
struct pdb_error *pdb_form_decode(struct pdb_arena *arena, struct pdb_str text, struct pdb_str *out);
