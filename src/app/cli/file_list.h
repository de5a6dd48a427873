/* file_list.h: the files that an export wrote, on their way to standard output. */
#pragma once

#include "app/cli/command.h"
#include "export/export.h"

/* `add` takes `out` as its context. */
typedef struct {
    ExportListener *add;
    Buffer out;
} FileList;

FileList file_list_begin(const Invocation *invocation);

/* Returns `ok`, which says whether the export succeeded. */
bool file_list_end(Invocation *invocation, FileList *list, bool ok);
