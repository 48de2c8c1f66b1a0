/* The lines that head a report. */
#include <time.h>

#include "base/escape.h"
#include "query/report/report.h"

enum { MAX_FILTER_BYTES = 80 };

/* Adds nothing for an empty text. */
static struct pdb_error *add_line(struct pdb_arena *arena, const char *title, struct pdb_str text, pdb_strs *lines)
{
    if (!text.len)
        return NULL;
    struct pdb_str parts[] = {pdb_str_of(title), text};
    struct pdb_str line;
    PDB_TRY(pdb_str_join(arena, parts, PDB_COUNT_OF(parts), PDB_STR(""), &line));
    return PDB_VEC_PUSH(arena, lines, line);
}

/* Our own commands print UTC, which is how --from reads a time, and is the same from every daemon. */
static struct pdb_short_text time_text(const struct pdb_report *report)
{
    int64_t nanoseconds = report->loaded.profile->time;
    time_t seconds = nanoseconds / PDB_SECOND - (nanoseconds % PDB_SECOND < 0);
    struct pdb_short_text result = {""};
    struct tm parts;
    if (nanoseconds && report->as_pprof_does && localtime_r(&seconds, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S %Z", &parts);
    else if (nanoseconds && gmtime_r(&seconds, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    return result;
}

static struct pdb_error *add_duration(const struct pdb_report *report, pdb_strs *lines)
{
    double duration = (double)report->loaded.profile->duration;
    if (duration == 0)
        return NULL;
    struct pdb_quantity total = pdb_unit_convert(pdb_sum_to_double(report->total, report->metric->exponent),
                                                 report->metric->unit, PDB_STR("ns"));
    const struct pdb_unit *unit = pdb_unit_find(report->metric->unit);
    bool has_share = unit && unit->family == PDB_UNIT_TIME && report->total;
    struct pdb_str line;
    PDB_TRY(pdb_str_format(report->context->arena, &line, "Duration: %s, Total samples = %s %s%s%s",
                           pdb_unit_text(duration, PDB_STR("ns"), PDB_STR("auto")).text,
                           pdb_report_value(report, report->total).text, has_share ? "(" : "",
                           has_share ? pdb_percent_text(total.value, duration).text : "", has_share ? ")" : ""));
    return PDB_VEC_PUSH(report->context->arena, lines, line);
}

struct pdb_str pdb_report_program(const struct pdb_report *report)
{
    const struct pdb_catalog *catalog = &report->loaded.profile->catalog;
    bool has_file = catalog->mappings.len > 1 && catalog->mappings.items[1].file.len;
    return has_file ? pdb_str_base_name(catalog->mappings.items[1].file) : PDB_STR("");
}

struct pdb_error *pdb_report_legend(const struct pdb_report *report, pdb_strs *lines)
{
    struct pdb_arena *arena = report->context->arena;
    const struct pdb_profile *profile = report->loaded.profile;
    PDB_TRY(add_line(arena, "File: ", pdb_report_program(report), lines));
    if (profile->catalog.mappings.len > 1)
        PDB_TRY(add_line(arena, "Build ID: ", profile->catalog.mappings.items[1].build_id, lines));
    for (size_t i = 0; i < profile->header.comments.len; i++)
        if (!pdb_str_starts_with(profile->header.comments.items[i], PDB_STR("#")))
            PDB_TRY(PDB_VEC_PUSH(arena, lines, profile->header.comments.items[i]));
    PDB_TRY(add_line(arena, "Type: ", report->type, lines));
    PDB_TRY(add_line(arena, "Doc: ", profile->header.doc_url, lines));
    PDB_TRY(add_line(arena, "Time: ", pdb_str_of(time_text(report).text), lines));
    return add_duration(report, lines);
}

static struct pdb_str pattern_of(const struct pdb_regex *regex)
{
    return regex ? pdb_regex_pattern(regex) : PDB_STR("");
}

struct pdb_error *pdb_report_filters(const struct pdb_report *report, pdb_strs *lines)
{
    struct pdb_arena *arena = report->context->arena;
    const struct pdb_filter_options *options = pdb_request_options(report->context->request, &pdb_filter_group);
    if (!options)
        return NULL;
    const struct {
        const char *name;
        struct pdb_str text;
    } filters[] = {
        {"focus", pattern_of(options->focus)},
        {"ignore", pattern_of(options->ignore)},
        {"hide", pattern_of(options->hide)},
        {"show", pattern_of(options->show)},
        {"show_from", pattern_of(options->show_from)},
        {"tagfocus", options->tagfocus},
        {"tagignore", options->tagignore},
        {"tagshow", pattern_of(options->tagshow)},
        {"taghide", pattern_of(options->taghide)},
    };
    size_t lines_before = lines->len;
    for (size_t i = 0; i < PDB_COUNT_OF(filters); i++) {
        if (!filters[i].text.len)
            continue;
        if (lines->len == lines_before)
            PDB_TRY(PDB_VEC_PUSH(arena, lines, PDB_STR("Active filters:")));
        struct pdb_str text = pdb_str_slice(filters[i].text, 0, MAX_FILTER_BYTES - strlen(filters[i].name) - 1);
        struct pdb_str line;
        PDB_TRY(pdb_str_format(arena, &line, "   %s=%.*s%s", filters[i].name, PDB_STR_ARG(text),
                               text.len < filters[i].text.len ? "…" : ""));
        PDB_TRY(PDB_VEC_PUSH(arena, lines, line));
    }
    return NULL;
}

void pdb_report_write_lines(const struct pdb_report *report, const pdb_strs *lines)
{
    for (size_t i = 0; i < lines->len; i++) {
        pdb_escape_text(report->context->out, lines->items[i]);
        pdb_out_char(report->context->out, '\n');
    }
}

struct pdb_error *pdb_report_write_legend(const struct pdb_report *report)
{
    pdb_strs lines = {0};
    PDB_TRY(pdb_report_legend(report, &lines));
    pdb_report_write_lines(report, &lines);
    if (lines.len == 0)
        pdb_out_char(report->context->out, '\n');
    return NULL;
}
