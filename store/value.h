/* A value of SQL. */
#pragma once

#include "base/str.h"

struct pdb_value {
    enum { PDB_VALUE_NULL, PDB_VALUE_INT, PDB_VALUE_REAL, PDB_VALUE_TEXT, PDB_VALUE_BLOB } type;
    union {
        int64_t number;
        double real;
        struct pdb_str bytes;
    };
};
#define PDB_NULL ((struct pdb_value){.type = PDB_VALUE_NULL})
#define PDB_INT(value) ((struct pdb_value){.type = PDB_VALUE_INT, .number = (int64_t)(value)})
#define PDB_REAL(value) ((struct pdb_value){.type = PDB_VALUE_REAL, .real = (value)})
#define PDB_TEXT(str) ((struct pdb_value){.type = PDB_VALUE_TEXT, .bytes = (str)})
#define PDB_BLOB(str) ((struct pdb_value){.type = PDB_VALUE_BLOB, .bytes = (str)})
