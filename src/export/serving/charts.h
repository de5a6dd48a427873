/* charts.h: pictures as SVG. */
#pragma once
#include "base/output.h"

typedef struct {
    const char *title, *across, *down; /* Any text. */
    const char *const *labels;         /* One for each column or point; NULL numbers them. */
} ChartText;

/* Row after row, darker for more. */
void chart_heat_map(Output *output, const ChartText *text, const double *values, size_t rows, size_t columns);

/* Points with an error bar each, or without `margins` a line. */
void chart_points(Output *output, const ChartText *text, const double *values, const double *margins, size_t count);
