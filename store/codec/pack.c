#include "store/codec/pack.h"

void pdb_pack_sum(struct pdb_out *out, pdb_sum value)
{
    int64_t low = (int64_t)value;
    pdb_pack_int(out, low);
    pdb_pack_int(out, (int64_t)(((unsigned __int128)value - (unsigned __int128)low) >> 64));
}

void pdb_pack_str(struct pdb_out *out, struct pdb_str str)
{
    pdb_pack_uint(out, str.len);
    pdb_out_str(out, str);
}

void pdb_pack_strs(struct pdb_out *out, const pdb_strs *strs)
{
    pdb_pack_uint(out, strs->len);
    for (size_t i = 0; i < strs->len; i++)
        pdb_pack_str(out, strs->items[i]);
}

struct pdb_varint pdb_unpack_long_varint(struct pdb_str bytes, size_t offset)
{
    struct pdb_cursor cursor = {bytes, offset};
    uint64_t value = 0;
    struct pdb_error *err = offset < bytes.len ? pdb_cursor_varint(&cursor, &value) : NULL;
    if (!err)
        return (struct pdb_varint){value, cursor.offset - offset};
    pdb_error_free(err);
    return (struct pdb_varint){0};
}

pdb_sum pdb_unpack_sum(struct pdb_unpacker *in)
{
    unsigned __int128 low = (unsigned __int128)pdb_unpack_int(in);
    return (pdb_sum)(low + ((unsigned __int128)pdb_unpack_int(in) << 64));
}

struct pdb_str pdb_unpack_str(struct pdb_unpacker *in)
{
    size_t length = pdb_unpack_count(in);
    in->cursor.offset += length;
    return pdb_str_slice(in->cursor.bytes, in->cursor.offset - length, in->cursor.offset);
}

struct pdb_error *pdb_unpack_strs(struct pdb_unpacker *in, struct pdb_arena *arena, pdb_strs *out)
{
    for (size_t count = pdb_unpack_count(in); count > 0; count--)
        PDB_TRY(PDB_VEC_PUSH(arena, out, pdb_unpack_str(in)));
    return NULL;
}
