#include "daemon/api/protocol.h"

#include <cjson/cJSON.h>

#include "base/json.h"

static const char *route_name(const struct pdb_command *command)
{
    return command->route ? command->route : command->name;
}

static char route_byte(char byte)
{
    return (char)(byte == ' ' ? '/' : byte);
}

void pdb_api_write_path(struct pdb_out *out, const struct pdb_command *command)
{
    pdb_out_text(out, PDB_API_PATH);
    for (const char *at = route_name(command); *at; at++)
        pdb_out_char(out, route_byte(*at));
}

const struct pdb_command *pdb_api_find_command(struct pdb_str path)
{
    if (!pdb_str_skip(&path, PDB_STR(PDB_API_PATH)))
        return NULL;
    for (const struct pdb_command *const *command = pdb_commands; *command; command++) {
        struct pdb_str name = pdb_str_of(route_name(*command));
        size_t same = 0;
        while (same < PDB_MIN(name.len, path.len) && route_byte(name.data[same]) == path.data[same])
            same++;
        if (same == name.len && same == path.len && (*command)->run)
            return *command;
    }
    return NULL;
}

const struct pdb_argument *pdb_command_path_argument(const struct pdb_command *command)
{
    for (size_t i = 0; i < PDB_MAX_ARGUMENTS; i++)
        if (command->arguments[i].kind == PDB_ARGUMENT_PATH)
            return &command->arguments[i];
    return NULL;
}

struct pdb_error *pdb_error_to_json(struct pdb_arena *arena, const struct pdb_error *err, struct pdb_str *out)
{
    struct pdb_out text = {.arena = arena};
    struct pdb_json json = {.out = &text};
    pdb_json_object(&json, NULL);
    pdb_json_text(&json, "code", pdb_code_name(pdb_error_code(err)));
    pdb_json_text(&json, "message", pdb_error_message(err));
    pdb_json_end_object(&json);
    return pdb_out_take(&text, out);
}

struct pdb_error *pdb_error_from_json(struct pdb_str text)
{
    cJSON *object = cJSON_ParseWithLength(text.data, text.len);
    const char *code = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, "code"));
    const char *message = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, "message"));
    struct pdb_error *err = code && message ? pdb_error_new(pdb_code_from_name(code), "%s", message) : NULL;
    cJSON_Delete(object);
    return err;
}

struct pdb_error *pdb_form_decode(struct pdb_arena *arena, struct pdb_str text, struct pdb_str *out)
{
    char *decoded;
    PDB_TRY(PDB_NEW(arena, text.len + 1, &decoded));
    size_t len = 0;
    for (size_t i = 0; i < text.len; i++) {
        uint64_t byte = text.data[i] == '+' ? ' ' : (uint8_t)text.data[i];
        if (byte == '%') {
            struct pdb_str digits = pdb_str_slice(text, i + 1, i + 3);
            if (digits.len < 2 || !pdb_str_to_uint(digits, 16, &byte) || byte == 0)
                return pdb_error_new(PDB_USAGE, "bad escape '%%%.*s' in a parameter", PDB_STR_ARG(digits));
            i += digits.len;
        } else if (byte == 0) {
            return pdb_error_new(PDB_USAGE, "a parameter holds a NUL byte");
        }
        decoded[len++] = (char)byte;
    }
    *out = (struct pdb_str){decoded, len};
    return NULL;
}
