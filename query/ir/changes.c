#include "query/ir/changes.h"

#include <ctype.h>
#include <xxhash.h>

#include "schema/inlining.h"
#include "schema/term_text.h"

bool pdb_ir_rules_ignore(struct pdb_ir_rules rules, struct pdb_str key)
{
    static const char *const schedule[] = {"nodeToBlock", "node-to-block", "relativeFrequency"};
    for (size_t i = 0; i < PDB_COUNT_OF(schedule) && !rules.all_properties; i++)
        if (pdb_str_is(key, schedule[i]))
            return true;
    return rules.across_runs && (pdb_str_is(key, "id") || pdb_str_is(key, "idx"));
}

uint64_t pdb_ir_digest(uint64_t digest, struct pdb_str bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.len, digest);
}

/** The length of an identity hash ("@39fdba58") or of an address ("0x7fbaa0403648") at the start of a text, or 0. */
static size_t accident_length(struct pdb_str text)
{
    enum { HASH_DIGITS = 5, MIN_ADDRESS_DIGITS = 12 };
    bool is_hash = pdb_str_skip(&text, PDB_STR("@"));
    if (!is_hash && !pdb_str_skip(&text, PDB_STR("0x")))
        return 0;
    size_t digits = 0, zeros = 0;
    while (digits < text.len && isxdigit((uint8_t)text.data[digits]))
        digits++;
    while (zeros < digits && text.data[zeros] == '0')
        zeros++;
    if (digits < text.len && isalpha((uint8_t)text.data[digits]))
        return 0;
    bool is_clipped = pdb_str_starts_with(pdb_str_slice(text, digits, text.len), PDB_STR("..."));
    if (is_hash)
        return digits >= HASH_DIGITS || is_clipped ? digits + 1 : 0;
    return digits - zeros == MIN_ADDRESS_DIGITS && text.data[zeros] == '7' ? digits + 2 : 0;
}

uint64_t pdb_ir_text_digest(uint64_t digest, struct pdb_str text)
{
    size_t start = 0;
    for (size_t at = 0; at < text.len; at++) {
        size_t length =
            text.data[at] == '@' || text.data[at] == '0' ? accident_length(pdb_str_slice(text, at, text.len)) : 0;
        if (length) {
            digest = pdb_ir_digest(digest, pdb_str_slice(text, start, at));
            start = at + length;
            at = start - 1;
        }
    }
    return pdb_ir_digest(digest, pdb_str_slice(text, start, text.len));
}

uint64_t pdb_ir_value_digest(struct pdb_ir_texts *texts, const struct pdb_term *value)
{
    if (value->kind == PDB_TERM_MENTION)
        value = pdb_term_part(texts->terms, value, 0);
    if (value->kind != PDB_TERM_POSITION)
        return pdb_ir_text_digest(0, pdb_ir_value(texts, value));
    /* Not the lines, which an edit further up the file moves. */
    uint64_t digest = 0;
    struct pdb_inlining_walk stack = pdb_inlining_of(texts->terms, value);
    for (struct pdb_ir_frame frame; pdb_inlining_next(&stack, &frame);)
        digest = pdb_ir_digest(pdb_ir_text_digest(digest + (uint64_t)frame.bci, frame.holder), frame.method);
    return digest;
}

static bool are_alike(struct pdb_ir_texts *texts, struct pdb_ir_rules rules, const struct pdb_ir_change *change)
{
    if (change->before == change->after || pdb_ir_rules_ignore(rules, change->key))
        return true;
    if (!rules.across_runs || change->before == PDB_NO_ID || change->after == PDB_NO_ID)
        return false;
    return pdb_ir_value_digest(texts, pdb_term_at(texts->terms, change->before)) ==
           pdb_ir_value_digest(texts, pdb_term_at(texts->terms, change->after));
}

static int compare_keys(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_ir_change *a = left, *b = right;
    int order = pdb_str_compare(a->key, b->key);
    return order ? order : PDB_COMPARE(pdb_id_pair(a->before, a->after), pdb_id_pair(b->before, b->after));
}

static struct pdb_error *add_properties(struct pdb_ir_texts *texts, const struct pdb_term *node, bool is_after,
                                        pdb_ir_changes *changes)
{
    const struct pdb_term *properties = pdb_term_part(texts->terms, node, PDB_NODE_PROPERTIES);
    for (size_t i = 0; i < properties->part_count; i += 2) {
        pdb_id value = properties->parts[i + 1];
        struct pdb_ir_change change = {pdb_term_part(texts->terms, properties, i)->text, is_after ? PDB_NO_ID : value,
                                       is_after ? value : PDB_NO_ID};
        PDB_TRY(PDB_VEC_PUSH(texts->buffer.arena, changes, change));
    }
    return NULL;
}

struct pdb_error *pdb_ir_changes_find(struct pdb_ir_texts *texts, struct pdb_ir_rules rules,
                                      const struct pdb_term *before, const struct pdb_term *after,
                                      pdb_ir_changes *changes)
{
    /* Releases of Graal keep the same classes in different packages. */
    if (!pdb_str_equal(pdb_simple_class_name(pdb_node_class_name(texts->terms, before)),
                       pdb_simple_class_name(pdb_node_class_name(texts->terms, after))))
        PDB_TRY(PDB_VEC_PUSH(
            texts->buffer.arena, changes,
            (struct pdb_ir_change){PDB_STR("class"), before->parts[PDB_NODE_CLASS], after->parts[PDB_NODE_CLASS]}));
    if (before->parts[PDB_NODE_PROPERTIES] == after->parts[PDB_NODE_PROPERTIES])
        return NULL;

    size_t kept = changes->len;
    PDB_TRY(add_properties(texts, before, false, changes));
    PDB_TRY(add_properties(texts, after, true, changes));
    PDB_SORT(changes->items + kept, changes->len - kept, compare_keys, NULL);
    for (size_t i = kept; i < changes->len;) {
        struct pdb_ir_change change = changes->items[i++];
        for (; i < changes->len && pdb_str_equal(changes->items[i].key, change.key); i++) {
            change.before = PDB_MIN(change.before, changes->items[i].before);
            change.after = PDB_MIN(change.after, changes->items[i].after);
        }
        if (!are_alike(texts, rules, &change))
            changes->items[kept++] = change;
    }
    changes->len = kept;
    return NULL;
}

static void write_side(struct pdb_ir_texts *texts, pdb_id value)
{
    if (value == PDB_NO_ID)
        pdb_out_text(&texts->buffer, "(none)");
    else
        pdb_term_write(&texts->buffer, texts->terms, pdb_term_at(texts->terms, value), PDB_DETAIL_LONG);
}

void pdb_ir_change_write(struct pdb_ir_texts *texts, const struct pdb_ir_change *change)
{
    pdb_out_str(&texts->buffer, change->key);
    pdb_out_text(&texts->buffer, ": ");
    write_side(texts, change->before);
    pdb_out_text(&texts->buffer, " -> ");
    write_side(texts, change->after);
}
