/* Samplers that write text: lines of words, with spaces or tabs between them. */
#include <math.h>

#include "base/text.h"
#include "import/msprof/sampling.h"

Lines lines_open(Sampling *sampling, RawKind kind)
{
    const RawSeries *series = &sampling->folder->series[kind];
    return (Lines){
        .rest = records_read_text(&sampling->scratch, sampling->folder, kind, sampling->notices),
        .path = series->count ? series->at[0].path : NULL,
        .notices = sampling->notices,
    };
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

void lines_split(Lines *lines, Str text)
{
    size_t count = 0;
    for (const char *at = text.at, *end = text.at + text.len; at < end && count < MOST_WORDS; at++) {
        const char *start = at;
        while (at < end && !is_space(*at))
            at++;
        if (at > start)
            lines->words[count++] = (Str){start, (size_t)(at - start)};
    }

    for (size_t i = count; i < lines->count; i++)
        lines->words[i].len = 0;
    lines->count = count;
}

bool lines_next(Lines *lines)
{
    while (lines->rest.len) {
        lines->line = str_split(&lines->rest, '\n');
        lines->number++;
        lines_split(lines, lines->line);
        if (lines->count)
            return true;
    }

    if (lines->rejected)
        notice(lines->notices, NOTICE_DAMAGE, lines->path,
               "line %zu, counted over all its slices, is not a sample (%zu such lines in all)", lines->first_rejected,
               lines->rejected);
    return false;
}

bool lines_check(Lines *lines, bool readable)
{
    if (!readable && !lines->rejected++)
        lines->first_rejected = lines->number;
    return readable;
}

bool word_to_uptime(Str word, int64_t *ns)
{
    str_cut_suffix(&word, ":");
    return str_to_scaled(word, 0, ns) && *ns >= 0 && *ns < LONGEST_UPTIME_NS;
}

bool word_to_figure(Str word, double *figure)
{
    return str_to_double(word, figure) && fabs(*figure) < 1e30;
}
