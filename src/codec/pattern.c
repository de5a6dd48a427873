#include "codec/pattern.h"

#include <ctype.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buffer.h"
#include "base/text.h"

/* Rewrites the few spellings that the two dialects read differently. */
typedef struct {
    Str rest;
    Buffer out;
    bool in_set, is_ascii;
} Rewriter;

static Str take(Rewriter *rewriter, size_t count)
{
    Str taken = {rewriter->rest.at, MIN(count, rewriter->rest.len)};
    rewriter->rest = str_skip(rewriter->rest, taken.len);
    return taken;
}

static bool rewrite_escape(Rewriter *rewriter, Error *err)
{
    Str escape = take(rewriter, 2);
    char letter = escape.at[escape.len - 1];

    if (letter == 'u' || letter == 'U') {
        Str digits = take(rewriter, letter == 'u' ? 4 : 8);
        buffer_printf(&rewriter->out, "\\x{%.*s}", STR_ARGS(digits));
    } else if (letter == 'Z' || letter == 'v') {
        buffer_text(&rewriter->out, letter == 'Z' ? "\\z" : "\\x0B");
    } else if (isalpha((unsigned char)letter) && !strchr("abfnrtxABdDsSwW", letter)) {
        return error_set(err, STATUS_INVALID, "\\%c is not an escape that patterns have", letter);
    } else {
        buffer_str(&rewriter->out, escape);
    }
    return true;
}

static void open_set(Rewriter *rewriter)
{
    rewriter->in_set = true;
    buffer_str(&rewriter->out, take(rewriter, str_starts_with(rewriter->rest, "[^") ? 2 : 1));
    if (rewriter->rest.len && strchr("]:.=", *rewriter->rest.at)) { /* Python has no POSIX classes. */
        buffer_char(&rewriter->out, '\\');
        buffer_str(&rewriter->out, take(rewriter, 1));
    }
}

/* The flags for ASCII and for Unicode are options of the compiler. */
static void rewrite_flags(Rewriter *rewriter)
{
    buffer_str(&rewriter->out, take(rewriter, 2));
    while (rewriter->rest.len && *rewriter->rest.at && strchr("aimsux", *rewriter->rest.at)) {
        char flag = *take(rewriter, 1).at;
        rewriter->is_ascii |= flag == 'a';
        if (flag != 'a' && flag != 'u')
            buffer_char(&rewriter->out, flag);
    }
}

static bool starts_open_repeat(Str text)
{
    if (!str_cut_prefix(&text, "{,"))
        return false;
    str_take_digits(&text);
    return str_starts_with(text, "}");
}

static bool rewrite(Rewriter *rewriter, Error *err)
{
    while (rewriter->rest.len) {
        char next = *rewriter->rest.at;
        if (next == '\\') {
            if (!rewrite_escape(rewriter, err))
                return false;
        } else if (rewriter->in_set) {
            rewriter->in_set = next != ']';
            buffer_text(&rewriter->out, next == '[' ? "\\" : "");
            buffer_str(&rewriter->out, take(rewriter, 1));
        } else if (next == '[') {
            open_set(rewriter);
        } else if (str_starts_with(rewriter->rest, "(?")) {
            rewrite_flags(rewriter);
        } else {
            bool is_open_repeat = starts_open_repeat(rewriter->rest);
            buffer_str(&rewriter->out, take(rewriter, 1));
            buffer_text(&rewriter->out, is_open_repeat ? "0" : "");
        }
    }
    return true;
}

static bool compile(Pattern *pattern, Str source, uint32_t options, Error *err)
{
    int code;
    size_t offset;
    options |= PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C;
    pattern->code = pcre2_compile((PCRE2_SPTR)source.at, source.len, options, &code, &offset, NULL);
    if (!pattern->code) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(code, cause, sizeof cause);
        return error_set(err, STATUS_INVALID, "%s", (const char *)cause);
    }

    pattern->match = pcre2_match_data_create(1, NULL);
    if (!pattern->match)
        out_of_memory();
    return true;
}

bool pattern_compile(Pattern *pattern, Str source, Error *err)
{
    *pattern = (Pattern){.finds_all = !source.len || str_is(source, ".*")};
    Rewriter rewriter = {.rest = source};
    bool ok =
        rewrite(&rewriter, err) && compile(pattern, buffer_view(&rewriter.out), rewriter.is_ascii ? 0 : PCRE2_UCP, err);
    buffer_free(&rewriter.out);
    return ok;
}

void pattern_free(Pattern *pattern)
{
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
}

bool pattern_finds(Pattern *pattern, Str text)
{
    if (pattern->finds_all)
        return true;

    int found = pcre2_match(pattern->code, (PCRE2_SPTR)(text.len ? text.at : ""), text.len, 0, 0, pattern->match, NULL);
    pattern->gave_up |= found < 0 && found != PCRE2_ERROR_NOMATCH;
    return found >= 0;
}

bool text_is_digits(Str text)
{
    if (!text.len || str_is_ascii((Str){text.at, 1}) != (isdigit((unsigned char)*text.at) != 0))
        return false;

    /* Decimal digits of any script, and those that Unicode gives the numeric type Digit. */
    static const char digits[] =
        "\\A[\\p{Nd}\\xB2\\xB3\\xB9\\x{1369}-\\x{1371}\\x{19DA}\\x{2070}\\x{2074}-\\x{2079}\\x{2080}-\\x{2089}"
        "\\x{2460}-\\x{2468}\\x{2474}-\\x{247C}\\x{2488}-\\x{2490}\\x{24EA}\\x{24F5}-\\x{24FD}\\x{24FF}"
        "\\x{2776}-\\x{277E}\\x{2780}-\\x{2788}\\x{278A}-\\x{2792}\\x{10A40}-\\x{10A43}\\x{10E60}-\\x{10E68}"
        "\\x{11052}-\\x{1105A}\\x{1F100}-\\x{1F10A}]+\\z";
    Pattern pattern = {0};
    Error unused;
    bool is_digits = compile(&pattern, str_of(digits), 0, &unused) && pattern_finds(&pattern, text);
    pattern_free(&pattern);
    return is_digits;
}
