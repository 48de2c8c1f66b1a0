/* Every SQL statement, by name. The .def files hold rows of PDB_SQL(NAME, "text"), one file for each subject. */
#pragma once

enum pdb_sql {
#define PDB_SQL(name, text) PDB_SQL_##name,
#include "store/sql/all.def"
#undef PDB_SQL
    PDB_SQL_COUNT
};
