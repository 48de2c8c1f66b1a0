/* Fields are unpacked one statement at a time, as C leaves the order within an initializer open. */
#include "store/codec/header.h"

#include <limits.h>

static bool unpack_bool(struct pdb_unpacker *in)
{
    return pdb_unpack_below(in, 2);
}

void pdb_labels_pack(struct pdb_out *out, struct pdb_labels labels)
{
    pdb_pack_uint(out, labels.len);
    for (size_t i = 0; i < labels.len; i++) {
        const struct pdb_label *label = &labels.items[i];
        pdb_pack_str(out, label->key);
        pdb_pack_str(out, label->text);
        if (pdb_label_is_number(label)) {
            pdb_pack_int(out, label->number);
            pdb_pack_str(out, label->unit);
        }
    }
}

struct pdb_error *pdb_labels_unpack(struct pdb_unpacker *in, struct pdb_arena *arena, struct pdb_labels *out)
{
    size_t count = pdb_unpack_count(in);
    struct pdb_label *labels;
    PDB_TRY(PDB_NEW(arena, count, &labels));
    for (struct pdb_label *label = labels; label < labels + count; label++) {
        label->key = pdb_unpack_str(in);
        label->text = pdb_unpack_str(in);
        if (pdb_label_is_number(label)) {
            label->number = pdb_unpack_int(in);
            label->unit = pdb_unpack_str(in);
        }
    }
    *out = (struct pdb_labels){labels, count};
    return NULL;
}

static void pack_mapping(struct pdb_out *out, const struct pdb_mapping *mapping)
{
    pdb_pack_str(out, mapping->file);
    pdb_pack_str(out, mapping->build_id);
    pdb_pack_uint(out, mapping->start);
    pdb_pack_uint(out, mapping->limit);
    pdb_pack_uint(out, mapping->file_offset);
    pdb_pack_uint(out, mapping->flags);
}

static struct pdb_mapping unpack_mapping(struct pdb_unpacker *in)
{
    struct pdb_mapping mapping;
    mapping.file = pdb_unpack_str(in);
    mapping.build_id = pdb_unpack_str(in);
    mapping.start = pdb_unpack_uint(in);
    mapping.limit = pdb_unpack_uint(in);
    mapping.file_offset = pdb_unpack_uint(in);
    mapping.flags = (unsigned)pdb_unpack_below(in, UINT_MAX);
    return mapping;
}

static void pack_metric(struct pdb_out *out, const struct pdb_metric *metric)
{
    pdb_pack_str(out, metric->kind);
    pdb_pack_str(out, metric->name);
    pdb_pack_str(out, metric->unit);
    pdb_pack_uint(out, (uint64_t)-metric->exponent);
    pdb_pack_uint(out, metric->is_level);
    pdb_pack_uint(out, metric->has_negative);
}

static struct pdb_metric unpack_metric(struct pdb_unpacker *in)
{
    struct pdb_metric metric = {0};
    metric.kind = pdb_unpack_str(in);
    metric.name = pdb_unpack_str(in);
    metric.unit = pdb_unpack_str(in);
    metric.exponent = -(int)pdb_unpack_below(in, PDB_MAX_EXPONENT + 1);
    metric.is_level = unpack_bool(in);
    metric.has_negative = unpack_bool(in);
    return metric;
}

struct pdb_error *pdb_header_pack(struct pdb_arena *arena, const struct pdb_header *header, struct pdb_str *out)
{
    struct pdb_out block = {.arena = arena};
    pdb_pack_uint(&block, header->metrics.len);
    for (size_t i = 0; i < header->metrics.len; i++)
        pack_metric(&block, &header->metrics.items[i]);
    pdb_pack_str(&block, header->default_metric);
    pdb_pack_str(&block, header->period_type);
    pdb_pack_str(&block, header->period_unit);
    pdb_pack_int(&block, header->period);
    pdb_pack_str(&block, header->drop_frames);
    pdb_pack_str(&block, header->keep_frames);
    pdb_pack_str(&block, header->doc_url);
    pdb_pack_strs(&block, &header->comments);
    pdb_pack_uint(&block, header->roster.len);
    for (size_t i = 0; i < header->roster.len; i++)
        pdb_labels_pack(&block, header->roster.items[i]);
    pdb_pack_uint(&block, header->mappings.len);
    for (size_t i = 0; i < header->mappings.len; i++)
        pack_mapping(&block, &header->mappings.items[i]);
    pdb_pack_strs(&block, &header->label_keys);
    pdb_pack_uint(&block, header->time_is_guessed);
    return pdb_out_take(&block, out);
}

struct pdb_error *pdb_header_unpack(struct pdb_arena *arena, struct pdb_str content, struct pdb_header *out)
{
    struct pdb_unpacker in = pdb_unpacker_of(content);
    *out = (struct pdb_header){0};
    for (size_t count = pdb_unpack_count(&in); count > 0; count--)
        PDB_TRY(PDB_VEC_PUSH(arena, &out->metrics, unpack_metric(&in)));
    out->default_metric = pdb_unpack_str(&in);
    out->period_type = pdb_unpack_str(&in);
    out->period_unit = pdb_unpack_str(&in);
    out->period = pdb_unpack_int(&in);
    out->drop_frames = pdb_unpack_str(&in);
    out->keep_frames = pdb_unpack_str(&in);
    out->doc_url = pdb_unpack_str(&in);
    PDB_TRY(pdb_unpack_strs(&in, arena, &out->comments));
    PDB_TRY(PDB_VEC_RESIZE(arena, &out->roster, pdb_unpack_count(&in)));
    for (size_t i = 0; i < out->roster.len; i++)
        PDB_TRY(pdb_labels_unpack(&in, arena, &out->roster.items[i]));
    for (size_t count = pdb_unpack_count(&in); count > 0; count--)
        PDB_TRY(PDB_VEC_PUSH(arena, &out->mappings, unpack_mapping(&in)));
    PDB_TRY(pdb_unpack_strs(&in, arena, &out->label_keys));
    out->time_is_guessed = unpack_bool(&in);
    return pdb_unpack_finish(in);
}

static void pack_summary(struct pdb_out *out, const struct pdb_summary *summary, const pdb_id *scopes)
{
    pdb_pack_str(out, summary->name);
    pdb_pack_int(out, summary->id);
    pdb_pack_int(out, summary->order);
    pdb_pack_int(out, summary->partner);
    pdb_pack_str(out, summary->combine);
    pdb_pack_str(out, summary->finalize);
    pdb_pack_str(out, summary->view);
    pdb_pack_uint(out, summary->is_inclusive);
    pdb_pack_uint(out, summary->is_hidden);
    pdb_pack_uint(out, summary->shows_percent);
    pdb_pack_uint(out, summary->values.len);
    for (size_t i = 0; i < summary->values.len; i++) {
        uint64_t bits;
        memcpy(&bits, &summary->values.items[i].value, sizeof bits);
        pdb_pack_uint(out, scopes[summary->values.items[i].scope]);
        pdb_pack_uint(out, __builtin_bswap64(bits)); /* Round numbers end in zeros, and so come out short. */
    }
}

static struct pdb_error *unpack_summary(struct pdb_unpacker *in, struct pdb_arena *arena, size_t scope_count,
                                        struct pdb_summary *out)
{
    out->name = pdb_unpack_str(in);
    out->id = pdb_unpack_int(in);
    out->order = pdb_unpack_int(in);
    out->partner = pdb_unpack_int(in);
    out->combine = pdb_unpack_str(in);
    out->finalize = pdb_unpack_str(in);
    out->view = pdb_unpack_str(in);
    out->is_inclusive = unpack_bool(in);
    out->is_hidden = unpack_bool(in);
    out->shows_percent = unpack_bool(in);
    PDB_TRY(PDB_VEC_RESIZE(arena, &out->values, pdb_unpack_count(in)));
    for (size_t i = 0; i < out->values.len; i++) {
        out->values.items[i].scope = (pdb_id)pdb_unpack_below(in, scope_count);
        out->values.items[i].value = pdb_double_from_bits(__builtin_bswap64(pdb_unpack_uint(in)));
    }
    return NULL;
}

struct pdb_error *pdb_summaries_pack(struct pdb_arena *arena, const pdb_summaries *summaries, const pdb_id *scopes,
                                     struct pdb_str *out)
{
    struct pdb_out block = {.arena = arena};
    pdb_pack_uint(&block, summaries->len);
    for (size_t i = 0; i < summaries->len; i++)
        pack_summary(&block, &summaries->items[i], scopes);
    return pdb_out_take(&block, out);
}

struct pdb_error *pdb_summaries_unpack(struct pdb_arena *arena, struct pdb_str content, size_t scope_count,
                                       pdb_summaries *out)
{
    struct pdb_unpacker in = pdb_unpacker_of(content);
    *out = (pdb_summaries){0};
    PDB_TRY(PDB_VEC_RESIZE(arena, out, pdb_unpack_count(&in)));
    for (size_t i = 0; i < out->len; i++)
        PDB_TRY(unpack_summary(&in, arena, scope_count, &out->items[i]));
    return pdb_unpack_finish(in);
}
