#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef pdb_error_new
#undef pdb_error_system
#undef pdb_error_no_memory
#undef pdb_error_prefix

struct pdb_error {
    enum pdb_code code;
    char *message;
};

static struct pdb_error no_memory = {PDB_NO_MEMORY, "out of memory"};

static const char *const code_names[] = {
    [PDB_OK] = "ok",
    [PDB_USAGE] = "invalid_argument",
    [PDB_MALFORMED] = "malformed_input",
    [PDB_NOT_FOUND] = "not_found",
    [PDB_TOO_LARGE] = "resource_exhausted",
    [PDB_UNSUPPORTED] = "unimplemented",
    [PDB_DENIED] = "permission_denied",
    [PDB_UNAVAILABLE] = "unavailable",
    [PDB_CANCELLED] = "canceled",
    [PDB_CORRUPT] = "data_loss",
    [PDB_IO] = "internal",
    [PDB_NO_MEMORY] = "out_of_memory",
};

/** The formatted text, followed by ": " and the cause if there is one. NULL if out of memory. */
static char *compose(const char *cause, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return NULL;
    if (!cause)
        return text;
    char *joined;
    int length = asprintf(&joined, "%s: %s", text, cause);
    free(text);
    return length < 0 ? NULL : joined;
}

static struct pdb_error *adopt(enum pdb_code code, char *message)
{
    struct pdb_error *err = message ? malloc(sizeof *err) : NULL;
    if (!err) {
        free(message);
        return &no_memory;
    }
    *err = (struct pdb_error){code, message};
    return err;
}

struct pdb_error *pdb_error_new(enum pdb_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = compose(NULL, format, arguments);
    va_end(arguments);
    return adopt(code, message);
}

static enum pdb_code code_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return PDB_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS:
        return PDB_DENIED;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EAGAIN:
    case ECONNREFUSED:
        return PDB_UNAVAILABLE;
    case ENOMEM:
        return PDB_NO_MEMORY;
    default:
        return PDB_IO;
    }
}

struct pdb_error *pdb_error_system(int number, const char *format, ...)
{
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    char *message = compose(strerror_r(number, cause, sizeof cause), format, arguments);
    va_end(arguments);
    return adopt(code_of_errno(number), message);
}

struct pdb_error *pdb_error_no_memory(void)
{
    return &no_memory;
}

struct pdb_error *pdb_error_prefix(struct pdb_error *err, const char *format, ...)
{
    if (err == &no_memory)
        return err;
    va_list arguments;
    va_start(arguments, format);
    char *message = compose(err->message, format, arguments);
    va_end(arguments);
    if (message) {
        free(err->message);
        err->message = message;
    }
    return err;
}

enum pdb_code pdb_error_code(const struct pdb_error *err)
{
    return err ? err->code : PDB_OK;
}

const char *pdb_error_message(const struct pdb_error *err)
{
    return err->message;
}

void pdb_error_free(struct pdb_error *err)
{
    if (!err || err == &no_memory)
        return;
    free(err->message);
    free(err);
}

void pdb_error_release(struct pdb_error **err)
{
    pdb_error_free(*err);
    *err = NULL;
}

const char *pdb_code_name(enum pdb_code code)
{
    return code_names[code];
}

enum pdb_code pdb_code_from_name(const char *name)
{
    for (enum pdb_code code = PDB_USAGE; code < PDB_COUNT_OF(code_names); code++)
        if (strcmp(name, code_names[code]) == 0)
            return code;
    return PDB_IO;
}
