#include "daemon/metrics/exposition.h"

#include "base/escape.h"
#include "base/time.h"

#define PREFIX "profdb_"

enum { NANO_EXPONENT = -9, REPLACEMENT_CHARACTER = 0xfffd };

static const int64_t bounds_in_milliseconds[PDB_LATENCY_BUCKETS - 1] = {1,   3,    10,   30,    100,
                                                                        300, 1000, 3000, 10000, 30000};

void pdb_exposition_family(struct pdb_exposition *metrics, const char *name, const char *type, const char *help)
{
    metrics->family = name;
    pdb_out_printf(metrics->out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void write_name(const struct pdb_exposition *metrics)
{
    pdb_out_text(metrics->out, PREFIX);
    pdb_out_text(metrics->out, metrics->family);
    pdb_out_text(metrics->out, metrics->suffix);
}

/* Prometheus refuses the whole page for one byte that is not UTF-8. */
static void write_escaped(struct pdb_out *out, struct pdb_str text)
{
    while (text.len > 0) {
        uint32_t character;
        size_t length = pdb_utf8_decode(text, &character);
        if (length == 0)
            character = REPLACEMENT_CHARACTER;
        if (character == '\\' || character == '"' || character == '\n')
            pdb_out_char(out, '\\');
        pdb_utf8_encode(out, character == '\n' ? 'n' : character);
        text = pdb_str_slice(text, PDB_MAX(length, 1), text.len);
    }
}

void pdb_exposition_label(struct pdb_exposition *metrics, const char *name, struct pdb_str value)
{
    if (!metrics->has_labels)
        write_name(metrics);
    pdb_out_char(metrics->out, metrics->has_labels ? ',' : '{');
    pdb_out_text(metrics->out, name);
    pdb_out_text(metrics->out, "=\"");
    write_escaped(metrics->out, value);
    pdb_out_char(metrics->out, '"');
    metrics->has_labels = true;
}

static void end_labels(struct pdb_exposition *metrics)
{
    if (metrics->has_labels)
        pdb_out_char(metrics->out, '}');
    else
        write_name(metrics);
    metrics->has_labels = false;
}

void pdb_exposition_int(struct pdb_exposition *metrics, pdb_sum value)
{
    end_labels(metrics);
    pdb_out_printf(metrics->out, " %s\n", pdb_sum_text(value, 0).text);
}

void pdb_exposition_seconds(struct pdb_exposition *metrics, pdb_sum nanoseconds)
{
    end_labels(metrics);
    pdb_out_printf(metrics->out, " %s\n", pdb_sum_text(nanoseconds, NANO_EXPONENT).text);
}

void pdb_exposition_double(struct pdb_exposition *metrics, double value)
{
    end_labels(metrics);
    pdb_out_printf(metrics->out, " %.17g\n", value);
}

void pdb_latencies_add(struct pdb_latencies *latencies, int64_t duration)
{
    size_t bucket = 0;
    while (bucket < PDB_COUNT_OF(bounds_in_milliseconds) && duration > bounds_in_milliseconds[bucket] * PDB_MILLISECOND)
        bucket++;
    latencies->counts[bucket]++;
    latencies->total += duration;
}

void pdb_exposition_latencies(struct pdb_exposition *metrics, const char *label, struct pdb_str value,
                              const struct pdb_latencies *latencies)
{
    uint64_t count = 0;
    metrics->suffix = "_bucket";
    for (size_t i = 0; i < PDB_LATENCY_BUCKETS; i++) {
        struct pdb_short_text bound = {"+Inf"};
        if (i < PDB_COUNT_OF(bounds_in_milliseconds))
            bound = pdb_sum_text((pdb_sum)bounds_in_milliseconds[i] * PDB_MILLISECOND, NANO_EXPONENT);
        count += latencies->counts[i];
        pdb_exposition_label(metrics, label, value);
        pdb_exposition_label(metrics, "le", pdb_str_of(bound.text));
        pdb_exposition_int(metrics, count);
    }
    metrics->suffix = "_sum";
    pdb_exposition_label(metrics, label, value);
    pdb_exposition_seconds(metrics, latencies->total);
    metrics->suffix = "_count";
    pdb_exposition_label(metrics, label, value);
    pdb_exposition_int(metrics, count);
    metrics->suffix = NULL;
}
