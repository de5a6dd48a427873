/* summarise.h: from a path to its summary, which the index keeps. */
#pragma once
#include "analysis/summary.h"
#include "load/load.h"

/* `summary` is empty but for its objective and selection. It is then finished, and valid until the inputs are closed.
 */
bool summarise(Inputs *inputs, bool allow_unstopped, Summary *summary, Notices *notices, Error *err);
