/* results.h: what `report` and `export` keep of one capture in a part. */
#pragma once
#include "analysis/summary.h"
#include "export/export.h"

/* Changes with the size of anything that is stored as it lies in memory. */
uint64_t results_layout(void);

/* Of one capture, and not finished. */
void summary_pack(Buffer *out, Summary *one);

/* Fills a summary that is new. False unless its flags, its times and its numbers that point at something are in range.
 */
bool summary_unpack(Summary *one, Str bytes);

/* `out` is a Buffer. */
ExportListener export_pack;

/* Tells the listener what `export_pack` was told. */
bool export_unpack(Str bytes, ExportListener *listen, void *context);
