/* Java Flight Recorder files, from the JDK or async-profiler: chunks end to end, each complete in itself. Only the
 * present chunk's tables and those of the one before are in memory. */
#include "store/ingest/jfr/events.h"

struct recording {
    struct pdb_jfr_events events;
    struct pdb_jfr_chunk chunks[2];
    size_t count;
    pdb_sum start, end, covered; /* Nanoseconds. */
};

static void release_chunks(struct recording *recording)
{
    for (size_t i = 0; i < PDB_COUNT_OF(recording->chunks); i++)
        pdb_arena_release(&recording->chunks[i].arena);
}

static struct pdb_jfr_chunk *start_chunk(struct recording *recording)
{
    struct pdb_jfr_chunk *chunk = &recording->chunks[recording->count % 2];
    struct pdb_jfr_chunk *previous = &recording->chunks[(recording->count + 1) % 2];
    pdb_arena_release(&chunk->arena);
    previous->previous = NULL;
    *chunk = (struct pdb_jfr_chunk){.arena.limit = recording->events.stacks.reading->arena->limit,
                                    .number = (uint32_t)recording->count + 1,
                                    .previous = previous};
    return chunk;
}

static void add_time(struct recording *recording, const struct pdb_jfr_chunk *chunk)
{
    pdb_sum duration = PDB_MAX(chunk->duration, 0), end = chunk->start + duration;
    recording->start = recording->count ? PDB_MIN(recording->start, chunk->start) : chunk->start;
    recording->end = recording->count ? PDB_MAX(recording->end, end) : end;
    recording->covered += duration;
}

/* A process that dies leaves its last chunk unfinished, and the ones before it good. */
static struct pdb_error *leave_unfinished(const struct recording *recording, struct pdb_str *rest)
{
    if (recording->count == 0)
        return pdb_error_new(PDB_MALFORMED, "the recording is cut short (truncated) or was never finished");
    size_t size = rest->len;
    rest->len = 0;
    return pdb_reading_warn(recording->events.stacks.reading,
                            "skipped the last %zu bytes, a chunk that is cut short or unfinished", size);
}

static struct pdb_error *read_chunk(struct recording *recording, struct pdb_str *rest)
{
    if (rest->len < PDB_JFR_HEADER_SIZE && recording->count &&
        pdb_str_starts_with(PDB_JFR_MAGIC, pdb_str_slice(*rest, 0, PDB_JFR_MAGIC.len)))
        return leave_unfinished(recording, rest);
    struct pdb_jfr_chunk *chunk = start_chunk(recording);
    PDB_TRY(pdb_jfr_read_header(chunk, *rest));
    if (chunk->size > rest->len || !chunk->pools_offset || !chunk->metadata_offset)
        return leave_unfinished(recording, rest);

    chunk->bytes = pdb_str_slice(*rest, 0, chunk->size);
    struct pdb_error *err = pdb_jfr_read_tables(chunk);
    if (pdb_error_code(err) == PDB_MALFORMED && !chunk->is_finished) { /* It died while it rewrote the header. */
        pdb_error_free(err);
        return leave_unfinished(recording, rest);
    }
    PDB_TRY(err);
    *rest = pdb_str_slice(*rest, chunk->size, rest->len);
    PDB_TRY(pdb_jfr_events_read(&recording->events, chunk));
    add_time(recording, chunk);
    recording->count++;
    if (chunk->is_finished)
        return NULL;
    if (!pdb_str_starts_with(*rest, PDB_JFR_MAGIC))
        rest->len = 0;
    return pdb_reading_warn(recording->events.stacks.reading, "chunk %zu is unfinished; read up to its last flush",
                            recording->count);
}

static struct pdb_error *read_jfr(struct pdb_reading *reading)
{
    PDB_SCOPED(release_chunks) struct recording recording = {0};
    PDB_TRY(pdb_jfr_events_start(&recording.events, reading));
    for (struct pdb_str rest = reading->input.file.bytes; rest.len;) {
        size_t number = recording.count + 1;
        PDB_TRY(pdb_error_wrap(read_chunk(&recording, &rest), "chunk %zu", number));
    }
    /* Chunks may leave gaps, when recordings were joined, or overlap, when two producers ran side by side. */
    pdb_sum duration = PDB_MIN(recording.covered, recording.end - recording.start);
    reading->profile->time = (int64_t)recording.start;
    reading->profile->duration = duration <= INT64_MAX ? (int64_t)duration : 0;
    return pdb_jfr_events_finish(&recording.events);
}

static enum pdb_likeness detect_jfr(const struct pdb_input *input)
{
    return pdb_str_starts_with(input->file.bytes, PDB_JFR_MAGIC) ? PDB_CERTAIN : PDB_UNLIKE;
}

const struct pdb_format pdb_jfr_format = {
    .name = "jfr",
    .detect = detect_jfr,
    .read = read_jfr,
};
