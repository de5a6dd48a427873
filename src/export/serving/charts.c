#include "export/serving/charts.h"

#include <math.h>

static const int LEFT = 90, TOP = 50, WIDTH = 880, HEIGHT = 480, RIGHT = 30, BOTTOM = 70;

enum { MOST_TICKS = 16, VALUE_TICKS = 5 };

static void add_text(Buffer *out, double x, double y, const char *attributes, const char *text)
{
    buffer_printf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    for (const char *c = text; *c; c++)
        buffer_printf(out, strchr("<>&", *c) ? "&#%d;" : "%c", (unsigned char)*c < ' ' ? ' ' : *c);
    buffer_text(out, "</text>\n");
}

static double middle_of(size_t index, size_t count, double start, double length)
{
    return start + ((double)index + 0.5) * length / (double)count;
}

static void begin_chart(Buffer *out, const ChartText *text, size_t columns)
{
    buffer_printf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" "
        "text-anchor=\"middle\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
        LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM);
    add_text(out, LEFT + WIDTH / 2.0, 28, "font-size=\"16\"", text->title);
    add_text(out, LEFT + WIDTH / 2.0, TOP + HEIGHT + 42, "", text->across);
    add_text(out, -TOP - HEIGHT / 2.0, 20, "transform=\"rotate(-90)\"", text->down);

    for (size_t i = 0; i < columns; i += divide_up(columns, MOST_TICKS)) {
        double x = middle_of(i, columns, LEFT, WIDTH);
        if (text->labels)
            add_text(out, x, TOP + HEIGHT + 18, "", text->labels[i]);
        else
            buffer_printf(out, "<text x=\"%.1f\" y=\"%d\">%zu</text>\n", x, TOP + HEIGHT + 18, i);
    }
}

static void add_left_tick(Buffer *out, double y, double value)
{
    buffer_printf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.5g</text>\n", LEFT - 6, y + 4, value);
}

static void end_chart(Buffer *out, Output *output)
{
    buffer_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#888\"/>\n</svg>\n",
                  LEFT, TOP, WIDTH, HEIGHT);
    output_append(output, buffer_view(out));
    output_finish(output);
    buffer_free(out);
}

void chart_heat_map(Output *output, const ChartText *text, const double *values, size_t rows, size_t columns)
{
    double least = INFINITY, most = -INFINITY, width = WIDTH / (double)columns, height = HEIGHT / (double)rows;
    for (size_t i = 0; i < rows * columns; i++) {
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
    }

    Buffer out = {0};
    begin_chart(&out, text, columns);
    buffer_printf(&out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">lightest %.4g, darkest %.4g</text>\n",
                  LEFT + WIDTH, TOP + HEIGHT + 42, least, most);
    for (size_t row = 0; row < rows; row++) {
        if (row % divide_up(rows, MOST_TICKS) == 0)
            add_left_tick(&out, middle_of(row, rows, TOP, HEIGHT), (double)row);
        for (size_t column = 0; column < columns; column++) {
            double value = values[row * columns + column], depth = most > least ? (value - least) / (most - least) : 0;
            buffer_printf(&out,
                          "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"#08306b\" "
                          "opacity=\"%.2f\"><title>%.6g</title></rect>\n",
                          LEFT + (double)column * width, TOP + (double)row * height, width, height, 0.05 + 0.95 * depth,
                          value);
        }
    }
    end_chart(&out, output);
}

void chart_points(Output *output, const ChartText *text, const double *values, const double *margins, size_t count)
{
    double most = 1e-9;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, (values[i] + (margins ? margins[i] : 0)) * 1.05);

    Buffer out = {0};
    begin_chart(&out, text, count);
    for (int tick = 0; tick <= VALUE_TICKS; tick++)
        add_left_tick(&out, TOP + HEIGHT - (double)HEIGHT * tick / (double)VALUE_TICKS,
                      most * tick / (double)VALUE_TICKS);

    buffer_text(&out, "<path fill=\"none\" stroke=\"#08519c\" stroke-width=\"2\" d=\"");
    for (size_t i = 0; i < count; i++) {
        double x = middle_of(i, count, LEFT, WIDTH), y = TOP + HEIGHT * (1 - values[i] / most);
        buffer_printf(&out, "%c%.1f %.1f", margins || !i ? 'M' : 'L', x, y);
        if (margins)
            buffer_printf(&out, "m-10 0h20m-10 %.1fv%.1f", -HEIGHT * margins[i] / most, 2 * HEIGHT * margins[i] / most);
    }
    buffer_text(&out, "\"/>\n");
    end_chart(&out, output);
}
