/* json_python.h: JSON laid out as Python's `json.dumps` does with an indent of 2. */
#pragma once
#include "base/buffer.h"

/* `compact` is one value without spaces, as json_write.h makes it. Numbers are copied as they are. */
void json_indent(Buffer *out, Str compact);

/* A line for each item of a list or an object, as Python Fire prints them. The last has no line end. */
void json_itemize(Buffer *out, Str compact);
