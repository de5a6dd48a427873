#include "app/cli/console.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/remote/mirror_paths.h"
#include "base/clock.h"
#include "base/progress.h"
#include "table/terminal.h"

enum { BAR_WIDTH = 30 };

/* Most runs end before the bar would appear. */
#define BAR_DELAY_S 0.1
#define BAR_INTERVAL_S 0.05

static struct {
    LogLevel level;
    int64_t started_ns;
    bool bar_shown, draws_bar;
    double next_bar_s;
    const char *stage;
    int output_failure;
    Buffer *diverted;
} console = {.level = LOG_INFO};

double console_elapsed_s(void)
{
    return (double)(clock_steady_ns() - console.started_ns) / 1e9;
}

static bool is_capable_terminal(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static bool takes_colour(int fd)
{
    const char *refused = getenv("NO_COLOR");
    return is_capable_terminal(fd) && !(refused && *refused);
}

static void clear_bar(void)
{
    if (console.bar_shown) {
        fputs("\r\033[K", stderr);
        console.bar_shown = false;
    }
}

static void watch_progress(const char *stage, double fraction)
{
    double now = console_elapsed_s();
    if (stage != console.stage)
        console_log(LOG_DEBUG, "%.3f s: %s", now, stage);
    console.stage = stage;
    if (!console.draws_bar || now < console.next_bar_s)
        return;

    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(fraction * (double)BAR_WIDTH) ? '#' : '.';
    fprintf(stderr, "\r%s [%s] %3d%%\033[K", stage, bar, (int)(fraction * 100));

    console.bar_shown = true;
    console.next_bar_s = now + BAR_INTERVAL_S;
}

void console_start(LogLevel level)
{
    console.level = MIN(level, LOG_ERROR);
    console.draws_bar = level <= LOG_INFO && is_capable_terminal(STDERR_FILENO);
    console.next_bar_s = BAR_DELAY_S;
    console.started_ns = clock_steady_ns();

    if (console.draws_bar || level == LOG_DEBUG)
        progress_watch(watch_progress);
}

bool console_has_colour(void)
{
    return takes_colour(STDOUT_FILENO);
}

const char *console_style(Style style)
{
    static const char *const codes[] = {[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m", [STYLE_DIM] = "\033[2m"};
    return console_has_colour() ? codes[style] : "";
}

Buffer *console_divert(Buffer *to)
{
    Buffer *before = console.diverted;
    console.diverted = to;
    return before;
}

bool console_print(Buffer *text)
{
    Buffer changed = {0};
    Str shown = mirror_show_urls(&changed, buffer_view(text));
    clear_bar();
    if (console.diverted)
        buffer_str(console.diverted, shown);
    else if (shown.len && !console.output_failure &&
             (fwrite(shown.at, 1, shown.len, stdout) < shown.len || fflush(stdout) != 0))
        console.output_failure = errno;

    buffer_free(&changed);
    text->len = 0;
    return !console.output_failure;
}

static void log_line(LogLevel level, const char *label, const char *message)
{
    static const char *const colours[] = {"\033[2m", "\033[1m", "\033[1;33m", "\033[1;31m"};
    if (level < console.level)
        return;

    Buffer line = {0}, changed = {0};
    bool colour = takes_colour(STDERR_FILENO);
    buffer_printf(&line, "anyprof: %s%s:%s ", colour ? colours[level] : "", label, colour ? "\033[0m" : "");
    terminal_text(&line, mirror_show_urls(&changed, str_of(message)));
    buffer_char(&line, '\n');

    clear_bar();
    fwrite(line.at, 1, line.len, stderr);
    buffer_free(&changed);
    buffer_free(&line);
}

void console_log(LogLevel level, const char *format, ...)
{
    static const char *const labels[] = {"debug", "note", "warning", "error"};
    Arena arena = {0};

    va_list args;
    va_start(args, format);
    log_line(level, labels[level], arena_vprintf(&arena, format, args));
    va_end(args);
    arena_free(&arena);
}

/* Damage is shown at every level, because the exit code needs its reason. */
void console_notices(Notices *notices)
{
    static const struct {
        LogLevel level;
        const char *label;
    } kinds[] = {
        [NOTICE_INFO] = {LOG_INFO, "note"},
        [NOTICE_WARNING] = {LOG_WARNING, "warning"},
        [NOTICE_DAMAGE] = {LOG_ERROR, "damaged"},
    };

    notices_settle(notices);
    FOR_EACH (item, &notices->list)
        log_line(kinds[item->kind].level, kinds[item->kind].label,
                 arena_printf(&notices->arena, "%s: %s", item->path, item->message));
}

bool console_finish(Error *err)
{
    clear_bar();
    return !console.output_failure ||
           error_set(err, STATUS_INTERNAL, "cannot write to standard output: %s", strerror(console.output_failure));
}

bool console_confirm(const char *question)
{
    char answer[64];
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO))
        return false;

    fprintf(stderr, "%s [y/N] ", question);
    return fgets(answer, sizeof answer, stdin) && (answer[0] == 'y' || answer[0] == 'Y');
}
