/* pprof's two dumps: -raw, the whole profile as text, and -comments. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/escape.h"
#include "query/export/export.h"
#include "query/export/fit.h"
#include "query/samples/samples.h"

struct dump {
    struct pdb_context *context;
    struct pdb_out *out;
    const struct pdb_profile *profile;
    struct pdb_int_interner locations, mappings; /* Catalog ids in the order printed; the blank item is number 0. */
};

static void write_between(struct pdb_out *out, const char *before, struct pdb_str text, const char *after)
{
    pdb_out_text(out, before);
    pdb_escape_text(out, text);
    pdb_out_text(out, after);
}

/** As Go prints a time: "2023-11-14 22:13:20.125 +0000 UTC". */
static void write_time(struct pdb_out *out, int64_t time, bool is_local)
{
    int64_t fraction = (time % PDB_SECOND + PDB_SECOND) % PDB_SECOND;
    time_t seconds = time / PDB_SECOND - (time % PDB_SECOND < 0);
    struct tm parts;
    char date[64], zone[64] = "+0000 UTC";
    (is_local ? localtime_r : gmtime_r)(&seconds, &parts);
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &parts);
    if (is_local)
        strftime(zone, sizeof zone, "%z %Z", &parts);
    pdb_out_printf(out, "Time: %s%s %s\n", date, pdb_sum_text(fraction, -9).text + strlen("0"), zone);
}

/** The first four characters of a duration as Go prints it: "1m30" for "1m30.5s". */
static void write_duration(struct pdb_out *out, int64_t duration)
{
    pdb_sum size = pdb_sum_abs(duration);
    const char *sign = duration < 0 ? "-" : "";
    int hours = (int)(size / PDB_HOUR), minutes = (int)(size % PDB_HOUR / PDB_MINUTE);
    struct pdb_short_text seconds = pdb_sum_text(size % PDB_MINUTE, -9);
    char text[2 * sizeof seconds];
    if (hours)
        snprintf(text, sizeof text, "%s%dh%dm%ss", sign, hours, minutes, seconds.text);
    else if (minutes)
        snprintf(text, sizeof text, "%s%dm%ss", sign, minutes, seconds.text);
    else if (size >= PDB_SECOND)
        snprintf(text, sizeof text, "%s%ss", sign, seconds.text);
    else if (size >= PDB_MILLISECOND)
        snprintf(text, sizeof text, "%sms", pdb_sum_text(duration, -6).text);
    else if (size >= PDB_MICROSECOND)
        snprintf(text, sizeof text, "%sµs", pdb_sum_text(duration, -3).text);
    else
        snprintf(text, sizeof text, "%sns", pdb_sum_text(duration, 0).text);
    const char *two_bytes = strstr(text, "µ");
    pdb_out_printf(out, "Duration: %.*s\n", two_bytes && two_bytes < text + 4 ? 5 : 4, text);
}

static void write_header(const struct dump *dump, bool has_local_time)
{
    struct pdb_out *out = dump->out;
    const struct pdb_header *header = &dump->profile->header;
    for (size_t i = 0; i < header->comments.len; i++)
        write_between(out, "Comment: ", header->comments.items[i], "\n");
    if (header->doc_url.len)
        write_between(out, "Doc: ", header->doc_url, "\n");
    write_between(out, "PeriodType: ", header->period_type, "");
    write_between(out, " ", header->period_unit, "\n");
    pdb_out_printf(out, "Period: %" PRId64 "\n", header->period);
    if (dump->profile->time)
        write_time(out, dump->profile->time, has_local_time);
    if (dump->profile->duration)
        write_duration(out, dump->profile->duration);

    pdb_out_text(out, "Samples:\n");
    for (size_t i = 0; i < header->metrics.len; i++) {
        const struct pdb_metric *metric = &header->metrics.items[i];
        write_between(out, i ? " " : "", metric->name, "/");
        write_between(out, "", metric->unit, pdb_str_equal(metric->name, header->default_metric) ? "[dflt]" : "");
    }
    pdb_out_char(out, '\n');
}

/** "key:[a b]". If one of a key's numbers has a unit, each is followed by a space and its own. */
static void write_run(struct pdb_out *out, struct pdb_labels run)
{
    bool has_units = false;
    for (size_t i = 0; i < run.len; i++)
        has_units |= run.items[i].unit.len > 0;
    write_between(out, "", run.items->key, ":[");
    for (size_t i = 0; i < run.len; i++) {
        struct pdb_short_text number;
        write_between(out, i ? " " : "", pdb_label_value(&run.items[i], &number), "");
        if (has_units)
            write_between(out, " ", run.items[i].unit, "");
    }
    pdb_out_char(out, ']');
}

/** One line with the text labels, or with the numeric ones, sorted as they are printed. */
static struct pdb_error *write_labels(struct pdb_out *out, struct pdb_labels labels, bool numbers)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    pdb_strs texts = {0};
    for (struct pdb_labels run; pdb_labels_next_run(&labels, &run);) {
        if (pdb_label_is_number(run.items) != numbers)
            continue;
        struct pdb_out one = {.arena = &scratch};
        struct pdb_str text;
        write_run(&one, run);
        PDB_TRY(pdb_out_take(&one, &text));
        PDB_TRY(PDB_VEC_PUSH(&scratch, &texts, text));
    }
    pdb_strs_sort_unique(&texts);
    for (size_t i = 0; i < texts.len; i++) {
        pdb_out_repeat(out, ' ', i ? 1 : 16);
        pdb_out_str(out, texts.items[i]);
    }
    pdb_out_text(out, texts.len ? "\n" : "");
    return NULL;
}

static struct pdb_error *write_sample(struct dump *dump, size_t index)
{
    const struct pdb_catalog *catalog = &dump->profile->catalog;
    const struct pdb_samples *samples = &dump->profile->samples;
    struct pdb_sample key = samples->keys.items[index];
    for (size_t i = 0; i < samples->width; i++)
        pdb_out_printf(dump->out, " %10s", pdb_sum_text(pdb_samples_row(samples, index)[i], 0).text);
    pdb_out_text(dump->out, ": ");
    for (pdb_id scope = key.scope, number; scope; scope = catalog->scopes.items[scope].parent) {
        PDB_TRY(pdb_intern_int(dump->context->arena, &dump->locations, catalog->scopes.items[scope].location, &number));
        pdb_out_printf(dump->out, "%" PRIu32 " ", number);
    }
    pdb_out_char(dump->out, '\n');
    PDB_TRY(write_labels(dump->out, catalog->label_sets.items[key.label_set], false));
    return write_labels(dump->out, catalog->label_sets.items[key.label_set], true);
}

static struct pdb_error *write_location(struct dump *dump, size_t number)
{
    struct pdb_out *out = dump->out;
    const struct pdb_catalog *catalog = &dump->profile->catalog;
    const struct pdb_location *location = &catalog->locations.items[dump->locations.keys.items[number]];
    pdb_id mapping;
    PDB_TRY(pdb_intern_int(dump->context->arena, &dump->mappings, location->mapping, &mapping));
    pdb_out_printf(out, "%6zu: 0x%" PRIx64 " ", number, pdb_location_address(catalog, location));
    if (mapping)
        pdb_out_printf(out, "M=%" PRIu32 " ", mapping);
    pdb_out_text(out, location->is_folded ? "[F] " : "");
    pdb_out_text(out, location->line_count ? "" : "\n");
    for (size_t i = 0; i < location->line_count; i++) {
        const struct pdb_line *line = &location->lines[i];
        const struct pdb_function *function = &catalog->functions.items[line->function];
        write_between(out, i ? "             " : "", function->name, " ");
        pdb_escape_text(out, function->file);
        pdb_out_printf(out, ":%" PRId64 ":%" PRId64 " s=%" PRId64, line->line, line->column, function->start_line);
        if (!pdb_str_equal(function->name, function->system_name))
            write_between(out, "(", function->system_name, ")");
        pdb_out_char(out, '\n');
    }
    return NULL;
}

static void write_mapping(const struct dump *dump, size_t number)
{
    static const struct {
        unsigned flag;
        const char *text;
    } marks[] = {{PDB_HAS_FUNCTIONS, "[FN]"},
                 {PDB_HAS_FILENAMES, "[FL]"},
                 {PDB_HAS_LINE_NUMBERS, "[LN]"},
                 {PDB_HAS_INLINE_FRAMES, "[IN]"}};
    const struct pdb_mapping *mapping = &dump->profile->catalog.mappings.items[dump->mappings.keys.items[number]];
    pdb_out_printf(dump->out, "%zu: 0x%" PRIx64 "/0x%" PRIx64 "/0x%" PRIx64, number, mapping->start, mapping->limit,
                   mapping->file_offset);
    write_between(dump->out, " ", mapping->file, "");
    write_between(dump->out, " ", mapping->build_id, " ");
    for (size_t i = 0; i < PDB_COUNT_OF(marks); i++)
        pdb_out_text(dump->out, mapping->flags & marks[i].flag ? marks[i].text : "");
    pdb_out_char(dump->out, '\n');
}

/** Lets the ids below `count` keep their numbers. The others are numbered as they are used. */
static struct pdb_error *keep_numbers(struct pdb_arena *arena, struct pdb_int_interner *numbers, size_t count)
{
    for (pdb_id id = 0, number; id < count; id++)
        PDB_TRY(pdb_intern_int(arena, numbers, id, &number));
    return NULL;
}

struct pdb_error *pdb_export_raw(struct pdb_context *context, const pdb_strs *sources)
{
    struct pdb_report report;
    PDB_TRY(pdb_fit_load(context, sources, &report));
    pdb_fit_whole_numbers(&report);
    struct dump dump = {.context = context, .out = context->out, .profile = report.loaded.profile};
    const struct pdb_catalog *catalog = &dump.profile->catalog;
    PDB_TRY(pdb_samples_check_stacks(dump.profile));

    const struct pdb_base_options *base = pdb_request_options(context->request, &pdb_base_group);
    bool is_as_read =
        report.loaded.in_file_order && report.loaded.profiles == 1 && !base->base.len && !base->diff_base.len;
    PDB_TRY(keep_numbers(context->arena, &dump.locations, is_as_read ? catalog->locations.len : 1));
    PDB_TRY(keep_numbers(context->arena, &dump.mappings, PDB_MIN(is_as_read ? SIZE_MAX : 2, catalog->mappings.len)));

    write_header(&dump, report.as_pprof_does);
    for (size_t i = 0; i < dump.profile->samples.keys.len; i++) {
        PDB_TRY(write_sample(&dump, i));
        PDB_TRY(pdb_samples_check_output(context, i));
    }
    pdb_out_text(dump.out, "Locations\n");
    for (size_t number = 1; number < dump.locations.keys.len; number++)
        PDB_TRY(write_location(&dump, number));
    pdb_out_text(dump.out, "Mappings\n");
    for (size_t number = 1; number < dump.mappings.keys.len; number++)
        write_mapping(&dump, number);
    return NULL;
}

struct pdb_error *pdb_export_comments(struct pdb_context *context, const pdb_strs *sources)
{
    struct pdb_report report;
    static const struct pdb_reducer no_frames;
    PDB_TRY(pdb_report_load(context, sources, &(struct pdb_needs){.reducer = &no_frames}, &report));
    pdb_report_write_lines(&report, &report.loaded.profile->header.comments);
    return NULL;
}
