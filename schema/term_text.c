#include "schema/term_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "schema/graph.h"
#include "schema/inlining.h"

enum { MAX_TEXT = 1 << 20 };

/** Tells a loop to stop, and marks the place. */
static bool is_full(struct pdb_out *out)
{
    if (out->buffer.len < MAX_TEXT)
        return false;
    pdb_out_text(out, "...");
    return true;
}

struct pdb_str pdb_simple_class_name(struct pdb_str name)
{
    size_t dot = pdb_str_find_last(name, '.');
    return dot == PDB_NOWHERE ? name : pdb_str_slice(name, dot + 1, name.len);
}

static struct pdb_str short_node_name(const struct pdb_terms *terms, const struct pdb_term *node_class)
{
    struct pdb_str name = pdb_simple_class_name(pdb_term_part(terms, node_class, PDB_NODE_CLASS_CLASS)->text);
    if (pdb_str_ends_with(name, PDB_STR("Node")) && !pdb_str_is(name, "StartNode") && !pdb_str_is(name, "EndNode"))
        name.len -= strlen("Node");
    return name;
}

double pdb_term_real(const struct pdb_term *value)
{
    if (value->kind == PDB_TERM_DOUBLE)
        return pdb_double_from_bits((uint64_t)value->numbers[0]);
    uint32_t bits = (uint32_t)value->numbers[0];
    float single;
    memcpy(&single, &bits, sizeof single);
    return single;
}

/** The fewest digits, but at least two, that read back as this size, and the power of ten of the first. */
struct decimal {
    char digits[32];
    int count, exponent;
};

static struct decimal shortest_decimal(double size, bool is_single)
{
    struct decimal decimal = {.count = 1};
    char *text = decimal.digits;
    do
        snprintf(text, sizeof decimal.digits, "%.*e", decimal.count++, size);
    while (decimal.count < 17 && (is_single ? strtof(text, NULL) : strtod(text, NULL)) != size);
    decimal.exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    memmove(text + 1, text + 2, (size_t)decimal.count - 1); /* Over the point. */
    if (text[decimal.count - 1] == '0')
        decimal.count--;
    return decimal;
}

/** As Java prints it. */
static void write_real(struct pdb_out *out, const struct pdb_term *term)
{
    double value = pdb_term_real(term);
    if (signbit(value) && !isnan(value))
        pdb_out_char(out, '-');
    if (!isfinite(value)) {
        pdb_out_text(out, isnan(value) ? "NaN" : "Infinity");
        return;
    }
    struct decimal decimal = shortest_decimal(fabs(value), term->kind == PDB_TERM_FLOAT);
    bool is_plain = decimal.exponent >= -3 && decimal.exponent < 7;
    int whole = is_plain ? decimal.exponent + 1 : 1; /* Digits before the point. */
    for (int i = PDB_MIN(0, whole - 1); i < PDB_MAX(decimal.count, whole + 1); i++) {
        if (i == whole)
            pdb_out_char(out, '.');
        pdb_out_str(out, i >= 0 && i < decimal.count ? (struct pdb_str){decimal.digits + i, 1} : PDB_STR("0"));
    }
    if (!is_plain)
        pdb_out_printf(out, "E%d", decimal.exponent);
}

static void write_list(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *list, size_t count,
                       const char *brackets)
{
    pdb_out_char(out, brackets[0]);
    for (size_t i = 0; i < count && !is_full(out); i++) {
        pdb_out_text(out, i ? ", " : "");
        pdb_term_write(out, terms, pdb_term_part(terms, list, i), PDB_DETAIL_LONG);
    }
    pdb_out_char(out, brackets[1]);
}

static void write_member(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *member,
                         enum pdb_term_detail detail)
{
    struct pdb_str holder = pdb_term_part(terms, member, PDB_MEMBER_CLASS)->text;
    bool is_enum = member->kind == PDB_TERM_ENUM, is_short = detail == PDB_DETAIL_SHORT;
    if (!is_enum || !is_short) {
        pdb_out_str(out, is_enum || is_short ? pdb_simple_class_name(holder) : holder);
        pdb_out_char(out, '.');
    }
    pdb_out_str(out, pdb_term_part(terms, member, PDB_MEMBER_NAME)->text);
    if (member->kind == PDB_TERM_METHOD && detail == PDB_DETAIL_LONG) {
        const struct pdb_term *signature = pdb_term_part(terms, member, PDB_MEMBER_TYPE);
        write_list(out, terms, signature, signature->part_count ? signature->part_count - 1 : 0, "()");
    }
}

static void write_innermost_frame(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *position)
{
    struct pdb_inlining_walk stack = pdb_inlining_of(terms, position);
    struct pdb_ir_frame frame;
    if (pdb_inlining_next(&stack, &frame))
        pdb_ir_frame_write(out, &frame);
}

void pdb_term_write(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *value,
                    enum pdb_term_detail detail)
{
    switch (value->kind) {
    case PDB_TERM_STRING:
        pdb_out_str(out, value->text);
        break;
    case PDB_TERM_BOOL:
        pdb_out_text(out, value->numbers[0] ? "true" : "false");
        break;
    case PDB_TERM_INT:
    case PDB_TERM_LONG:
        pdb_out_int(out, value->numbers[0]);
        break;
    case PDB_TERM_FLOAT:
    case PDB_TERM_DOUBLE:
        write_real(out, value);
        break;
    case PDB_TERM_ARRAY:
        write_list(out, terms, value, value->part_count, "[]");
        break;
    case PDB_TERM_CLASS:
        pdb_out_str(out, detail == PDB_DETAIL_SHORT ? pdb_simple_class_name(value->text) : value->text);
        break;
    case PDB_TERM_ENUM:
    case PDB_TERM_FIELD:
    case PDB_TERM_METHOD:
        write_member(out, terms, value, detail);
        break;
    case PDB_TERM_SIGNATURE:
        write_list(out, terms, value, value->part_count - 1, "()");
        pdb_out_str(out, pdb_term_part(terms, value, value->part_count - 1)->text);
        break;
    case PDB_TERM_POSITION:
        write_innermost_frame(out, terms, value);
        break;
    case PDB_TERM_NODE_CLASS:
        pdb_out_str(out, pdb_term_part(terms, value, PDB_NODE_CLASS_CLASS)->text);
        break;
    case PDB_TERM_MENTION:
        pdb_out_printf(out, "%" PRId64 " : ", value->numbers[0]);
        pdb_out_str(out, short_node_name(terms, pdb_term_part(terms, value, 0)));
        break;
    case PDB_TERM_GRAPH:
        pdb_out_printf(out, "graph of %" PRIu32 " nodes", pdb_term_part(terms, value, PDB_GRAPH_NODES)->part_count);
        break;
    default:
        pdb_out_text(out, pdb_term_kind_name(value->kind));
    }
}

struct placeholder {
    bool is_input;
    struct pdb_str name;
    enum pdb_term_detail detail;
};

/** Takes {p#NAME} or {i#NAME}, with an optional /l, /m or /s, off the front of a template. */
static bool take_placeholder(struct pdb_str *template, struct placeholder *out)
{
    struct pdb_str rest = *template;
    *out = (struct placeholder){.is_input = pdb_str_skip(&rest, PDB_STR("{i#"))};
    if (!out->is_input && !pdb_str_skip(&rest, PDB_STR("{p#")))
        return false;
    size_t length = 0;
    while (length < rest.len &&
           (isalnum((uint8_t)rest.data[length]) || rest.data[length] == '$' || rest.data[length] == '_'))
        length++;
    out->name = pdb_str_slice(rest, 0, length);
    rest = pdb_str_slice(rest, length, rest.len);
    if (pdb_str_skip(&rest, PDB_STR("/s")))
        out->detail = PDB_DETAIL_SHORT;
    else if (pdb_str_skip(&rest, PDB_STR("/m")))
        out->detail = PDB_DETAIL_MEDIUM;
    else
        pdb_str_skip(&rest, PDB_STR("/l"));
    if (length == 0 || !pdb_str_skip(&rest, PDB_STR("}")))
        return false;
    *template = rest;
    return true;
}

static void write_inputs(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *node,
                         struct pdb_str name)
{
    const char *separator = "";
    struct pdb_ports ports = {.terms = terms, .node = node};
    while (pdb_ports_next(&ports)) {
        if (!ports.is_input || !pdb_str_equal(ports.name, name))
            continue;
        for (size_t i = 0; i < ports.slot_count; i++) {
            if (pdb_slot_is_used(ports.slots[i])) {
                pdb_out_printf(out, "%s%" PRId64, separator, ports.slots[i]);
                separator = ", ";
            }
        }
    }
}

static void copy_first_byte(struct pdb_out *out, struct pdb_str *text)
{
    pdb_out_char(out, text->data[0]);
    *text = pdb_str_slice(*text, 1, text->len);
}

void pdb_term_write_label(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *node)
{
    const struct pdb_term *node_class = pdb_term_part(terms, node, PDB_NODE_CLASS);
    struct pdb_str template = pdb_term_part(terms, node_class, PDB_NODE_CLASS_TEMPLATE)->text;
    if (template.len == 0)
        pdb_out_str(out, short_node_name(terms, node_class));
    while (template.len && !is_full(out)) {
        struct placeholder placeholder;
        if (!take_placeholder(&template, &placeholder)) {
            copy_first_byte(out, &template);
        } else if (placeholder.is_input) {
            write_inputs(out, terms, node, placeholder.name);
        } else {
            pdb_id value = pdb_term_property(terms, node->parts[PDB_NODE_PROPERTIES], placeholder.name);
            if (value)
                pdb_term_write(out, terms, pdb_term_at(terms, value), placeholder.detail);
            else
                pdb_out_char(out, '?');
        }
    }
}

void pdb_term_write_title(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_term *phase)
{
    struct pdb_str format = pdb_term_part(terms, phase, PDB_PHASE_FORMAT)->text;
    const struct pdb_term *arguments = pdb_term_part(terms, phase, PDB_PHASE_ARGUMENTS);
    size_t used = 0;
    while (format.len && !is_full(out)) {
        if (used < arguments->part_count &&
            (pdb_str_skip(&format, PDB_STR("%s")) || pdb_str_skip(&format, PDB_STR("%d"))))
            pdb_term_write(out, terms, pdb_term_part(terms, arguments, used++), PDB_DETAIL_LONG);
        else if (arguments->part_count && pdb_str_skip(&format, PDB_STR("%%")))
            pdb_out_char(out, '%');
        else
            copy_first_byte(out, &format);
    }
}
