#include "query/render/table.h"

#include "base/escape.h"

enum { COLUMN_GAP = 2 };

void pdb_table_add(struct pdb_table *table, struct pdb_str cell)
{
    if (!table->error)
        table->error = pdb_str_copy(table->arena, cell, &cell);
    if (!table->error)
        table->error = PDB_VEC_PUSH(table->arena, &table->cells, cell);
}

void pdb_table_printf(struct pdb_table *table, const char *format, ...)
{
    struct pdb_str cell = {0};
    va_list arguments;
    va_start(arguments, format);
    if (!table->error)
        table->error = pdb_str_vformat(table->arena, &cell, format, arguments);
    va_end(arguments);
    if (!table->error)
        table->error = PDB_VEC_PUSH(table->arena, &table->cells, cell);
}

/** Row 0 holds the titles. */
static struct pdb_str cell_at(const struct pdb_table *table, size_t row, size_t column)
{
    return row ? table->cells.items[(row - 1) * table->width + column] : table->columns[column].title;
}

static size_t row_count(const struct pdb_table *table)
{
    return 1 + table->cells.len / table->width;
}

static void write_row(const struct pdb_table *table, const size_t *widths, size_t row, struct pdb_out *out)
{
    size_t spaces = 0; /* Held back, so that no line ends in them. */
    for (size_t column = 0; column < table->width; column++) {
        struct pdb_str cell = cell_at(table, row, column);
        size_t padding = widths[column] - pdb_text_width(cell);
        bool is_right = table->columns[column].align == PDB_ALIGN_RIGHT;
        spaces += is_right ? padding : 0;
        if (cell.len) {
            pdb_out_repeat(out, ' ', spaces);
            pdb_escape_text(out, cell);
            spaces = 0;
        }
        spaces += (is_right ? 0 : padding) + COLUMN_GAP;
    }
    pdb_out_char(out, '\n');
}

struct pdb_error *pdb_table_write(struct pdb_table *table, struct pdb_out *out)
{
    PDB_TRY(table->error);
    size_t *widths;
    PDB_TRY(PDB_NEW(table->arena, table->width, &widths));
    for (size_t row = 0; row < row_count(table); row++) {
        for (size_t column = 0; column < table->width; column++) {
            size_t width = pdb_text_width(cell_at(table, row, column));
            widths[column] = PDB_MAX(widths[column], width);
        }
    }
    for (size_t row = 0; row < row_count(table); row++)
        write_row(table, widths, row, out);
    return NULL;
}

struct pdb_error *pdb_table_write_markdown(struct pdb_table *table, struct pdb_out *out)
{
    PDB_TRY(table->error);
    for (size_t row = 0; row < row_count(table); row++) {
        for (size_t column = 0; column < table->width; column++) {
            pdb_out_text(out, column ? " | " : "| ");
            pdb_escape_markdown(out, pdb_str_trim(cell_at(table, row, column)));
        }
        pdb_out_text(out, " |\n");
        if (row > 0)
            continue;
        for (size_t column = 0; column < table->width; column++)
            pdb_out_text(out, table->columns[column].align == PDB_ALIGN_RIGHT ? "|--:" : "|---");
        pdb_out_text(out, "|\n");
    }
    return NULL;
}
