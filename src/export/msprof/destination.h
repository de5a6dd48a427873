/* destination.h: what is already where the results go. Earlier results are never overwritten. */
#pragma once
#include "import/msprof/msprof.h"

enum { STAMP_SIZE = sizeof "20270102150405" };

/* The local time as the names of results carry it, moved on until no file in either folder has it. The second
 * stamp is the next such one. */
void destination_stamps(const char *folder, const char *text_folder, char stamps[2][STAMP_SIZE]);

/* The path of a database in `folder` that was exported from this capture as it is now, or NULL. */
const char *destination_database(Arena *arena, const char *folder, const Msprof *capture);
