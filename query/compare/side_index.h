/* Indexes the two things that are compared: profiles, source texts or compiler graphs. */
#pragma once

enum pdb_side_index { PDB_BEFORE, PDB_AFTER, PDB_SIDES };
