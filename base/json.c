#include "base/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/time.h"

void pdb_json_key(struct pdb_json *json, struct pdb_str key)
{
    if (json->needs_comma)
        pdb_out_char(json->out, ',');
    pdb_escape_json(json->out, key);
    pdb_out_char(json->out, ':');
    json->needs_comma = false;
}

static void begin_value(struct pdb_json *json, const char *key)
{
    if (key)
        pdb_json_key(json, pdb_str_of(key));
    else if (json->needs_comma)
        pdb_out_char(json->out, ',');
}

static void end_value(struct pdb_json *json)
{
    json->needs_comma = json->depth > 0;
    if (json->depth == 0)
        pdb_out_char(json->out, '\n');
}

void pdb_json_raw(struct pdb_json *json, const char *key, struct pdb_str text)
{
    begin_value(json, key);
    pdb_out_str(json->out, text);
    end_value(json);
}

static void write_literal(struct pdb_json *json, const char *key, const char *literal)
{
    pdb_json_raw(json, key, pdb_str_of(literal));
}

static void open_container(struct pdb_json *json, const char *key, char bracket)
{
    begin_value(json, key);
    pdb_out_char(json->out, bracket);
    json->depth++;
    json->needs_comma = false;
}

static void close_container(struct pdb_json *json, char bracket)
{
    pdb_out_char(json->out, bracket);
    json->depth--;
    end_value(json);
}

void pdb_json_object(struct pdb_json *json, const char *key)
{
    open_container(json, key, '{');
}

void pdb_json_end_object(struct pdb_json *json)
{
    close_container(json, '}');
}

void pdb_json_array(struct pdb_json *json, const char *key)
{
    open_container(json, key, '[');
}

void pdb_json_end_array(struct pdb_json *json)
{
    close_container(json, ']');
}

void pdb_json_str(struct pdb_json *json, const char *key, struct pdb_str value)
{
    begin_value(json, key);
    pdb_escape_json(json->out, value);
    end_value(json);
}

void pdb_json_text(struct pdb_json *json, const char *key, const char *value)
{
    pdb_json_str(json, key, pdb_str_of(value));
}

void pdb_json_int(struct pdb_json *json, const char *key, pdb_sum value)
{
    if (value != (int64_t)value) {
        pdb_json_decimal(json, key, value, 0);
        return;
    }
    begin_value(json, key);
    pdb_out_int(json->out, (int64_t)value);
    end_value(json);
}

void pdb_json_decimal(struct pdb_json *json, const char *key, pdb_sum value, int exponent)
{
    write_literal(json, key, pdb_sum_text(value, exponent).text);
}

void pdb_json_double(struct pdb_json *json, const char *key, double value)
{
    char text[32] = "null";
    for (int digits = 15; digits <= 17 && isfinite(value); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    write_literal(json, key, text);
}

void pdb_json_bool(struct pdb_json *json, const char *key, bool value)
{
    write_literal(json, key, value ? "true" : "false");
}

void pdb_json_null(struct pdb_json *json, const char *key)
{
    write_literal(json, key, "null");
}

void pdb_json_time(struct pdb_json *json, const char *key, int64_t time)
{
    pdb_json_text(json, key, pdb_time_text(time).text);
}
