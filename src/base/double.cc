#include "base/double.h"

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string>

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

#ifdef __APPLE__
/* Before macOS 26, `from_chars` reads only integers. */
static bool parse_whole(const char *text, size_t length, double &parsed)
{
    std::string copy(text, length);
    char *end = nullptr;
    errno = 0;
    parsed = std::strtod(copy.c_str(), &end);
    return length && *text != '+' && std::strspn(copy.c_str(), "0123456789.eE+-") == length && !*end &&
           (errno == 0 || parsed != 0);
}
#else
static bool parse_whole(const char *text, size_t length, double &parsed)
{
    std::from_chars_result result = std::from_chars(text, text + length, parsed);
    return result.ec == std::errc() && result.ptr == text + length;
}
#endif

bool double_parse(const char *text, size_t length, double *value)
{
    double parsed = 0;
    if (!parse_whole(text, length, parsed) || !std::isfinite(parsed))
        return false;

    *value = parsed;
    return true;
}
