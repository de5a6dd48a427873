#include "base/double.h"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

size_t double_print(char text[DOUBLE_TEXT_MAX], double value)
{
    double size = std::fabs(value);
    bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
    std::chars_format format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    size_t length = static_cast<size_t>(std::to_chars(text, text + DOUBLE_TEXT_MAX, value, format).ptr - text);

    if (plain && !std::memchr(text, '.', length)) {
        text[length++] = '.';
        text[length++] = '0';
    }
    return length;
}

size_t double_print_digits(char text[DOUBLE_TEXT_MAX], double value, int digits)
{
    char *end = std::to_chars(text, text + DOUBLE_TEXT_MAX, value, std::chars_format::general, digits).ptr;
    return static_cast<size_t>(end - text);
}

bool double_parse(const char *text, size_t length, double *value)
{
    double parsed = 0;
    std::from_chars_result result = std::from_chars(text, text + length, parsed);
    if (result.ec != std::errc() || result.ptr != text + length || !std::isfinite(parsed))
        return false;

    *value = parsed;
    return true;
}
