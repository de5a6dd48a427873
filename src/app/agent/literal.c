#include "app/agent/literal.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"

enum { MOST_DEPTH = 32 };

typedef struct {
    Arena *arena;
    const char *at;
    int depth;
} Parser;

static bool parse_value(Parser *parser, Literal *literal);

static bool accept(Parser *parser, char c)
{
    parser->at += strspn(parser->at, " \t");
    if (*parser->at != c)
        return false;
    parser->at += c != '\0';
    return true;
}

static bool is_of_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool read_number(const char *digits, bool is_negative, Literal *literal)
{
    const char *mark = digits[0] == '0' && digits[1] ? strchr("xXoObB", digits[1]) : NULL;
    int base = !mark ? 10 : tolower(*mark) == 'x' ? 16 : tolower(*mark) == 'o' ? 8 : 2;
    char *end;
    unsigned long long whole = strtoull(mark ? digits + 2 : digits, &end, base);

    if (!*end && end > digits + (mark ? 2 : 0)) {
        literal->kind = LITERAL_INT;
        literal->integer = (int64_t)MIN(whole, INT64_MAX) * (is_negative ? -1 : 1);
        literal->real = (double)literal->integer;
        return mark || digits[0] != '0' || !whole; /* Python has no 010. */
    }

    literal->kind = LITERAL_REAL;
    literal->real = strtod(digits, &end) * (is_negative ? -1 : 1);
    return !mark && !*end;
}

static bool parse_number(Parser *parser, Literal *literal)
{
    bool is_negative = *parser->at == '-';
    parser->at += is_negative || *parser->at == '+';
    if (!isdigit((unsigned char)parser->at[*parser->at == '.']))
        return false;

    char *digits = arena_copy(parser->arena, str_of(parser->at)), *end = digits;
    for (const char *c = parser->at; is_of_word(*c) || *c == '.' || (*c && strchr("+-", *c) && tolower(c[-1]) == 'e');
         parser->at = ++c)
        if (*c != '_' || !isalnum((unsigned char)c[1]))
            *end++ = *c;
    *end = '\0';
    return read_number(digits, is_negative, literal);
}

static bool parse_quoted(Parser *parser, Literal *literal, bool is_raw)
{
    static const char letters[] = "\\'\"ntr", meanings[] = "\\'\"\n\t\r";
    char quote = *parser->at++, *text = arena_copy(parser->arena, str_of(parser->at)), *end = text;
    for (; *parser->at && *parser->at != quote; parser->at++) {
        const char *known = *parser->at == '\\' && parser->at[1] ? strchr(letters, parser->at[1]) : NULL;
        if (known && is_raw)
            *end++ = '\\';
        parser->at += known != NULL;
        *end++ = (char)(known && !is_raw ? meanings[known - letters] : *parser->at);
    }

    *end = '\0';
    *literal = (Literal){LITERAL_TEXT, .text = text};
    if (*parser->at != quote)
        return false;

    parser->at++;
    return true;
}

/* A bare word stands for itself. */
static bool parse_word(Parser *parser, Literal *literal)
{
    const char *start = parser->at;
    while (is_of_word(*parser->at))
        parser->at++;

    Str word = {start, (size_t)(parser->at - start)};
    if ((str_is(word, "r") || str_is(word, "R")) && (*parser->at == '\'' || *parser->at == '"'))
        return parse_quoted(parser, literal, true);

    literal->kind = str_is(word, "None")                            ? LITERAL_NONE
                    : str_is(word, "True") || str_is(word, "False") ? LITERAL_BOOL
                                                                    : LITERAL_TEXT;
    literal->real = (double)(literal->integer = str_is(word, "True"));
    return word.len;
}

/* Without a comma, round brackets, or none, make no tuple. */
static bool parse_items(Parser *parser, char closing, Literal *literal)
{
    bool has_comma = false;
    literal->kind = LITERAL_LIST;
    for (bool follows_comma = true; !accept(parser, closing); has_comma |= follows_comma = accept(parser, ',')) {
        Literal item, value;
        if (!follows_comma || !parse_value(parser, &item) ||
            (closing == '}' && accept(parser, ':') && !parse_value(parser, &value)))
            return false;
        *VEC_ADD(parser->arena, &literal->items) = item;
    }

    if (literal->items.count == 1 && !has_comma && closing != ']' && closing != '}')
        *literal = literal->items.at[0];
    return true;
}

static bool parse_value(Parser *parser, Literal *literal)
{
    static const char openings[] = "([{", closings[] = ")]}";
    parser->at += strspn(parser->at, " \t");
    const char *start = parser->at, *opening = *start ? strchr(openings, *start) : NULL;
    *literal = (Literal){0};

    bool ok;
    if (opening) {
        parser->at++;
        ok = ++parser->depth < MOST_DEPTH && parse_items(parser, closings[opening - openings], literal);
        parser->depth--;
    } else if (*start == '\'' || *start == '"') {
        ok = parse_quoted(parser, literal, false);
    } else {
        ok = is_of_word(*start) && !isdigit((unsigned char)*start) ? parse_word(parser, literal)
                                                                   : parse_number(parser, literal);
    }

    if (!literal->text)
        literal->text = arena_copy(parser->arena, (Str){start, (size_t)(parser->at - start)});
    return ok;
}

Literal literal_parse(Arena *arena, const char *typed)
{
    Parser parser = {arena, typed, 0};
    Literal literal = {.text = typed};
    bool is_literal = *typed && !isspace((unsigned char)*typed) && parse_items(&parser, '\0', &literal);
    return is_literal ? literal : (Literal){LITERAL_TEXT, .text = typed};
}

bool literal_is_true(const Literal *literal)
{
    return literal->kind == LITERAL_TEXT   ? *literal->text
           : literal->kind == LITERAL_LIST ? literal->items.count > 0
                                           : literal->real != 0;
}
