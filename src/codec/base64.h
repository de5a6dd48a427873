/* base64.h: bytes as text, in the standard alphabet and with padding. */
#pragma once

#include "base/buffer.h"

void base64_write(Buffer *out, Str bytes);
