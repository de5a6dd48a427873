/* console.h: standard output for results, and standard error for everything else. Colour and the progress bar
 * appear only on a terminal. */
#pragma once
#include "base/buffer.h"
#include "base/notices.h"

/* In the order of the choices of --log-level. The levels after LOG_ERROR mean the same as it. */
typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR } LogLevel;

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM } Style;

void console_start(LogLevel level);

/* Whether standard output takes colour, and the code for a style there: empty when it does not. */
bool console_has_colour(void);
const char *console_style(Style style);

/* Writes and empties the buffer, with a URL for each path in the mirror.
 * False once standard output has failed. */
bool console_print(Buffer *text);

/* From now on what is printed is added to `to` instead; NULL ends that. Returns where it went before. */
Buffer *console_divert(Buffer *to);

/* Asks for yes or no. Without a terminal it does not ask, and the answer is no. */
bool console_confirm(const char *question);

void console_log(LogLevel level, const char *format, ...) PRINTF_LIKE(2);

void console_notices(Notices *notices);

/* Clears the progress bar, and fails if a result could not be written. */
bool console_finish(Error *err);

/* Since the program started. */
double console_elapsed_s(void);
