/* Writes a flame graph. The two files carry their data, script and style, and load nothing. */
#pragma once

#include "query/flame/flame.h"

/** What the viewer reads: FlameData in flame_model.js. */
void pdb_flame_write_json(const struct pdb_flame *flame, struct pdb_out *out);
void pdb_flame_write_html(const struct pdb_flame *flame, struct pdb_out *out);
/** A still picture of the first view, which the viewer replaces wherever script runs. */
struct pdb_error *pdb_flame_write_svg(const struct pdb_flame *flame, struct pdb_out *out);
