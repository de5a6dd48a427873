#include "import/hlo/tokens.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static void write_octal(Buffer *out, uint8_t byte)
{
    char digits[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)), (char)('0' + (byte & 7))};
    buffer_add(out, digits, sizeof digits);
}

void token_quoted(Buffer *out, Str text)
{
    static const char letters[256] = {['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't',
                                      ['"'] = '"',  ['\''] = '\'', ['\\'] = '\\'};

    buffer_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = (uint8_t)text.at[i];
        if (letters[byte])
            buffer_add(out, (char[]){'\\', letters[byte]}, 2);
        else if (byte < ' ' || byte > '~')
            write_octal(out, byte);
        else
            buffer_char(out, (char)byte);
    }
    buffer_char(out, '"');
}

/* A byte that is not UTF-8 counts as one. */
static bool is_control(int32_t code)
{
    return (code < ' ' && code != '\n' && code != '\t') || (code > '~' && code < 0xA0);
}

void token_plain(Buffer *out, Str text)
{
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && text.at[plain] >= ' ' && text.at[plain] <= '~')
            plain++;
        buffer_add(out, text.at, plain);

        text = str_skip(text, plain);
        const char *start = text.at;
        bool escape = text.len && is_control(utf8_take(&text));
        for (const char *at = start; at < text.at; at++) {
            if (escape)
                write_octal(out, (uint8_t)*at);
            else
                buffer_char(out, *at);
        }
    }
}

void token_in_line(Buffer *out, Str text, const char *marks)
{
    size_t start = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.at[i] == '\n' || strchr(marks, text.at[i])) {
            token_plain(out, (Str){text.at + start, i - start});
            write_octal(out, (uint8_t)text.at[i]);
            start = i + 1;
        }
    }
    token_plain(out, str_skip(text, start));
}

/* XLA's test: the braces outside strings balance, and only at the end. */
static bool is_one_object(Str text)
{
    text = str_trim(text);
    if (!str_starts_with(text, "{"))
        return false;

    size_t depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.at[i];
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if (c == '{')
            depth++;
        else if (c == '}' && --depth == 0)
            return i + 1 == text.len;
    }
    return false;
}

void token_object_or_quoted(Buffer *out, Str text)
{
    if (is_one_object(text))
        token_plain(out, text);
    else
        token_quoted(out, text);
}

void token_lower_case(Buffer *out, Str text)
{
    for (size_t i = 0; i < text.len; i++)
        buffer_char(out, (char)(text.at[i] >= 'A' && text.at[i] <= 'Z' ? text.at[i] + ('a' - 'A') : text.at[i]));
}

void token_real(Buffer *out, double value, RealWidth width)
{
    if (isnan(value)) {
        buffer_text(out, "nan");
        return;
    }

    char text[NUMBER_ROOM];
    bool is_float = width == REAL_FLOAT;
    snprintf(text, sizeof text, "%.*g", is_float ? 6 : 15, value);
    if ((is_float ? strtof(text, NULL) : strtod(text, NULL)) != value)
        snprintf(text, sizeof text, "%.*g", is_float ? 9 : 17, value);
    buffer_text(out, text);
}

void token_numbered_comma(Buffer *out, size_t index)
{
    token_comma(out, index, ", ");
    if (index && index % 5 == 0) {
        buffer_text(out, "/*index=");
        buffer_uint(out, index);
        buffer_text(out, "*/");
    }
}
