/* Errors. A function that can fail returns a pointer to one, and NULL is success. An error has a code for programs
 * and a message for people, to which each layer adds what only it knows: "cpu.pb: byte 812: need 9 bytes, have 2". */
#pragma once

#include <stddef.h>

#include "base/macros.h"

enum pdb_code {
    PDB_OK,
    PDB_USAGE,       /* A wrong command, option or argument. */
    PDB_MALFORMED,   /* An input that is damaged or in no known format. */
    PDB_NOT_FOUND,   /* A file, profile, function or other named thing that does not exist. */
    PDB_TOO_LARGE,   /* Past a stated limit. */
    PDB_UNSUPPORTED, /* Understood, but not something that profdb can do here. */
    PDB_DENIED,
    PDB_UNAVAILABLE, /* Worth another try later: a busy lock, a full disk, a daemon that is down. */
    PDB_CANCELLED,
    PDB_CORRUPT, /* Stored data that fails its checks. */
    PDB_IO,
    PDB_NO_MEMORY,
};

struct pdb_error;

/** Returns from the calling function if the call fails. */
#define PDB_TRY(call)                        \
    do {                                     \
        struct pdb_error *try_err_ = (call); \
        if (try_err_)                        \
            return try_err_;                 \
    } while (0)

#define PDB_NEW_ERROR __attribute__((returns_nonnull, warn_unused_result))

PDB_NEW_ERROR struct pdb_error *pdb_error_new(enum pdb_code code, const char *format, ...) PDB_PRINTF(2, 3);
/** The message, then ": " and the text of the errno value, whose nearest code it takes. */
PDB_NEW_ERROR struct pdb_error *pdb_error_system(int number, const char *format, ...) PDB_PRINTF(2, 3);
/** Allocates nothing. */
PDB_NEW_ERROR struct pdb_error *pdb_error_no_memory(void);
/** Consumes err and returns it with a prefix and ": ". */
PDB_NEW_ERROR struct pdb_error *pdb_error_prefix(struct pdb_error *err, const char *format, ...) PDB_PRINTF(2, 3);
/** The same for the result of a call: success passes through, and costs nothing. */
#define pdb_error_wrap(call, ...)                                  \
    ({                                                             \
        struct pdb_error *wrapped_ = (call);                       \
        wrapped_ ? pdb_error_prefix(wrapped_, __VA_ARGS__) : NULL; \
    })

/** PDB_OK for NULL. */
enum pdb_code pdb_error_code(const struct pdb_error *err);
/** May quote its input: print it through an escape routine. */
const char *pdb_error_message(const struct pdb_error *err);
void pdb_error_free(struct pdb_error *err);     /* Accepts NULL, like every destructor. */
void pdb_error_release(struct pdb_error **err); /* For PDB_SCOPED. */

/** The first of two results that is a failure. Frees the other. */
static inline struct pdb_error *pdb_error_first(struct pdb_error *first, struct pdb_error *second)
{
    if (first)
        pdb_error_free(second);
    return first ? first : second;
}

/** Turns an error with this code into success. */
static inline struct pdb_error *pdb_error_ignore(struct pdb_error *err, enum pdb_code code)
{
    if (pdb_error_code(err) != code)
        return err;
    pdb_error_free(err);
    return NULL;
}

/** The code's spelling in JSON, such as "invalid_argument". */
const char *pdb_code_name(enum pdb_code code);
/** The reverse; PDB_IO for an unknown name. */
enum pdb_code pdb_code_from_name(const char *name);

#ifdef __clang_analyzer__
/* clang-tidy 14 ignores returns_nonnull, and would follow paths on which a failure is taken for success. */
#define PDB_NEVER_NULL(call)              \
    ({                                    \
        struct pdb_error *made_ = (call); \
        if (!made_)                       \
            __builtin_unreachable();      \
        made_;                            \
    })
#define pdb_error_new(...) PDB_NEVER_NULL(pdb_error_new(__VA_ARGS__))
#define pdb_error_system(...) PDB_NEVER_NULL(pdb_error_system(__VA_ARGS__))
#define pdb_error_no_memory() PDB_NEVER_NULL(pdb_error_no_memory())
#define pdb_error_prefix(...) PDB_NEVER_NULL(pdb_error_prefix(__VA_ARGS__))
#endif
