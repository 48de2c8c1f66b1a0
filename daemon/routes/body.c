#include "daemon/routes/body.h"

#include "store/ingest/decode/gzip.h"

enum { MAX_GZIP_LAYERS = 3, MAX_PARTS = 100 };

static bool is_word(struct pdb_str text, const char *word)
{
    return pdb_str_is_any_case(pdb_str_trim(text), word);
}

struct pdb_error *pdb_body_unpack(struct pdb_exchange *exchange, struct pdb_arena *arena, struct pdb_str *bytes)
{
    size_t limit = (size_t)exchange->daemon->config->limits->max_unpacked;
    for (int layer = 0; pdb_is_gzip(*bytes); layer++) {
        if (layer == MAX_GZIP_LAYERS)
            return pdb_error_new(PDB_MALFORMED, "the data is gzipped more than %d times", MAX_GZIP_LAYERS);
        struct pdb_error *err = pdb_gunzip(arena, *bytes, limit - exchange->unpacked, bytes);
        if (pdb_error_code(err) == PDB_TOO_LARGE)
            return pdb_error_wrap(err, "the daemon's --max-unpacked is %zu bytes for a request", limit);
        PDB_TRY(err);
        exchange->unpacked += bytes->len;
    }
    return NULL;
}

struct pdb_error *pdb_body_decode(struct pdb_exchange *exchange, struct pdb_arena *arena, struct pdb_str *out)
{
    struct pdb_str encoding = pdb_str_of(pdb_exchange_header(exchange, "Content-Encoding"));
    *out = exchange->body;
    if (encoding.len == 0 || is_word(encoding, "identity"))
        return NULL;
    if (!is_word(encoding, "gzip"))
        return pdb_error_new(PDB_UNSUPPORTED, "the Content-Encoding %s is not supported; gzip is", encoding.data);
    if (out->len && !pdb_is_gzip(*out))
        return pdb_error_new(PDB_MALFORMED, "the Content-Encoding is gzip, but the body is not");
    return pdb_body_unpack(exchange, arena, out);
}

/* Of a header's value such as `form-data; name="profile"`. Empty if it has none of this name. */
static struct pdb_str header_parameter(struct pdb_str header, const char *name)
{
    for (struct pdb_str value, key; pdb_str_split(&header, ';', &value);) {
        if (!pdb_str_split(&value, '=', &key) || !is_word(key, name))
            continue;
        value = pdb_str_trim(value);
        if (pdb_str_skip(&value, PDB_STR("\"")))
            value = pdb_str_slice(value, 0, pdb_str_find(value, PDB_STR("\"")));
        return value;
    }
    return (struct pdb_str){0};
}

/* The bytes start with the rest of the boundary's line. Headers follow, then an empty line. */
static struct pdb_error *read_part(struct pdb_str bytes, struct pdb_file *out)
{
    const struct pdb_str empty_line = PDB_STR("\r\n\r\n");
    size_t end = pdb_str_find(bytes, empty_line);
    if (end == PDB_NOWHERE && !pdb_str_ends_with(bytes, PDB_STR("\r\n")))
        return pdb_error_new(PDB_MALFORMED, "a part of the multipart body has no empty line after its headers");
    *out = (struct pdb_file){.bytes = pdb_str_slice(bytes, end == PDB_NOWHERE ? end : end + empty_line.len, bytes.len)};
    struct pdb_str headers = pdb_str_slice(bytes, 0, end);
    for (struct pdb_str line, name; pdb_str_split(&headers, '\n', &line);)
        if (pdb_str_split(&line, ':', &name) && is_word(name, "Content-Disposition"))
            out->name = header_parameter(line, "name");
    return NULL;
}

struct pdb_error *pdb_body_split(const struct pdb_exchange *exchange, struct pdb_arena *arena, struct pdb_str body,
                                 pdb_files *parts)
{
    struct pdb_str boundary = header_parameter(pdb_str_of(pdb_exchange_header(exchange, "Content-Type")), "boundary");
    if (boundary.len == 0)
        return pdb_error_new(PDB_MALFORMED, "the multipart Content-Type names no boundary");
    struct pdb_str delimiter;
    PDB_TRY(pdb_str_format(arena, &delimiter, "\r\n--%.*s", PDB_STR_ARG(boundary)));

    /* The first boundary need not follow a line. */
    bool is_inside = pdb_str_skip(&body, pdb_str_slice(delimiter, strlen("\r\n"), delimiter.len));
    for (; !is_inside || !pdb_str_starts_with(body, PDB_STR("--")); is_inside = true) {
        size_t end = pdb_str_find(body, delimiter);
        if (end == PDB_NOWHERE)
            return pdb_error_new(PDB_MALFORMED, "the multipart body is cut short: it lacks its closing boundary");
        if (parts->len == MAX_PARTS)
            return pdb_error_new(PDB_TOO_LARGE, "the multipart body is past the limit of %d parts", MAX_PARTS);
        if (is_inside) {
            struct pdb_file part;
            PDB_TRY(read_part(pdb_str_slice(body, 0, end), &part));
            PDB_TRY(PDB_VEC_PUSH(arena, parts, part));
        }
        body = pdb_str_slice(body, end + delimiter.len, body.len);
    }
    return NULL;
}
