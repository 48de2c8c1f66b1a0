/* The parts of a function's name, for Go, Java, C++ and languages that spell names like one of them. */
#pragma once

#include "schema/catalog.h"

/** The class or receiver type; for a free function, its package or namespace. */
struct pdb_error *pdb_function_class(struct pdb_arena *arena, const struct pdb_function *function, struct pdb_str *out);
/** The package or namespace. It borrows from the name. */
struct pdb_str pdb_function_package(const struct pdb_function *function);

/** A name without its directories, packages or namespaces, for where room is scarce: "java.util.Map.get(int)" gives
 * "Map.get". */
struct pdb_error *pdb_name_shorten(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out);
