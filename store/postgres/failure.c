#include "store/postgres/failure.h"

#include "base/out.h"

/* The first row whose state begins the server's applies. */
static const struct {
    const char *state;
    enum pdb_code code;
    const char *meaning;
} failures[] = {
    {"08P01", PDB_IO, "the server reports"},
    {"08", PDB_UNAVAILABLE, "the connection to the server was lost"},
    {"23", PDB_CORRUPT, "the database is damaged"},
    {"25006", PDB_UNAVAILABLE, "the server takes no writes"},
    {"25P03", PDB_UNAVAILABLE, "this process held up other writers for too long"},
    {"40", PDB_UNAVAILABLE, "the server gave the transaction up"},
    {"42501", PDB_DENIED, "the database's user lacks a right"},
    {"42P01", PDB_NOT_FOUND, "a table is missing"},
    {"42P06", PDB_UNSUPPORTED, "not a profdb database"},
    {"53", PDB_UNAVAILABLE, "the server is short of room"},
    {"54", PDB_TOO_LARGE, "past a limit of PostgreSQL"},
    {"55P03", PDB_UNAVAILABLE, "another writer has held the database for too long"},
    {"57", PDB_UNAVAILABLE, "the server stopped the work"},
    {"XX001", PDB_CORRUPT, "the database is damaged"},
    {"XX002", PDB_CORRUPT, "the database is damaged"},
    {"", PDB_IO, "the server reports"},
};

/* libpq gives a line for each host that it tried, and indented lines of advice, which are left out. */
static struct pdb_error *explain(enum pdb_code code, const char *meaning, const char *message)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out out = {.arena = &arena};
    struct pdb_str line, previous = {0};
    pdb_out_text(&out, meaning);
    for (struct pdb_str rest = pdb_str_of(message); pdb_str_split(&rest, '\n', &line);) {
        if (line.len == 0 || line.data[0] == '\t' || pdb_str_equal(line, previous))
            continue;
        pdb_out_text(&out, previous.len ? "; " : ": ");
        pdb_out_str(&out, line);
        previous = line;
    }
    struct pdb_error *err = pdb_out_take(&out, &line);
    return err ? err : pdb_error_new(code, "%s", line.data);
}

/* There is no SQLSTATE to go by. A server that speaks another language gets the last case, with its own words. */
struct pdb_error *pdb_postgres_refused(const char *message, bool needs_password)
{
    if (needs_password)
        return explain(PDB_DENIED, "the server wants a password; give it in ~/.pgpass or $PGPASSWORD", message);
    if (strstr(message, "password authentication failed"))
        return explain(PDB_DENIED, "wrong user or password", message);
    if (strstr(message, "authentication failed") || strstr(message, "pg_hba.conf") || strstr(message, "FATAL:  role"))
        return explain(PDB_DENIED, "the server does not admit this user", message);
    if (strstr(message, "FATAL:  database") && strstr(message, "does not exist"))
        return explain(PDB_IO, "the server has no such database; `createdb` makes one", message);
    if (strstr(message, "hot standby"))
        return explain(PDB_UNAVAILABLE, "no server is the primary", message);
    return explain(PDB_UNAVAILABLE, "cannot connect to the server", message);
}

struct pdb_error *pdb_postgres_lost(const char *message)
{
    return pdb_postgres_failed("08", message);
}

struct pdb_error *pdb_postgres_failed(const char *state, const char *message)
{
    size_t i = 0;
    while (!pdb_str_starts_with(pdb_str_of(state), pdb_str_of(failures[i].state)))
        i++;
    return explain(failures[i].code, failures[i].meaning, message);
}
