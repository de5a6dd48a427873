/* literal.h: the values of constants. */
#pragma once
#include "import/hlo/shape.h"

/* Whether a LiteralProto has a valid shape, and just the elements that the shape asks for. */
bool hlo_literal_is_whole(HloShapes *shapes, Str literal);

typedef enum { LITERAL_ONE_LINE, LITERAL_WITH_SHAPE, LITERAL_LINES } LiteralStyle;

/* The literal is whole. */
void hlo_literal_write(Buffer *out, Arena *scratch, Str literal, LiteralStyle style);
