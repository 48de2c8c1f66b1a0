/* The text of `perf script`: for each sample a header, frames from the leaf, and an empty line. Recorded without call
 * stacks, a sample is a header with its one frame on the same line. */
#include "base/time.h"
#include "store/ingest/decode/text.h"
#include "store/ingest/stacks/builder.h"
#include "store/ingest/stacks/perf_lines.h"

struct reader {
    struct pdb_stack_builder stacks;
    struct pdb_out name;
    struct pdb_perf_header first, header; /* Of the file, and of the present sample. */
    bool is_in_sample, has_frame_lines;
    pdb_ids locations; /* Of the present sample, leaf first. */
    size_t other_events;
    double last_time;
};

static bool is_wanted(const struct reader *reader)
{
    return pdb_str_equal(reader->header.event, reader->first.event);
}

static struct pdb_error *push_name(struct reader *reader)
{
    struct pdb_str name;
    pdb_id location;
    PDB_TRY(pdb_out_borrow(&reader->name, &name));
    PDB_TRY(pdb_stack_builder_named(&reader->stacks, name, &location));
    return PDB_VEC_PUSH(reader->stacks.reading->arena, &reader->locations, location);
}

/* A symbol "a->b->c" says that c was inlined into b, and b into a. */
static struct pdb_error *push_frame(struct reader *reader, const struct pdb_perf_frame *frame)
{
    if (!is_wanted(reader) || pdb_str_starts_with(frame->symbol, PDB_STR("(")))
        return NULL;
    bool is_java = pdb_str_starts_with(reader->header.command, PDB_STR("java"));
    size_t first = reader->locations.len;
    for (struct pdb_str rest = frame->symbol; rest.len;) {
        struct pdb_str function = pdb_str_slice(rest, 0, pdb_str_find(rest, PDB_STR("->")));
        rest = pdb_str_slice(rest, function.len + strlen("->"), rest.len);
        pdb_perf_write_name(&reader->name, function, frame->module, is_java);
        if (reader->locations.len > first && !pdb_str_ends_with(function, PDB_STR("_[i]")))
            pdb_out_text(&reader->name, "_[i]");
        PDB_TRY(push_name(reader));
    }
    for (size_t low = first, high = reader->locations.len; low + 1 < high; low++, high--) {
        pdb_id caller = reader->locations.items[low];
        reader->locations.items[low] = reader->locations.items[high - 1];
        reader->locations.items[high - 1] = caller;
    }
    return NULL;
}

static struct pdb_error *end_sample(struct reader *reader)
{
    const struct pdb_perf_header *header = &reader->header;
    bool was_in_sample = reader->is_in_sample;
    reader->is_in_sample = false;
    if (!was_in_sample || !is_wanted(reader))
        return NULL;
    struct pdb_perf_frame frame;
    if (!reader->has_frame_lines && pdb_perf_parse_frame(header->rest, &frame))
        PDB_TRY(push_frame(reader, &frame));
    for (size_t i = 0; i < header->command.len; i++)
        pdb_out_char(&reader->name, (char)(header->command.data[i] == ' ' ? '_' : header->command.data[i]));
    PDB_TRY(push_name(reader));

    struct pdb_sample key = {0};
    while (reader->locations.len)
        PDB_TRY(pdb_stack_builder_enter(&reader->stacks, reader->locations.items[--reader->locations.len], &key.scope));
    PDB_TRY(pdb_stack_builder_thread(&reader->stacks, header->command, &key.label_set));
    return pdb_stack_builder_add(&reader->stacks, key, 0, header->has_period ? header->period : 1);
}

static struct pdb_error *add_metric(struct reader *reader)
{
    struct pdb_str event = reader->first.event;
    bool is_clock =
        pdb_str_starts_with(event, PDB_STR("cpu-clock")) || pdb_str_starts_with(event, PDB_STR("task-clock"));
    bool is_cpu = is_clock || event.len == 0 || pdb_str_contains(event, PDB_STR("cycles"));
    bool is_named = reader->first.has_period && event.len;
    return pdb_stack_builder_add_metric(&reader->stacks, is_cpu ? PDB_CPU_KIND : PDB_STR("perf_event"),
                                        is_named ? event : PDB_STR("samples"),
                                        is_named && is_clock ? PDB_STR("nanoseconds") : PDB_STR("count"));
}

static struct pdb_error *start_sample(struct reader *reader, const struct pdb_perf_header *header)
{
    PDB_TRY(end_sample(reader));
    if (!reader->first.command.len) {
        reader->first = *header;
        PDB_TRY(add_metric(reader));
    }
    reader->header = *header;
    reader->is_in_sample = true;
    reader->has_frame_lines = false;
    reader->other_events += !is_wanted(reader);
    if (header->has_time)
        reader->last_time = PDB_MAX(reader->last_time, header->time);
    return NULL;
}

/* Both kinds of line may start with hexadecimal digits, as the command `dd` does. */
static bool starts_sample(const struct reader *reader, struct pdb_str line, struct pdb_perf_header *out)
{
    if (reader->is_in_sample && line.data[0] == '\t')
        return false;
    return pdb_perf_parse_header(line, out) &&
           (!reader->is_in_sample || out->has_time || pdb_str_equal(out->event, reader->first.event));
}

/* An empty line ends a sample, but only the next header is taken as proof: some editors double every line break. */
static struct pdb_error *read_line(struct reader *reader, struct pdb_str line, size_t number, bool follows_gap)
{
    struct pdb_perf_header header;
    struct pdb_perf_frame frame;
    if (starts_sample(reader, line, &header) || (follows_gap && pdb_perf_parse_header(line, &header)))
        return start_sample(reader, &header);
    if (reader->is_in_sample && pdb_perf_parse_frame(line, &frame)) {
        reader->has_frame_lines = true;
        return push_frame(reader, &frame);
    }
    pdb_stack_builder_skip_line(&reader->stacks, number);
    /* The frames of a damaged header must not go to the sample before it. */
    return follows_gap && !pdb_is_blank(line.data[0]) ? end_sample(reader) : NULL;
}

static struct pdb_error *read_perf(struct pdb_reading *reading)
{
    struct reader reader = {.stacks.reading = reading, .name.arena = reading->arena};
    struct pdb_lines lines = pdb_lines_of(reading->input.file.bytes);
    bool follows_gap = false;
    for (struct pdb_str line; pdb_lines_next(&lines, &line); follows_gap = line.len == 0)
        if (line.len && line.data[0] != '#')
            PDB_TRY(read_line(&reader, line, lines.number, follows_gap));
    PDB_TRY(end_sample(&reader));
    if (!reader.first.command.len)
        return pdb_error_new(PDB_MALFORMED, "no line is the header of a sample of `perf script`");

    double seconds = reader.last_time - reader.first.time;
    if (reader.first.has_time && seconds < 1e9)
        reading->profile->duration = (int64_t)(seconds * 1e6 + 0.5) * PDB_MICROSECOND;
    if (reader.other_events)
        PDB_TRY(pdb_reading_warn(reading, "skipped %zu sample%s of events other than the first, %.*s",
                                 reader.other_events, PDB_PLURAL(reader.other_events),
                                 PDB_STR_ARG(reader.first.event)));
    return pdb_stack_builder_finish(&reader.stacks);
}

static bool next_content(struct pdb_lines *lines, struct pdb_str *line)
{
    while (pdb_lines_next(lines, line))
        if (line->len && line->data[0] != '#')
            return true;
    return false;
}

/* Prose such as "Step 1 done:" has the shape of a header too, so one without a time must have a frame to show. A few
 * lines may come first, as perf's warnings do when both of its outputs are saved. */
static enum pdb_likeness detect_perf(const struct pdb_input *input)
{
    enum { LINES_TRIED = 8 };
    struct pdb_lines lines = pdb_lines_of(pdb_text_start(input->file.bytes));
    struct pdb_str line;
    for (int i = 0; i < LINES_TRIED && next_content(&lines, &line); i++) {
        struct pdb_perf_header header;
        struct pdb_perf_frame frame;
        struct pdb_lines ahead = lines;
        if (!pdb_perf_parse_header(line, &header))
            continue;
        if ((i == 0 && header.has_time && header.event.len) || pdb_perf_parse_frame(header.rest, &frame) ||
            (next_content(&ahead, &line) && pdb_perf_parse_frame(line, &frame)))
            return PDB_LIKELY;
    }
    return PDB_UNLIKE;
}

const struct pdb_format pdb_perf_format = {
    .name = "perf",
    .is_text = true,
    .detect = detect_perf,
    .read = read_perf,
};

static enum pdb_likeness detect_perf_data(const struct pdb_input *input)
{
    struct pdb_str magic = pdb_str_slice(input->file.bytes, 0, strlen("PERFILE2"));
    bool is_ours = pdb_str_is(magic, "PERFILE2") || pdb_str_is(magic, "2ELIFREP") || pdb_str_is(magic, "PERFFILE");
    return is_ours ? PDB_CERTAIN : PDB_UNLIKE;
}

static struct pdb_error *refuse_perf_data(PDB_UNUSED struct pdb_reading *reading)
{
    return pdb_error_new(PDB_MALFORMED, "this is a raw perf.data, whose symbols only perf can resolve; convert it with "
                                        "`perf script -i perf.data > out.perf`, on the machine that recorded it");
}

const struct pdb_format pdb_perf_data_format = {
    .name = "perf",
    .is_refused = true,
    .detect = detect_perf_data,
    .read = refuse_perf_data,
};
