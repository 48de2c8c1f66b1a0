/* A history as a line chart in SVG. It holds no script: each dot has a title, which browsers show on hover. */
#include <math.h>

#include "base/escape.h"
#include "base/interner.h"
#include "query/history/history.h"

enum { WIDTH = 900, LEFT = 90, RIGHT = 820, TOP = 50, BOTTOM = 330, GRID_LINES = 4, MAX_TICKS = 5, LEGEND_ROW = 18 };

struct chart {
    const struct pdb_history *history;
    struct pdb_out *out;
    double ceiling;
    double *xs;    /* By point. */
    pdb_id *lines; /* By point. */
    struct pdb_str_interner splits;
};

static const char *colour_of(pdb_id line)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"};
    return colours[line % PDB_COUNT_OF(colours)];
}

/** The lowest top above the peak at which the grid lines have round values. */
static double ceiling_above(double peak)
{
    if (peak <= 0)
        return 1;
    double unit = pow(10, floor(log10(peak / GRID_LINES))) / 2;
    return ceil(peak / GRID_LINES / unit) * unit * GRID_LINES;
}

static double y_of(const struct chart *chart, double value)
{
    return BOTTOM - (BOTTOM - TOP) * fmax(value, 0) / chart->ceiling;
}

/** Times are placed to scale, and label values evenly. */
static struct pdb_error *lay_out(struct pdb_arena *arena, struct chart *chart)
{
    const struct pdb_point *points = chart->history->points.items;
    size_t count = chart->history->points.len;
    PDB_TRY(PDB_NEW(arena, count, &chart->xs));
    PDB_TRY(PDB_NEW(arena, count, &chart->lines));
    for (size_t i = 0; i < count; i++) {
        PDB_TRY(pdb_intern_str(arena, &chart->splits, points[i].split, &chart->lines[i]));
        if (i > 0 && chart->history->axis.step)
            chart->xs[i] = (double)points[i].time - (double)points[0].time;
        else if (i > 0)
            chart->xs[i] = chart->xs[i - 1] + !pdb_str_equal(points[i].label, points[i - 1].label);
    }
    double span = chart->xs[count - 1];
    for (size_t i = 0; i < count; i++)
        chart->xs[i] = LEFT + (RIGHT - LEFT) * (span > 0 ? chart->xs[i] / span : 0.5);
    return NULL;
}

static void write_label(const struct chart *chart, double x, double y, const char *attributes, struct pdb_str text)
{
    pdb_out_printf(chart->out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    pdb_escape_html(chart->out, text);
    pdb_out_text(chart->out, "</text>\n");
}

static void write_axes(const struct chart *chart)
{
    const struct pdb_history *history = chart->history;
    for (int i = 0; i <= GRID_LINES; i++) {
        double value = chart->ceiling * i / GRID_LINES, y = y_of(chart, value);
        pdb_out_printf(chart->out, "<path d=\"M%d %.1fH%d\" stroke=\"#ddd\"/>\n", LEFT, y, RIGHT);
        write_label(chart, LEFT - 10, y + 4, "text-anchor=\"end\"",
                    pdb_str_of(pdb_scale_text(&history->scale, value).text));
    }
    double next = 0;
    for (size_t i = 0; i < history->points.len; i++) {
        if (chart->xs[i] < next)
            continue;
        struct pdb_short_text buffer;
        write_label(chart, chart->xs[i], BOTTOM + 20, "text-anchor=\"middle\"",
                    pdb_point_name(history, &history->points.items[i], &buffer));
        next = chart->xs[i] + (double)(RIGHT - LEFT) / MAX_TICKS;
    }
}

static void write_lines(const struct chart *chart, size_t *previous)
{
    const struct pdb_history *history = chart->history;
    for (size_t i = 0; i < history->points.len; i++) {
        const struct pdb_point *point = &history->points.items[i];
        const char *colour = colour_of(chart->lines[i]);
        size_t *before = &previous[chart->lines[i]]; /* Plus one. */
        double x = chart->xs[i], y = y_of(chart, point->value);
        if (*before)
            pdb_out_printf(chart->out, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"2\"/>\n",
                           chart->xs[*before - 1], y_of(chart, history->points.items[*before - 1].value), x, y, colour);
        *before = i + 1;

        struct pdb_short_text buffer;
        pdb_out_printf(chart->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\" fill=\"%s\"><title>", x, y, colour);
        pdb_escape_html(chart->out, pdb_point_name(history, point, &buffer));
        pdb_out_text(chart->out, point->split.len ? " " : "");
        pdb_escape_html(chart->out, point->split);
        pdb_out_text(chart->out, ": ");
        pdb_escape_html(chart->out, pdb_str_of(pdb_scale_text(&history->scale, point->value).text));
        pdb_out_text(chart->out, "</title></circle>\n");
    }
}

struct pdb_error *pdb_history_write_svg(struct pdb_context *context, const struct pdb_history *history)
{
    struct chart chart = {.history = history, .out = context->out, .ceiling = ceiling_above(pdb_history_peak(history))};
    struct pdb_str title;
    size_t *previous;
    PDB_TRY(lay_out(context->arena, &chart));
    PDB_TRY(PDB_NEW(context->arena, chart.splits.keys.len, &previous));
    PDB_TRY(pdb_history_title(context->arena, history, &title));

    size_t legend_rows = history->split.len ? chart.splits.keys.len : 0;
    pdb_out_printf(chart.out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" font-family=\"sans-serif\" "
                   "font-size=\"12\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                   WIDTH, BOTTOM + 40 + LEGEND_ROW * legend_rows);
    write_label(&chart, LEFT, 28, "font-size=\"15\"", title);
    write_axes(&chart);
    write_lines(&chart, previous);
    for (pdb_id line = 0; line < legend_rows; line++) {
        double y = BOTTOM + 46 + LEGEND_ROW * (double)line;
        struct pdb_str name = chart.splits.keys.items[line];
        pdb_out_printf(chart.out, "<path d=\"M%d %.0fh20\" stroke=\"%s\" stroke-width=\"4\"/>\n", LEFT, y - 4,
                       colour_of(line));
        write_label(&chart, LEFT + 28, y, "", name.len ? name : PDB_STR("(none)"));
    }
    pdb_out_text(chart.out, "</svg>\n");
    return NULL;
}
