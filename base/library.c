#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static struct pdb_error *cannot_load(const struct pdb_library *library)
{
    return pdb_error_new(PDB_UNSUPPORTED, "%s; install the package %s", dlerror(), library->package);
}

/* The library stays loaded until the process ends. */
static struct pdb_error *fill_table(struct pdb_library *library, char *table)
{
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return cannot_load(library);
    for (size_t i = 0; library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (!function)
            return cannot_load(library);
        memcpy(table + i * sizeof function, &function, sizeof function);
    }
    library->is_loaded = true;
    return NULL;
}

struct pdb_error *pdb_library_load(struct pdb_library *library, void *table)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    struct pdb_error *err = library->is_loaded ? NULL : fill_table(library, table);
    pthread_mutex_unlock(&lock);
    return err;
}
