/* Reading JSON with cJSON. Every accessor takes NULL and values of the wrong type, and then gives nothing. */
#pragma once

#include <cjson/cJSON.h>

#include "base/str.h"

/** The document lasts as long as the arena, and counts against its limit. Errors name the byte. */
struct pdb_error *pdb_cjson_parse(struct pdb_arena *arena, struct pdb_str text, const cJSON **out);
/** For detection: tells whether the text is an object with this key at its top level. It may be cut after the key. */
bool pdb_cjson_has_key(struct pdb_str text, const char *key);

static inline const cJSON *pdb_cjson_get(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/** The first item of an array or an object; `next` leads to the others. */
static inline const cJSON *pdb_cjson_first(const cJSON *container)
{
    return container ? container->child : NULL;
}

static inline struct pdb_str pdb_cjson_text(const cJSON *object, const char *key)
{
    return pdb_str_of(cJSON_GetStringValue(pdb_cjson_get(object, key)));
}

/** The fallback, unless the value is a whole number that a double holds exactly. */
int64_t pdb_cjson_int(const cJSON *value, int64_t fallback);
