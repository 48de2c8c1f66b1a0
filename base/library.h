/* Shared libraries that are loaded on first use. libcurl, libmicrohttpd and libarchive bring in dozens of others, which
 * would take longer to load than most queries take to run. A user lists the functions that it needs:
 *
 *     #define FUNCTIONS(X) X(curl_easy_init) X(curl_easy_cleanup)
 *     PDB_LIBRARY(libcurl, "libcurl.so.4", "libcurl4", FUNCTIONS);
 *
 * After PDB_LIBRARY_LOAD(libcurl) it calls libcurl.curl_easy_init(), which has the type in curl's own header. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct pdb_library {
    const char *file;
    const char *package;      /* The Debian package to suggest if the file is missing. */
    const char *const *names; /* Of the table's functions, in order. Ends with NULL. */
    bool is_loaded;
};

#define PDB_LIBRARY_POINTER(name) __typeof__(name) *name;
#define PDB_LIBRARY_NAME(name) #name,

/** Defines `table`, a static struct with a pointer for each function of the list. */
#define PDB_LIBRARY(table, file_name, package_name, LIST)                     \
    static struct {                                                           \
        LIST(PDB_LIBRARY_POINTER)                                             \
    }(table);                                                                 \
    static const char *const table##_names[] = {LIST(PDB_LIBRARY_NAME) NULL}; \
    static struct pdb_library table##_library = {.file = (file_name), .package = (package_name), .names = table##_names}

/** Fills the table, once. Any thread may call it. A missing library is PDB_UNSUPPORTED. */
#define PDB_LIBRARY_LOAD(table) pdb_library_load(&table##_library, &(table))
struct pdb_error *pdb_library_load(struct pdb_library *library, void *table);
