#include "codec/json_read.h"

#include "base/buffer.h"
#include "base/text.h"
#include "codec/input.h"

typedef struct {
    Arena *arena;
    const char *at, *end;
    const char *problem;
} Parser;

static bool stop(Parser *parser, const char *problem)
{
    parser->problem = parser->at == parser->end ? "the JSON ends too early" : problem;
    return false;
}

/* Inlined with a literal set, this comes down to a few comparisons. */
ALWAYS_INLINE bool next_is_one_of(const Parser *parser, const char *set)
{
    if (parser->at == parser->end)
        return false;

    bool found = false;
#pragma GCC unroll 32
    for (size_t i = 0; i < strlen(set); i++)
        found |= set[i] == *parser->at;
    return found;
}

ALWAYS_INLINE bool take_one_of(Parser *parser, const char *set)
{
    bool found = next_is_one_of(parser, set);
    parser->at += found;
    return found;
}

ALWAYS_INLINE bool take_all_of(Parser *parser, const char *set)
{
    const char *start = parser->at;
    while (take_one_of(parser, set))
        continue;
    return parser->at > start;
}

ALWAYS_INLINE void skip_space(Parser *parser)
{
    take_all_of(parser, " \t\r\n");
}

ALWAYS_INLINE bool take_mark(Parser *parser, const char *mark)
{
    skip_space(parser);
    return take_one_of(parser, mark);
}

/* The four hex digits after "\u", or -1. */
static int32_t take_code_unit(Parser *parser)
{
    int32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        if (!take_one_of(parser, "0123456789abcdefABCDEF"))
            return -1;
        char digit = parser->at[-1];
        unit = unit << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return unit;
}

static bool parse_unicode_escape(Parser *parser, Buffer *out)
{
    int32_t code = take_code_unit(parser);
    if (code < 0)
        return stop(parser, "\\u needs four hex digits");

    Parser ahead = *parser;
    if (code >> 10 == 0xD800 >> 10 && take_one_of(&ahead, "\\") && take_one_of(&ahead, "u")) {
        int32_t low = take_code_unit(&ahead);
        if (low >= 0xDC00 && low <= 0xDFFF) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            *parser = ahead;
        }
    }

    buffer_utf8(out, code >= 0xD800 && code <= 0xDFFF ? 0xFFFD : code);
    return true;
}

static bool parse_escape(Parser *parser, Buffer *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (take_one_of(parser, "u"))
        return parse_unicode_escape(parser, out);
    if (!take_one_of(parser, letters))
        return stop(parser, "unknown escape in a string");

    buffer_char(out, meanings[strchr(letters, parser->at[-1]) - letters]);
    return true;
}

static Str take_plain_run(Parser *parser)
{
    const char *start = parser->at, *at = start;
    while (at < parser->end && *at != '"' && *at != '\\')
        at++;
    parser->at = at;
    return (Str){start, (size_t)(at - start)};
}

/* Starts after the opening quote. */
static bool parse_string(Parser *parser, Str *text)
{
    *text = take_plain_run(parser);
    bool ok = true;

    if (next_is_one_of(parser, "\\")) {
        Buffer plain = {0};
        buffer_str(&plain, *text);
        while (ok && take_one_of(parser, "\\")) {
            ok = parse_escape(parser, &plain);
            if (ok)
                buffer_str(&plain, take_plain_run(parser));
        }
        *text = buffer_keep(&plain, parser->arena);
    }
    return ok && (take_one_of(parser, "\"") || stop(parser, "a string is not closed"));
}

static bool take_number(Parser *parser)
{
    static const char digits[] = "0123456789";
    take_one_of(parser, "-");
    if (!take_one_of(parser, "0") && !take_all_of(parser, digits))
        return false;
    if (take_one_of(parser, ".") && !take_all_of(parser, digits))
        return false;
    if (!take_one_of(parser, "eE"))
        return true;

    take_one_of(parser, "+-");
    return take_all_of(parser, digits);
}

/* Python writes the first three for numbers that JSON lacks, and C's printf the others. They read as null. */
static bool take_non_number(Parser *parser)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity", "nan", "-nan", "inf", "-inf"};
    Str rest = {parser->at, (size_t)(parser->end - parser->at)};
    for (size_t i = 0; i < COUNT_OF(words) && rest.at == parser->at; i++)
        str_cut_prefix(&rest, words[i]);

    bool found = rest.at != parser->at;
    parser->at = rest.at;
    return found;
}

static bool parse_word(Parser *parser, Json *value, int depth)
{
    const char *start = parser->at;
    value->kind = JSON_NULL;
    if (next_is_one_of(parser, "NIni-") && take_non_number(parser))
        return true;

    bool is_number = next_is_one_of(parser, "-0123456789");
    bool ok = is_number ? take_number(parser) : take_all_of(parser, "aeflnrstu");

    value->text = (Str){start, (size_t)(parser->at - start)};
    value->kind = is_number                      ? JSON_NUMBER
                  : str_is(value->text, "true")  ? JSON_TRUE
                  : str_is(value->text, "false") ? JSON_FALSE
                                                 : JSON_NULL;

    bool may_be_cut = depth > 0 && parser->at == parser->end;
    ok = ok && !may_be_cut && (value->kind != JSON_NULL || str_is(value->text, "null"));
    return ok || stop(parser, "expected a value");
}

static bool parse_value(Parser *parser, Str key, const Json **slot, int depth);

static bool parse_key(Parser *parser, Str *key)
{
    if (!take_mark(parser, "\""))
        return stop(parser, "expected a key in quotes");
    return parse_string(parser, key) && (take_mark(parser, ":") || stop(parser, "expected ':' after a key"));
}

static bool take_closing(Parser *parser, const Json *container)
{
    return container->kind == JSON_OBJECT ? take_mark(parser, "}") : take_mark(parser, "]");
}

static bool parse_members(Parser *parser, Json *container, int depth)
{
    if (depth >= JSON_MOST_DEPTH)
        return stop(parser, "nested more than 128 levels deep");
    if (take_closing(parser, container))
        return true;

    for (const Json **slot = &container->first;; slot = &((Json *)*slot)->next) {
        Str key = str_of("");
        if (container->kind == JSON_OBJECT && !parse_key(parser, &key))
            return false;
        if (!parse_value(parser, key, slot, depth + 1))
            return false;
        if (!take_mark(parser, ","))
            return take_closing(parser, container) || stop(parser, "expected ',' or a closing bracket");
    }
}

/* A container goes into `slot` before its members are read, and anything else only once it is whole. */
static bool parse_value(Parser *parser, Str key, const Json **slot, int depth)
{
    Json *value = ARENA_NEW(parser->arena, Json);
    *value = (Json){.kind = JSON_STRING, .key = key, .text = str_of("")};

    skip_space(parser);
    const char *start = parser->at;

    bool ok;
    if (take_one_of(parser, "{[")) {
        value->kind = *start == '{' ? JSON_OBJECT : JSON_ARRAY;
        *slot = value;
        ok = parse_members(parser, value, depth);
    } else {
        ok = take_one_of(parser, "\"") ? parse_string(parser, &value->text) : parse_word(parser, value, depth);
    }

    value->source = (Str){start, ok ? (size_t)(parser->at - start) : 0};
    if (ok)
        *slot = value;
    return ok;
}

bool json_parse(Arena *arena, Str text, const Json **root, Error *err)
{
    Parser parser = {.arena = arena, .at = without_byte_order_mark(text).at, .end = text.at + text.len};
    *root = NULL;

    if (parse_value(&parser, str_of(""), root, 0)) {
        skip_space(&parser);
        if (parser.at == parser.end)
            return true;
        stop(&parser, "more text follows the JSON");
    }
    return error_set(err, STATUS_INVALID, "byte %zu: %s", (size_t)(parser.at - text.at), parser.problem);
}

bool json_parse_file(Arena *arena, const char *path, const Json **root, Error *err)
{
    Str text;
    Error cause;
    *root = NULL;
    return input_read_all(arena, path, 64 * MIB, &text, err) &&
           (json_parse(arena, text, root, &cause) || error_set(err, cause.status, "%s: %s", path, cause.message));
}

const Json *json_get(const Json *object, const char *key)
{
    const Json *found = NULL;
    for (const Json *member = json_first(object); member; member = member->next)
        if (str_is(member->key, key))
            found = member;
    return found;
}

Str json_text(const Json *value)
{
    return json_is(value, JSON_STRING) || json_is(value, JSON_NUMBER) ? value->text : str_of("");
}

int64_t json_integer(const Json *value, int64_t fallback)
{
    str_to_i64(json_text(value), &fallback);
    return fallback;
}

double json_real(const Json *value, double fallback)
{
    str_to_double(json_text(value), &fallback);
    return fallback;
}
