/* The weblist as one page that needs no script and loads nothing: lines open as <details> elements. */
#include <inttypes.h>

#include "base/escape.h"
#include "embedded.h"
#include "query/listing/blocks.h"
#include "query/listing/columns.h"

enum { TAB_WIDTH = 8, LEVEL_INDENT = 4, TEXT_WIDTH = 80, MAX_INDENT = 200, MAX_CONTENTS_ROWS = 25 };

struct page {
    struct pdb_blocks *blocks;
    const struct pdb_report *report;
    const struct pdb_catalog *catalog;
    struct pdb_out *out;
    pdb_sum hottest; /* The largest cum of a line in the present block. */
};

static void write_element(struct pdb_out *out, const char *tag, const char *class, struct pdb_str text)
{
    pdb_out_printf(out, "<%s class=\"%s\">", tag, class);
    pdb_escape_html(out, text);
    pdb_out_printf(out, "</%s>", tag);
}

/* The style sheet tints a cell, and draws its bar, by --share. */
static void write_value(const struct page *page, const char *tag, pdb_sum value, pdb_sum whole)
{
    struct pdb_short_text text = pdb_column_value(page->report, value);
    if (value == 0 || whole == 0) {
        pdb_out_printf(page->out, "<%s class=\"value\">", tag);
    } else {
        double share = pdb_sum_to_double(pdb_sum_abs(value), 0) / pdb_sum_to_double(pdb_sum_abs(whole), 0);
        pdb_out_printf(page->out, "<%s class=\"value %s\" style=\"--share:%.3f\" title=\"%s of the total\">", tag,
                       value > 0 ? "cost" : "gain", PDB_MIN(share, 1.0),
                       pdb_report_bare_percent(page->report, value).text);
    }
    pdb_escape_html(page->out, pdb_str_of(text.text));
    pdb_out_printf(page->out, "</%s>", tag);
}

static void write_values(const struct page *page, struct pdb_cost cost)
{
    write_value(page, "span", cost.flat, page->hottest);
    write_value(page, "span", cost.cum, page->hottest);
}

static size_t indent_of(struct pdb_str text)
{
    size_t column = 0;
    for (size_t i = 0; i < text.len && (text.data[i] == ' ' || text.data[i] == '\t'); i++)
        column += text.data[i] == ' ' ? 1 : TAB_WIDTH - column % TAB_WIDTH;
    return column;
}

/* Indented text, padded so that the places after it line up. */
static void write_code(const struct page *page, size_t indent, struct pdb_str text, struct pdb_line place)
{
    struct pdb_out *out = page->out;
    const struct pdb_function *function = &page->catalog->functions.items[place.function];
    indent = PDB_MIN(indent, MAX_INDENT);
    size_t width = indent + pdb_text_width(text);
    pdb_out_text(out, "<span class=\"code\">");
    pdb_out_repeat(out, ' ', indent);
    pdb_escape_html(out, text);
    pdb_out_repeat(out, ' ', width < TEXT_WIDTH ? TEXT_WIDTH - width + 1 : 1);
    pdb_out_text(out, "<span class=\"place\" title=\"");
    pdb_escape_html(out, function->name);
    pdb_out_text(out, "\">");
    pdb_escape_html(out, pdb_str_base_name(function->file));
    pdb_out_printf(out, ":%" PRId64 "</span></span></div>\n", place.line);
}

/* Level 0 is the call that was inlined first. */
static struct pdb_line inlined_level(const struct pdb_filing *filing, size_t level)
{
    return filing->instruction->lines[filing->frame - 1 - level];
}

static size_t shared_levels(const struct page *page, const struct pdb_filing *a, const struct pdb_filing *b)
{
    const struct pdb_function *functions = page->catalog->functions.items;
    size_t level = 0;
    for (; level < a->frame && level < b->frame; level++) {
        struct pdb_line first = inlined_level(a, level), second = inlined_level(b, level);
        if (first.line != second.line ||
            !pdb_str_equal(functions[first.function].file, functions[second.function].file))
            break;
    }
    return level;
}

/* Without a binary there is no row for the instruction, so the innermost call shows the flat of those that share it. */
static pdb_sum synthetic_flat(const struct page *page, const struct pdb_block_row *row, size_t index)
{
    const struct pdb_filing *first = &row->filings[index];
    pdb_sum flat = 0;
    for (const struct pdb_filing *filing = first; filing < row->filings + row->filing_count; filing++) {
        if (!filing->instruction->is_synthetic || filing->frame != first->frame ||
            shared_levels(page, first, filing) < first->frame)
            break;
        flat += pdb_blocks_cost(page->blocks, filing->instruction->account).flat;
    }
    return flat;
}

static struct pdb_error *write_filing(const struct page *page, const struct pdb_block_row *row, size_t index)
{
    const struct pdb_filing *filing = &row->filings[index];
    const struct pdb_instruction *instruction = filing->instruction;
    size_t indent = indent_of(row->text) + LEVEL_INDENT, level = index ? shared_levels(page, filing - 1, filing) : 0;
    bool shows_something = !instruction->is_synthetic || level < filing->frame;
    if (index && shows_something && filing[-1].instruction->end != instruction->address)
        pdb_out_text(page->out, "<div class=\"row gap\"><span class=\"number\">⋮</span></div>\n");
    for (; level < filing->frame; level++) {
        struct pdb_line call = inlined_level(filing, level);
        struct pdb_str text;
        PDB_TRY(pdb_blocks_inlined_text(page->blocks, call, &text));
        pdb_out_text(page->out, "<div class=\"row inlinesrc\"><span></span>");
        if (instruction->is_synthetic && level + 1 == filing->frame)
            write_value(page, "span", synthetic_flat(page, row, index), page->hottest);
        write_code(page, indent + LEVEL_INDENT * level,
                   text.len ? text : page->catalog->functions.items[call.function].name, call);
    }
    if (instruction->is_synthetic)
        return NULL;
    pdb_out_printf(page->out, "<div class=\"row\"><span class=\"number\">%" PRIx64 "</span>",
                   instruction->object_address);
    write_values(page, pdb_blocks_cost(page->blocks, instruction->account));
    write_code(page, indent + LEVEL_INDENT * filing->frame, instruction->text, instruction->lines[0]);
    return NULL;
}

static bool can_open(const struct pdb_block_row *row)
{
    for (size_t i = 0; i < row->filing_count; i++)
        if (!row->filings[i].instruction->is_synthetic || row->filings[i].frame > 0)
            return true;
    return false;
}

static struct pdb_error *write_row(const struct page *page, const struct pdb_block_row *row)
{
    struct pdb_out *out = page->out;
    bool opens = can_open(row);
    if (opens)
        pdb_out_text(out, "<details><summary class=\"row livesrc\">");
    else
        pdb_out_printf(out, "<div class=\"row %s\">", row->filing_count ? "deadsrc" : "nop");
    pdb_out_printf(out, "<span class=\"number\">%" PRId64 "</span>", row->line);
    write_values(page, row->cost);
    write_element(out, "span", "code", row->text);
    pdb_out_text(out, opens ? "</summary><div class=\"asm\">\n" : "</div>\n");
    for (size_t i = 0; opens && i < row->filing_count; i++)
        PDB_TRY(write_filing(page, row, i));
    pdb_out_text(out, opens ? "</div></details>\n" : "");
    return NULL;
}

static struct pdb_error *write_block(struct page *page, const struct pdb_block *block)
{
    struct pdb_out *out = page->out;
    struct pdb_cost cost = pdb_blocks_cost(page->blocks, block->account);
    page->hottest = 0;
    for (size_t i = 0; i < block->filing_count; i++)
        page->hottest =
            PDB_MAX(page->hottest, pdb_sum_abs(pdb_blocks_cost(page->blocks, block->filings[i].line_account).cum));

    pdb_out_printf(out, "<section id=\"block%" PRIu32 "\"><header>", block->account);
    write_element(out, "h2", "name", block->name);
    write_element(out, "span", "file", block->file);
    pdb_out_text(out, "<span class=\"sums\">flat ");
    write_element(out, "b", "flat", pdb_str_of(pdb_report_value(page->report, cost.flat).text));
    pdb_out_text(out, " · cum ");
    write_element(out, "b", "cum", pdb_str_of(pdb_report_value(page->report, cost.cum).text));
    pdb_out_printf(out, " · %s</span></header>\n", pdb_report_bare_percent(page->report, cost.cum).text);
    if (block->text->problem.len)
        write_element(out, "p", "warning", block->text->problem);
    pdb_out_text(out, "<div class=\"lines\"><div class=\"row titles\"><span class=\"number\">line</span>"
                      "<span class=\"value\">flat</span><span class=\"value\">cum</span></div>\n");
    for (struct pdb_block_row row = {.block = block}; pdb_block_next_row(page->blocks, &row);)
        PDB_TRY(write_row(page, &row));
    pdb_out_text(out, "</div></section>\n");
    return NULL;
}

static int compare_costs(const void *left, const void *right, void *context)
{
    const struct pdb_block *a = left, *b = right;
    struct pdb_cost first = pdb_blocks_cost(context, a->account), second = pdb_blocks_cost(context, b->account);
    int order = PDB_COMPARE(pdb_sum_abs(second.flat), pdb_sum_abs(first.flat));
    order = order ? order : PDB_COMPARE(pdb_sum_abs(second.cum), pdb_sum_abs(first.cum));
    return order ? order : PDB_COMPARE(a->account, b->account);
}

/* Links to the costliest blocks. */
static struct pdb_error *write_contents(const struct page *page)
{
    struct pdb_out *out = page->out;
    size_t count = page->blocks->all.len;
    struct pdb_block *sorted;
    PDB_TRY(PDB_COPY(page->report->context->arena, page->blocks->all.items, count, &sorted));
    PDB_SORT(sorted, count, compare_costs, page->blocks);
    pdb_out_text(out, "<nav><table><tr><th class=\"value\">flat<th class=\"value\">cum<th>function<th>file</tr>\n");
    for (const struct pdb_block *block = sorted; block < sorted + PDB_MIN(count, MAX_CONTENTS_ROWS); block++) {
        struct pdb_cost cost = pdb_blocks_cost(page->blocks, block->account);
        pdb_out_text(out, "<tr>");
        write_value(page, "td", cost.flat, page->report->total);
        write_value(page, "td", cost.cum, page->report->total);
        pdb_out_printf(out, "<td><a href=\"#block%" PRIu32 "\">", block->account);
        pdb_escape_html(out, block->name);
        pdb_out_text(out, "</a></td>");
        write_element(out, "td", "file", block->file);
        pdb_out_text(out, "</tr>\n");
    }
    pdb_out_text(out, "</table>");
    if (count > MAX_CONTENTS_ROWS)
        pdb_out_printf(out, "<p>The %d of %zu blocks with most flat.</p>", MAX_CONTENTS_ROWS, count);
    pdb_out_text(out, "</nav>\n");
    return NULL;
}

static struct pdb_error *write_head(const struct page *page)
{
    struct pdb_out *out = page->out;
    const struct pdb_listing *listing = &page->blocks->listing;
    pdb_strs legend = {0};
    PDB_TRY(pdb_report_legend(page->report, &legend));
    PDB_TRY(pdb_report_filters(page->report, &legend));
    pdb_out_text(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
                      "'unsafe-inline'\">\n<title>Source of ");
    pdb_escape_html(out, listing->pattern);
    pdb_out_printf(out, "</title>\n<style>\n%s%s</style></head><body>\n<h1>Source of ", pdb_weblist_css, pdb_lines_css);
    write_element(out, "code", "pattern", listing->pattern);
    pdb_out_text(out, "</h1><ul class=\"legend\">");
    for (size_t i = 0; i < legend.len; i++)
        write_element(out, "li", "fact", legend.items[i]);
    pdb_out_text(out, "<li class=\"fact\">Total: ");
    pdb_escape_html(out, pdb_str_of(pdb_report_value(page->report, page->report->total).text));
    pdb_out_text(out, "</li></ul>\n");
    if (listing->caveat.len)
        write_element(out, "p", "warning", listing->caveat);
    return NULL;
}

struct pdb_error *pdb_blocks_write_html(struct pdb_blocks *blocks)
{
    struct pdb_listing *listing = &blocks->listing;
    struct page page = {blocks, &listing->report, listing->ledger.catalog, .out = listing->context->out};
    PDB_TRY(write_head(&page));
    if (blocks->all.len > 1)
        PDB_TRY(write_contents(&page));
    for (size_t i = 0; i < blocks->all.len && !pdb_out_failed(page.out); i++)
        PDB_TRY(write_block(&page, &blocks->all.items[i]));
    pdb_out_text(page.out, "</body></html>\n");
    return NULL;
}
