#include "daemon/routes/digits.h"

#include "store/ingest/decode/text.h"

/* -1 for what is no digit. */
static int digit_value(char digit, enum pdb_digits kind)
{
    uint64_t value;
    if (kind == PDB_HEXADECIMAL)
        return pdb_str_to_uint((struct pdb_str){&digit, 1}, 16, &value) ? (int)value : -1;
    if (digit >= 'A' && digit <= 'Z')
        return digit - 'A';
    if (digit >= 'a' && digit <= 'z')
        return digit - 'a' + 26;
    if (pdb_is_digit(digit))
        return digit - '0' + 52;
    return digit == '+' || digit == '-' ? 62 : digit == '/' || digit == '_' ? 63 : -1;
}

struct pdb_error *pdb_digits_decode(struct pdb_arena *arena, struct pdb_str text, enum pdb_digits kind,
                                    struct pdb_str *out)
{
    while (pdb_str_ends_with(text, PDB_STR("=")))
        text.len--;
    char *bytes;
    size_t size = 0;
    PDB_TRY(PDB_NEW(arena, text.len, &bytes));
    unsigned pending = 0, pending_bits = 0;
    for (size_t i = 0; i < text.len; i++) {
        int value = digit_value(text.data[i], kind);
        if (value < 0 && (text.data[i] == '\n' || text.data[i] == '\r'))
            continue;
        if (value < 0)
            return pdb_error_new(PDB_MALFORMED, "expected %s", kind == PDB_BASE64 ? "base64" : "hexadecimal digits");
        pending = pending << kind | (unsigned)value;
        pending_bits += kind;
        if (pending_bits >= 8) {
            pending_bits -= 8;
            bytes[size++] = (char)(pending >> pending_bits);
        }
    }
    *out = (struct pdb_str){bytes, size};
    return NULL;
}
