/* The values of each thread in a version 2 database: .metric-db files, loose or packed into one .mdb file. */
#include <inttypes.h>

#include "base/cursor.h"
#include "store/ingest/hpctoolkit/experiment.h"

#define MAGIC "HPCPROF-metricdb__"
#define SUFFIX ".metric-db"
#define PACK_END "\xff\xff\xff\xff\xde\xad\xf0\x0d"

enum { HEADER_SIZE = 24, CELL_SIZE = 8, PACK_RECORD_SIZE = 16, NAME_FIELDS = 5 };

/** The matrix at the cursor. */
static struct pdb_error *read_header(struct pdb_cursor *cursor, struct pdb_hpc_matrix *matrix)
{
    struct pdb_str header;
    PDB_TRY(pdb_cursor_take(cursor, HEADER_SIZE, &header));
    if (!pdb_str_starts_with(header, PDB_STR(MAGIC)))
        return pdb_cursor_error(cursor, "expected a header that starts with " MAGIC);
    PDB_TRY(pdb_cursor_big_endian(cursor, 4, &matrix->rows));
    PDB_TRY(pdb_cursor_big_endian(cursor, 4, &matrix->width));
    PDB_TRY(pdb_error_wrap(pdb_cursor_expect(cursor, matrix->rows * matrix->width, CELL_SIZE), "it is cut short"));
    return pdb_cursor_take(cursor, matrix->rows * matrix->width * CELL_SIZE, &matrix->cells);
}

static struct pdb_error *add_loose(struct pdb_hpc_run *run, const struct pdb_file *file, pdb_hpc_matrices *out)
{
    /* The program's name may hold dashes, so the fields are counted from the right. */
    struct pdb_str rest = pdb_str_slice(file->name, 0, file->name.len - strlen(SUFFIX)), fields[NAME_FIELDS] = {0};
    for (size_t i = NAME_FIELDS; i-- > 0;) {
        size_t dash = pdb_str_find_last(rest, '-');
        if (dash == PDB_NOWHERE)
            break;
        fields[i] = pdb_str_slice(rest, dash + 1, rest.len);
        rest.len = dash;
    }
    uint64_t rank, thread;
    if (!pdb_str_to_uint(fields[0], 10, &rank) || !pdb_str_to_uint(fields[1], 10, &thread))
        return pdb_error_new(PDB_MALFORMED, "the name does not read PROGRAM-RANK-THREAD-HOST-PID-N.metric-db");

    struct pdb_hpc_matrix matrix = {.name = file->name};
    PDB_TRY(read_header(&(struct pdb_cursor){.bytes = file->bytes}, &matrix));
    PDB_TRY(pdb_hpc_add_numbered_thread(run, rank, thread, &matrix.label_set));
    return PDB_VEC_PUSH(run->scratch, out, matrix);
}

static struct pdb_error *add_packed(struct pdb_hpc_run *run, const struct pdb_file *file, pdb_hpc_matrices *out)
{
    if (!pdb_str_ends_with(file->bytes, PDB_STR(PACK_END)))
        return pdb_error_new(PDB_MALFORMED, "it is cut short: its end marker is missing");
    struct pdb_cursor index = {.bytes = file->bytes};
    uint64_t flags, count, total_size = 0;
    PDB_TRY(pdb_cursor_big_endian(&index, 4, &flags));
    PDB_TRY(pdb_cursor_big_endian(&index, 4, &count));
    PDB_TRY(pdb_cursor_expect(&index, count, PACK_RECORD_SIZE));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t rank, thread, offset;
        PDB_TRY(pdb_cursor_big_endian(&index, 4, &rank));
        PDB_TRY(pdb_cursor_big_endian(&index, 4, &thread));
        PDB_TRY(pdb_cursor_big_endian(&index, 8, &offset));
        struct pdb_cursor cursor = {.bytes = file->bytes};
        struct pdb_hpc_matrix matrix = {.name = file->name};
        PDB_TRY(pdb_cursor_seek(&cursor, offset));
        PDB_TRY(read_header(&cursor, &matrix));
        total_size += matrix.cells.len;
        if (total_size > file->bytes.len)
            return pdb_cursor_error(&index, "the values of several threads overlap");
        PDB_TRY(pdb_hpc_add_numbered_thread(run, rank, thread, &matrix.label_set));
        PDB_TRY(PDB_VEC_PUSH(run->scratch, out, matrix));
    }
    return NULL;
}

struct pdb_error *pdb_hpc_find_matrices(struct pdb_hpc_run *run, pdb_hpc_matrices *out)
{
    const pdb_files *members = &run->reading->input.members;
    const struct pdb_file *packed = NULL;
    for (size_t i = 0; i < members->len; i++) {
        const struct pdb_file *file = &members->items[i];
        if (pdb_str_find_last(file->name, '/') != PDB_NOWHERE || pdb_str_starts_with(file->name, PDB_STR("._")))
            continue;
        if (pdb_str_ends_with(file->name, PDB_STR(SUFFIX)))
            PDB_TRY(pdb_error_wrap(add_loose(run, file, out), "%s", file->name.data));
        else if (!packed && pdb_str_ends_with(file->name, PDB_STR(".mdb")))
            packed = file;
    }
    return packed && !out->len ? pdb_error_wrap(add_packed(run, packed, out), "%s", packed->name.data) : NULL;
}

static struct pdb_error *read_column(const struct pdb_hpc_experiment *experiment, const struct pdb_hpc_matrix *matrix,
                                     uint64_t column, double *values)
{
    if (column >= matrix->width)
        return pdb_error_new(PDB_MALFORMED, "it has no column %" PRIu64, column);
    for (size_t i = 0; i < experiment->elements.len; i++) {
        uint64_t row = (uint64_t)experiment->elements.items[i].id - 1, bits;
        if (row >= matrix->rows)
            return pdb_error_new(PDB_MALFORMED, "it has no row for node %" PRId64, experiment->elements.items[i].id);
        struct pdb_cursor cell = {matrix->cells, (row * matrix->width + column) * CELL_SIZE};
        PDB_TRY(pdb_cursor_big_endian(&cell, CELL_SIZE, &bits));
        values[i] = pdb_double_from_bits(bits);
        PDB_TRY(pdb_hpc_check_value(values[i]));
    }
    return NULL;
}

struct pdb_error *pdb_hpc_read_matrix(const struct pdb_hpc_experiment *experiment, const struct pdb_hpc_matrix *matrix,
                                      int64_t column, double *values)
{
    return pdb_error_wrap(read_column(experiment, matrix, (uint64_t)column, values), "%s", matrix->name.data);
}
