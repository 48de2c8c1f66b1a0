/* Streams JSON. cJSON reads JSON for us but cannot write ours: its numbers are doubles, its strings stop at NUL, and it
 * holds the whole document in memory.
 *
 * Each call takes the member's key, or NULL inside an array and at the top. A newline follows the outermost value. */
#pragma once

#include "base/out.h"
#include "base/sum.h"

/** Start it as {.out = out}. */
struct pdb_json {
    struct pdb_out *out;
    unsigned depth;
    bool needs_comma;
};

void pdb_json_object(struct pdb_json *json, const char *key);
void pdb_json_end_object(struct pdb_json *json);
void pdb_json_array(struct pdb_json *json, const char *key);
void pdb_json_end_array(struct pdb_json *json);
/** Writes a key that comes from data. Give the value that follows a NULL key. */
void pdb_json_key(struct pdb_json *json, struct pdb_str key);

void pdb_json_str(struct pdb_json *json, const char *key, struct pdb_str value);
void pdb_json_text(struct pdb_json *json, const char *key, const char *value);
void pdb_json_int(struct pdb_json *json, const char *key, pdb_sum value);
/** value x 10^exponent, exactly. */
void pdb_json_decimal(struct pdb_json *json, const char *key, pdb_sum value, int exponent);
/** The shortest digits that read back the same; null if the value is not finite. */
void pdb_json_double(struct pdb_json *json, const char *key, double value);
void pdb_json_bool(struct pdb_json *json, const char *key, bool value);
void pdb_json_null(struct pdb_json *json, const char *key);
/** Text that is JSON already: a value, or several values or members with commas between them. */
void pdb_json_raw(struct pdb_json *json, const char *key, struct pdb_str text);
/** Unix nanoseconds, as RFC 3339 in UTC. */
void pdb_json_time(struct pdb_json *json, const char *key, int64_t time);
