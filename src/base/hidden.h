/* hidden.h: names for work in progress, which must not outlast the process for long, however it ends. */
#pragma once
#include "base/arena.h"

/* A new path in `folder`. The first call for a folder removes what killed processes left there. */
const char *hidden_name(Arena *arena, const char *folder);

/* Has `hidden_remove_all` remove this file too, such as one inside a hidden folder. */
void hidden_remember(const char *path);

/* Safe in a signal handler. */
void hidden_remove_all(void);

/* Around the renaming of files that belong together. Begin returns false if the process is ending already, and needs
 * its end either way, which raises a signal that had to wait. */
bool hidden_begin_renaming(void);
void hidden_end_renaming(void);

/* For the handler of a signal that ends the process: true if it must return, and will be called again. */
bool hidden_puts_off(int signal_number);
