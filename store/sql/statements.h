/* Every SQL statement, by name. The .def files hold rows of PDB_SQL(NAME, "text"), one file for each subject.
 *
 * Both engines run the same text. Where they differ, PDB_DIALECTS("for SQLite", "for PostgreSQL") stands for all of it
 * or for a piece. PostgreSQL gets ?1 as $1, typed by the value that is first bound to it, and `main.` left out. Its
 * columns are all bigint or bytea, so text is compared and sorted by its bytes there too. */
#pragma once

/* An empty statement does nothing and has no rows. */
#define PDB_ONLY_SQLITE(text) PDB_DIALECTS(text, "")
#define PDB_ONLY_POSTGRES(text) PDB_DIALECTS("", text)

enum pdb_sql {
#define PDB_SQL(name, text) PDB_SQL_##name,
#include "store/sql/all.def"
#undef PDB_SQL
    PDB_SQL_COUNT
};
