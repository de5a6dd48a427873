/* crew.h: threads for work that may block for long, apart from the compute pool. They start as they are needed. */
#pragma once
#include "base/base.h"

typedef void Errand(void *context);

/* Runs it on a thread that is free. Beyond a few hundred at once, errands wait in line. */
void crew_send(Errand *errand, void *context);
